package node

import (
	"cmp"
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

func (n *Node) openGate() error {
	retain, err := n.retention()
	if err != nil {
		return err
	}
	n.Keeper, err = gateway.OpenKeeper(journal.Config{
		DB: n.DB, Signer: n.Issuer.Author.Signer, Publish: n.publishWith,
		SealFile: filepath.Join(n.cfg.Dir, "journal.seal"), Restores: n.restores, Retain: retain,
	}, n.cfg.Log)
	if err != nil {
		return err
	}
	n.Keeper.AddStage(gateway.CheckStatus, gateway.Standing(n.stopped))
	n.API.MountGate(n.Keeper)
	n.measureGate()
	n.parts, n.busy = append(n.parts, n.Keeper.Run), append(n.busy, n.Keeper.Busy)
	n.closers = append(n.closers, n.Keeper.Journal.Seal) // after the last handler
	return nil
}

// retention returns the operator's. An on-demand node has no flags, and must
// not delete what the operator's last node was told to keep.
func (n *Node) retention() (journal.Retention, error) {
	const chosen = store.Table[journal.Retention]("journal-retention")
	own := journal.Retention{Days: n.cfg.RetainDays, Entries: n.cfg.RetainEntries}
	last, _, err := chosen.Read(n.DB, "")
	if err != nil || n.cfg.OnDemand || last == own {
		return cmp.Or(last, own), err
	}
	return own, chosen.Write(n.DB, "", own)
}

func (n *Node) measureGate() {
	m, k := n.API.Metrics, n.Keeper
	for decision, count := range k.Calls() {
		m.Counter("calls_total", "Tool calls, by the gateway's decision.", func() float64 { return float64(count.Load()) }, map[string]string{"decision": decision})
	}
	m.Gauge("approvals_pending", "Calls that wait for a person.", func() float64 { return float64(k.Pending()) })
	m.Gauge("journal_entries", "Entries that the journal has had, pruned ones included.", func() float64 {
		size, _ := k.Journal.Size() // a store that cannot be read shows in the node's health
		return float64(size)
	})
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
	case facts.Suspended != nil && !n.Steward.OnProbation(did.SCID(agentID), facts.Suspended):
		return fmt.Sprintf("the agent is suspended (%s)", facts.Suspended), err
	case !facts.Listed:
		return "the gate's node does not know this agent: give the gate --node with the agent's home node", err
	}
	return "", err
}
