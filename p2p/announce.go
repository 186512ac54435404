package p2p

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// maxAnnounced is the most entries of a backlog that gossip carries. Peers pull the rest.
const maxAnnounced = 16 * feed.MaxEntries

// announceLoop publishes each change of the node's own feed.
func (g *gossip) announceLoop(ctx context.Context) {
	f := g.n.feeds
	// The first announcement introduces the node, with its DID log and card.
	last := feed.Mark{Issuer: f.Self(), Size: f.Mark(f.Self()).Size}
	for {
		changed := f.OwnChanged()
		if now := f.Mark(f.Self()); now != last {
			last.Orders = now.Orders // each order is published as it is taken
			g.advance(now.Issuer, position{now.Version, now.Size, now.Time})
			g.announce(last)
			if last = now; !sleep(ctx, announcePace) {
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

// relay publishes what a pull brought that gossip has not carried through here,
// as when a split heals. The argument has each feed as it was before.
func (g *gossip) relay(news map[did.SCID]feed.Mark) {
	var known, newcomers []feed.Mark
	for issuer, before := range news {
		now := g.n.feeds.Mark(issuer)
		urgent := now.Fork && !before.Fork || now.Orders != before.Orders && now.Orders != ""
		switch {
		case issuer == g.n.feeds.Self():
		case before.Version == 0:
			newcomers = append(newcomers, before)
		case urgent || (now.Size != before.Size || now.Version != before.Version) && g.advance(issuer, position{now.Version, now.Size, now.Time}):
			known = append(known, before)
		}
	}
	// Many unknown feeds at once mean that this node is the newcomer.
	if len(newcomers) > maxRelays/4 {
		newcomers = nil
	}
	for _, before := range slices.Concat(pick(known, maxRelays), newcomers) {
		g.announce(before)
	}
}

// kept spreads the proof of a fork that storing an update has exposed.
func (g *gossip) kept(checked *feeds.Checked, out feeds.Outcome) {
	g.n.observe(out)
	if out.After.Fork && !out.Before.Fork && !checked.Urgent {
		g.announce(out.Before)
	}
}

// announce publishes what a node at have lacks.
func (g *gossip) announce(have feed.Mark) {
	if size := g.n.feeds.Mark(have.Issuer).Size; size > have.Size+maxAnnounced {
		have.Size = size - 1
	}
	if err := g.n.feeds.Serve(have, g.publish); err != nil && g.n.tasks.ctx.Err() == nil {
		g.n.log.Warn("could not announce a feed; peers will pull it", "issuer", have.Issuer, "cause", err)
	}
}

func (g *gossip) publish(u feed.Update) error {
	data, err := json.Marshal(u)
	if err != nil {
		return err
	}
	return g.topic.Publish(g.n.tasks.ctx, data)
}

// Publish gossips an update that this node has kept and that is not in its own feed.
func (n *Network) Publish(u feed.Update) error { return n.gossip.publish(u) }
