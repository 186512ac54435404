package lifecycle

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/proof"
)

// ErrSelfHeld means that an agent's keys never came to this node.
var ErrSelfHeld = problem.New(http.StatusConflict, "the agent's owner holds its keys: use the surety command where the owner's file is")

// Secrets returns the keys of an agent that was registered with a token alone.
func (l *Lifecycle) Secrets(agent feeds.Agent) (keys.Agent, keys.Owner, error) {
	id, err := l.Issuer.Feeds.AgentLog(agent)
	if err != nil {
		return keys.Agent{}, keys.Owner{}, err
	}
	signing, owner, kept := l.Registry.Seed(agent.Name).Secrets(id, agent.Name)
	if !kept {
		return keys.Agent{}, keys.Owner{}, ErrSelfHeld
	}
	return signing, owner, nil
}

// AgentRotation asks for new keys for an agent.
type AgentRotation struct {
	DIDLog  string `json:"did_log,omitzero" doc:"The agent's log with its new entry, if the owner holds the keys. It needs no token."`
	Recover bool   `json:"recover,omitzero" doc:"For keys that this node keeps: also replace the control key and the owner's token."`
}

// Rotated is an identity after a change of key.
type Rotated struct {
	DID        string `json:"did"`
	KeyID      string `json:"key_id"`
	OwnerToken string `json:"owner_token,omitzero" doc:"After an agent's recovery, the token that replaces the old."`
	p2p.Holders
}

// RotateAgent publishes an agent's new keys. Calls signed with the old key fail
// from then on. Its other credentials name the agent and not a key, so they stand.
func (l *Lifecycle) RotateAgent(ctx context.Context, agent feeds.Agent, r AgentRotation) (Rotated, error) {
	next, err := l.nextIdentity(agent, r)
	if err != nil {
		return Rotated{}, err
	}
	if facts, err := l.agentFacts(agent.ID)(); err != nil {
		return Rotated{}, err
	} else if facts.Revoked != nil {
		return Rotated{}, errFinal
	}
	// A suspension that the feed lacks would lapse with the control key that signed it.
	if err := l.copyOrders(ctx); err != nil {
		return Rotated{}, err
	}
	out := Rotated{DID: next.DID(), KeyID: next.Current().SigningID}
	err = l.Issuer.Update(ctx, func(tx *store.Tx) (err error) {
		if next.Current().Control != agent.Control {
			out.OwnerToken, err = l.Registry.ReplaceToken(tx, agent.ID)
		}
		e := feed.Entry{Kind: feed.KindAgent, Subject: string(agent.ID), Name: agent.Name, Log: string(next.Bytes())}
		return errors.Join(err, l.Issuer.Author.Append(tx, time.Now(), e))
	})
	if err != nil {
		return Rotated{}, err
	}
	if now, _, err := l.Issuer.Feeds.Agent(agent.ID); err != nil || now.VersionID != next.Latest().ID {
		return Rotated{}, errors.Join(err, problem.New(http.StatusConflict, "another rotation of this agent came first; try again"))
	}
	// The registration names the key, so that a thief's old passport fails offline too.
	if err := l.Registry.Reregister(ctx, agent.ID); err != nil {
		return Rotated{}, err
	}
	out.Holders = l.Network.Confirm(ctx, agent.Issuer)
	return out, nil
}

func (l *Lifecycle) nextIdentity(agent feeds.Agent, r AgentRotation) (*did.Identity, error) {
	if r.DIDLog != "" {
		next, err := did.VerifyIdentity([]byte(r.DIDLog), time.Now())
		if err != nil {
			return nil, problem.Invalid("did_log", "%v", err)
		}
		if !next.Has(agent.VersionID) || next.Latest().ID == agent.VersionID {
			return nil, problem.Field(http.StatusConflict, "did_log", "it must add to the agent's log, whose newest version is %s", agent.VersionID)
		}
		return next, nil
	}
	current, err := l.Issuer.Feeds.AgentLog(agent)
	if err != nil {
		return nil, err
	}
	next, err := l.Registry.Seed(agent.Name).Rotate(current, r.Recover, time.Now())
	if errors.Is(err, did.ErrWrongSeed) {
		err = ErrSelfHeld
	}
	return next, err
}

// NodeRotation asks for a new signing key for this node.
type NodeRotation struct {
	Seed    proof.SecretKey `json:"recovery_seed" doc:"Used and forgotten."`
	Recover bool            `json:"recover,omitzero" doc:"Also start a new epoch of the feed, which ends a fork or a hold."`
	Stolen  bool            `json:"stolen,omitzero" doc:"With recover: drop the revocations that only another branch holds."`
	Cut     *uint64         `json:"cut,omitzero" doc:"With recover: keep only this many entries of the feed."`
}

// RotateNode retires this node's signing key.
func (l *Lifecycle) RotateNode(ctx context.Context, r NodeRotation) (Rotated, error) {
	f := l.Issuer.Feeds
	var recovery *feeds.Recovery
	switch size := f.Mark(f.Self()).Size; {
	case !r.Recover && (r.Stolen || r.Cut != nil):
		return Rotated{}, problem.Invalid("recover", "stolen and cut belong to a recovery")
	case r.Cut != nil && *r.Cut > size:
		return Rotated{}, problem.Invalid("cut", "the feed has only %d entries", size)
	case r.Recover:
		recovery = &feeds.Recovery{Cut: r.Cut, Stolen: r.Stolen}
		// Peers may hold revocations of another branch, which the new epoch must restate.
		limited, cancel := context.WithTimeout(ctx, 10*time.Second)
		l.Network.Recall(limited)
		cancel()
	}
	id, err := l.Issuer.Rotate(ctx, r.Seed, recovery)
	if errors.Is(err, did.ErrWrongSeed) {
		return Rotated{}, problem.Invalid("recovery_seed", "it is not this node's")
	} else if err != nil {
		return Rotated{}, err
	}
	return Rotated{DID: id.DID(), KeyID: id.Current().SigningID, Holders: l.Network.Confirm(ctx, id.SCID)}, nil
}
