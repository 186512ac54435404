package node

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

type gateParts struct {
	// Keeper decides on the calls of every wrapper and remote caller.
	Keeper *gateway.Keeper
}

func (n *Node) openGate() (err error) {
	n.Keeper, err = gateway.OpenKeeper(journal.Config{
		DB: n.DB, Signer: n.Issuer.Author.Signer, Publish: n.publishWith,
		SealFile: filepath.Join(n.cfg.Dir, "journal.seal"), Restores: n.restores,
	}, n.cfg.Log)
	if err != nil {
		return err
	}
	n.Keeper.AddStage("status", gateway.Standing(n.stopped))
	n.API.MountGate(n.Keeper)
	n.parts, n.busy = append(n.parts, n.Keeper.Run), append(n.busy, n.Keeper.Busy)
	n.closers = append(n.closers, n.Keeper.Journal.Seal) // after the last handler
	return nil
}

func (n *Node) publishWith(ctx context.Context, e feed.Entry, with func(*store.Tx) error) error {
	return n.Issuer.Update(ctx, func(tx *store.Tx) error {
		return errors.Join(with(tx), n.Issuer.Author.Append(tx, time.Now(), e))
	})
}

// stopped says why a wrapper's agent may not call. It goes by what the node
// holds, however old: an owner's own machine must work offline.
func (n *Node) stopped(agentID string) (string, error) {
	_, facts, err := n.Feeds.Agent(did.SCID(agentID))
	switch {
	case facts.Revoked != nil:
		return fmt.Sprintf("the agent is revoked (%s)", facts.Revoked), err
	case facts.Suspended != nil:
		return fmt.Sprintf("the agent is suspended (%s)", facts.Suspended), err
	case !facts.Listed:
		return "the gate's node does not know this agent: give the gate --node with the agent's home node", err
	}
	return "", err
}
