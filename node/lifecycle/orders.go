package lifecycle

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// The feed keeps every entry for good, so an owner who toggles an agent is copied at a pace.
const (
	copyEvery = 10 * time.Second
	copyBurst = 32
)

// OrderNumber numbers an order by the clock, so that an owner needs no state.
func OrderNumber(now time.Time) uint64 { return uint64(now.UnixMilli()) }

// Order takes an owner's signed order for an agent of any node that this one
// follows, and spreads it. The agent's home node need not be there.
func (l *Lifecycle) Order(ctx context.Context, text string) (Changed, error) {
	f := l.Issuer.Feeds
	order, err := feed.VerifyOrder(text)
	if err != nil {
		return Changed{}, problem.Invalid("order", "%v", err)
	}
	agent, facts, err := f.Agent(order.Agent)
	switch {
	case err != nil:
		return Changed{}, err
	case !facts.Listed:
		return Changed{}, problem.Field(http.StatusNotFound, "order", "this node does not know agent %s; give the order to one that follows its home node", order.Agent)
	case order.Key != agent.Control:
		return Changed{}, problem.Field(http.StatusForbidden, "order", "it is not signed by the agent's current control key")
	case facts.Revoked != nil && order.Action != feed.End:
		return Changed{}, errFinal
	case facts.Revoked == nil:
		if err := l.take(ctx, agent.Issuer, order); err != nil {
			return Changed{}, err
		}
	}
	held, err := f.Order(agent)
	if err != nil {
		return Changed{}, err
	}
	if order.Action != feed.End && held.Text != text {
		return Changed{}, problem.Field(http.StatusConflict, "order", "order number %d is in force; sign one with a higher number", held.Number)
	}
	return l.confirm(ctx, string(agent.ID), agent.Issuer, l.agentFacts(agent.ID))
}

// take puts an ending straight into the feed if this node is the home and may
// sign. Every other order travels by itself.
func (l *Lifecycle) take(ctx context.Context, home did.SCID, order feed.SignedOrder) error {
	f := l.Issuer.Feeds
	if home == f.Self() && order.Action == feed.End && l.Issuer.Append(ctx, orderEntry(order)) == nil {
		return nil
	}
	u := feed.Update{Issuer: home, Orders: []string{order.Text}}
	out, err := f.Ingest(u, time.Now())
	if err != nil || out.Before == out.After {
		return err
	}
	return l.Network.Publish(u)
}

func orderEntry(order feed.SignedOrder) feed.Entry {
	return feed.Entry{Kind: feed.KindOrder, Subject: string(order.Agent), Order: order.Text}
}

// Run copies into the feed the orders that owners gave elsewhere, until ctx ends.
func (l *Lifecycle) Run(ctx context.Context) error {
	f, pace := l.Issuer.Feeds, rate.NewLimiter(rate.Every(copyEvery), copyBurst)
	for {
		changed := f.OwnChanged()
		if f.Mark(f.Self()).Orders != "" && pace.Wait(ctx) == nil {
			if err := l.copyOrders(ctx); err != nil {
				l.Log.Debug("could not copy owners' orders into the feed; they stay in force", "cause", err)
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		}
	}
}

func (l *Lifecycle) copyOrders(ctx context.Context) error {
	f := l.Issuer.Feeds
	for after := did.SCID(""); ; {
		page, err := f.LooseOrders(f.Self(), after)
		if err != nil || len(page) == 0 {
			return err
		}
		entries := make([]feed.Entry, len(page))
		for i, order := range page {
			entries[i], after = orderEntry(order), order.Agent
		}
		if err := l.Issuer.Append(ctx, entries...); err != nil {
			return err
		}
	}
}
