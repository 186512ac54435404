// Package lifecycle changes the standing of agents: revocation and suspension by
// the issuer, orders by the owner, warnings by anyone, and new keys.
package lifecycle

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// Lifecycle acts for one node.
type Lifecycle struct {
	Issuer   *issuer.Issuer
	Registry *registry.Registry
	Network  *p2p.Network
	Log      *slog.Logger
}

// Change asks for a status.
type Change struct {
	Status string `json:"status" enum:"revoked,suspended,active" doc:"revoked is final. active lifts a suspension by the same party."`
	Reason string `json:"reason,omitzero" maxLength:"200" doc:"Public: it goes to every node."`
}

func (c Change) check() error {
	if len(c.Reason) > feed.MaxText {
		return problem.Invalid("reason", "use at most %d bytes", feed.MaxText)
	}
	return nil
}

// Action returns the owner's order that has this effect.
func (c Change) Action() feed.Action {
	return map[string]feed.Action{"revoked": feed.End, "suspended": feed.Suspend, "active": feed.Resume}[c.Status]
}

func (c Change) entry(subject string) feed.Entry {
	kind := map[feed.Action]feed.Kind{feed.End: feed.KindRevoke, feed.Suspend: feed.KindSuspend, feed.Resume: feed.KindReinstate}[c.Action()]
	return feed.Entry{Kind: kind, Subject: subject, Reason: c.Reason}
}

// Changed is the status after a change, which is durable here, and how far it has spread.
type Changed struct {
	ID string `json:"id"`
	trust.Standing
	p2p.Holders
}

var errFinal = problem.New(http.StatusConflict, "it is revoked, which is final")

// ByIssuer changes the status of one of this node's agents, as its issuer.
func (l *Lifecycle) ByIssuer(ctx context.Context, agent feeds.Agent, c Change) (Changed, error) {
	return l.change(ctx, string(agent.ID), c, l.agentFacts(agent.ID))
}

// Credential changes the status of one credential that this node issued.
func (l *Lifecycle) Credential(ctx context.Context, id canon.CID, c Change) (Changed, error) {
	f := l.Issuer.Feeds
	if data, err := f.Record(f.Self(), id); err != nil {
		return Changed{}, err
	} else if data == nil {
		return Changed{}, problem.New(http.StatusNotFound, "this node issued no credential with the CID %.80q", id)
	}
	return l.change(ctx, string(id), c, func() (trust.Facts, error) { return f.Facts(f.Self(), id) })
}

func (l *Lifecycle) agentFacts(id did.SCID) func() (trust.Facts, error) {
	return func() (trust.Facts, error) {
		_, facts, err := l.Issuer.Feeds.Agent(id)
		return facts, err
	}
}

// change writes nothing to revoke again, but still confirms, so a retry is safe.
func (l *Lifecycle) change(ctx context.Context, subject string, c Change, read func() (trust.Facts, error)) (Changed, error) {
	facts, err := read()
	switch {
	case err != nil:
	case facts.Revoked == nil:
		if err = c.check(); err == nil {
			err = l.Issuer.Append(ctx, c.entry(subject))
		}
	case c.Action() != feed.End:
		err = errFinal
	}
	if err != nil {
		return Changed{}, err
	}
	return l.confirm(ctx, subject, l.Issuer.Feeds.Self(), read)
}

func (l *Lifecycle) confirm(ctx context.Context, subject string, issuer did.SCID, read func() (trust.Facts, error)) (Changed, error) {
	holders := l.Network.Confirm(ctx, issuer)
	facts, err := read()
	return Changed{ID: subject, Standing: trust.Policy{}.Standing(facts, time.Now()), Holders: holders}, err
}

// ByToken changes an agent's status for the holder of its owner's token. If the
// node keeps the control key it signs an order, so that the owner cannot lift
// the issuer's suspension, nor the issuer the owner's.
func (l *Lifecycle) ByToken(ctx context.Context, agent feeds.Agent, c Change) (Changed, error) {
	_, owner, err := l.Secrets(agent)
	if errors.Is(err, ErrSelfHeld) && c.Action() == feed.End {
		return l.ByIssuer(ctx, agent, c)
	}
	if err := errors.Join(err, c.check()); err != nil {
		return Changed{}, err
	}
	last, err := l.Issuer.Feeds.Order(agent)
	if err != nil {
		return Changed{}, err
	}
	now := time.Now()
	text, err := feed.Order{Agent: agent.ID, Action: c.Action(), Number: max(last.Number+1, OrderNumber(now)), Reason: c.Reason}.Sign(owner.Control, now)
	if err != nil {
		return Changed{}, err
	}
	return l.Order(ctx, text)
}

// Warning is this node's public word against an agent or a node.
type Warning struct {
	Subject  string `json:"subject" doc:"The id or DID of an agent or a node."`
	Reason   string `json:"reason,omitzero" maxLength:"200"`
	Withdraw bool   `json:"withdraw,omitzero"`
}

// Warn publishes or withdraws a warning. It counts only where a policy names this node.
func (l *Lifecycle) Warn(ctx context.Context, w Warning) (p2p.Holders, error) {
	subject, err := did.ParseSCID(w.Subject)
	if err != nil {
		return p2p.Holders{}, problem.Invalid("subject", "%v", err)
	}
	if err := (Change{Reason: w.Reason}).check(); err != nil {
		return p2p.Holders{}, err
	}
	e := feed.Entry{Kind: feed.KindWarn, Subject: string(subject), Reason: w.Reason}
	if w.Withdraw {
		e.Kind = feed.KindUnwarn
	}
	if err := l.Issuer.Append(ctx, e); err != nil {
		return p2p.Holders{}, err
	}
	return l.Network.Confirm(ctx, l.Issuer.Feeds.Self()), nil
}
