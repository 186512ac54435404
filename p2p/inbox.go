package p2p

import (
	"context"
	"errors"
	"hash/maphash"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// inbox stores what gossip has checked. Whatever is waiting shares a commit.
type inbox struct {
	n        *Network
	seed     maphash.Seed
	lanes    [keepers]lane // an issuer's updates share one, and so stay in order
	renewals lane          // most of a large network's gossip, and in no hurry
}

type lane struct {
	queue chan arrival
	hurry chan struct{}
}

type arrival struct {
	*feeds.Checked
	from peer.ID
}

func newInbox(n *Network) *inbox {
	in := &inbox{n: n, seed: maphash.MakeSeed(), renewals: lane{queue: make(chan arrival, renewalQueue)}}
	for i := range in.lanes {
		in.lanes[i] = lane{queue: make(chan arrival, keepQueue), hurry: make(chan struct{}, 1)}
	}
	return in
}

func (in *inbox) lane(issuer did.SCID) lane {
	return in.lanes[maphash.String(in.seed, string(issuer))%keepers]
}

// put waits while the disk is behind.
func (in *inbox) put(a arrival) {
	if a.Renewal {
		select {
		case in.renewals.queue <- a:
			return
		default:
		}
	}
	l := in.lane(a.Issuer)
	select {
	case l.queue <- a:
	case <-in.n.tasks.ctx.Done():
	}
	if !a.InForce || len(l.queue) > keepQueue/2 {
		nudge(l.hurry)
	}
}

func (in *inbox) start() {
	for _, l := range in.lanes {
		in.n.tasks.start(func(ctx context.Context) {
			for ctx.Err() == nil || len(l.queue) > 0 {
				in.keep(l.take(ctx))
			}
		})
	}
	in.n.tasks.start(func(ctx context.Context) {
		for ctx.Err() == nil {
			in.keep(in.renewals.take(ctx))
			sleep(ctx, renewalPace)
		}
	})
}

// take waits for an arrival and returns it with some of those behind it: about a segment's
// entries, so that the node's own writes get their turn. Revocations are in force already,
// so unless someone waits for them they are passed on first and written after.
func (l lane) take(ctx context.Context) (batch []arrival) {
	var entries uint64
	add := func(a arrival) { batch, entries = append(batch, a), entries+a.End()-a.Start() }
	select {
	case <-ctx.Done():
	case first := <-l.queue:
		if add(first); first.InForce && len(l.queue) == 0 {
			select {
			case <-l.hurry:
			case <-time.After(lingerTime):
			}
		}
	}
	for left := len(l.queue); left > 0 && entries < feed.MaxEntries; left-- {
		add(<-l.queue)
	}
	return batch
}

func (in *inbox) keep(batch []arrival) {
	n, list := in.n, make([]*feeds.Checked, len(batch))
	for i, a := range batch {
		list[i] = a.Checked
	}
	outs, errs := n.feeds.KeepAll(list...)
	for i, a := range batch {
		n.gossip.kept(a.Checked, outs[i])
		switch out := outs[i]; {
		case !out.Behind || a.Head == nil:
		case out.After.Size < a.Head.Size:
			n.chase(a.from, a.Issuer, position{version: a.Version, size: a.Head.Size})
		default: // it lacks a card, or another branch
			n.schedule(a.from, a.Issuer)
		}
		if errs[i] != nil && !passable(errs[i]) {
			n.log.Error("could not store an update", "issuer", a.Issuer, "cause", errs[i])
		}
	}
}

// passable reports whether an update was left out for a reason that is nobody's fault.
func passable(err error) bool {
	return errors.Is(err, feeds.ErrFull) || errors.Is(err, feeds.ErrUnknown) || errors.Is(err, feeds.ErrOutdated)
}
