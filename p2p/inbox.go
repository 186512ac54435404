package p2p

import (
	"context"
	"errors"
	"hash/maphash"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/surety-network/surety/store/feeds"
)

// inbox stores what gossip has checked. Whatever is waiting shares a commit.
type inbox struct {
	n        *Network
	seed     maphash.Seed
	queues   [keepers]chan arrival // an issuer's updates share one, and so stay in order
	renewals chan arrival          // most of a large network's gossip, and in no hurry
}

type arrival struct {
	*feeds.Checked
	from peer.ID
}

func newInbox(n *Network) *inbox {
	in := &inbox{n: n, seed: maphash.MakeSeed(), renewals: make(chan arrival, renewalQueue)}
	for i := range in.queues {
		in.queues[i] = make(chan arrival, keepQueue)
	}
	return in
}

// put waits while the disk is behind.
func (in *inbox) put(a arrival) {
	if a.Renewal {
		select {
		case in.renewals <- a:
			return
		default:
		}
	}
	select {
	case in.queues[maphash.String(in.seed, string(a.Issuer))%keepers] <- a:
	case <-in.n.tasks.ctx.Done():
	}
}

func (in *inbox) start() {
	for _, queue := range in.queues {
		in.n.tasks.start(func(ctx context.Context) {
			for in.drain(ctx, queue) {
				continue
			}
		})
	}
	in.n.tasks.start(func(ctx context.Context) {
		for in.drain(ctx, in.renewals) && sleep(ctx, renewalPace) {
			continue
		}
	})
}

// drain waits for an arrival and stores it with those behind it. It reports whether ctx lives.
func (in *inbox) drain(ctx context.Context, queue chan arrival) bool {
	select {
	case <-ctx.Done():
		return false
	case first := <-queue:
		batch := []arrival{first}
		for range len(queue) {
			batch = append(batch, <-queue)
		}
		in.keep(batch)
		return true
	}
}

func (in *inbox) keep(batch []arrival) {
	n, list := in.n, make([]*feeds.Checked, len(batch))
	for i, a := range batch {
		list[i] = a.Checked
	}
	outs, errs := n.feeds.KeepAll(list...)
	for i, a := range batch {
		n.gossip.kept(a.Checked, outs[i])
		if outs[i].Behind && a.Head != nil {
			n.chase(a.from, a.Issuer, position{version: a.Version, size: a.Head.Size})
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
