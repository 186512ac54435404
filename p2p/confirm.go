package p2p

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// Holders is how far a feed is known to have spread.
type Holders struct {
	Holding int `json:"peers_holding" doc:"Peers that confirmed that it is on their disk."`
	Asked   int `json:"peers_asked" doc:"Connected peers that were asked, at most 16."`
}

// rounds lets the callers of Confirm share requests. Network.mu guards it.
type rounds struct{ next *round }

type round struct {
	done chan struct{}
	Holders
}

// Confirm has peers take all that this node now holds of an issuer, and reports
// how many have it durably. Slow peers get confirmTime.
func (n *Network) Confirm(ctx context.Context, issuer did.SCID) Holders {
	n.mu.Lock()
	queue, running := n.rounds[issuer]
	if !running {
		queue = &rounds{}
		n.rounds[issuer] = queue
		n.tasks.start(func(ctx context.Context) { n.confirmLoop(ctx, issuer, queue) })
	}
	// A round under way may have read the feed before the caller wrote to it.
	if queue.next == nil {
		queue.next = &round{done: make(chan struct{})}
	}
	r := queue.next
	n.mu.Unlock()
	select {
	case <-r.done:
		return r.Holders
	case <-ctx.Done():
	case <-n.tasks.ctx.Done():
	}
	return Holders{}
}

func (n *Network) confirmLoop(ctx context.Context, issuer did.SCID, queue *rounds) {
	for {
		n.mu.Lock()
		r := queue.next
		if queue.next = nil; r == nil {
			delete(n.rounds, issuer)
		}
		n.mu.Unlock()
		if r == nil {
			return
		}
		peers := n.sample(confirmPeers)
		limited, cancel := context.WithTimeout(ctx, confirmTime)
		r.Holders = Holders{Asked: len(peers), Holding: n.each(peers, func(p peer.ID) error { return n.askToHold(limited, p, issuer) })}
		cancel()
		close(r.done)
	}
}

// each runs fn for all peers at once, and returns for how many it succeeded.
func (n *Network) each(peers []peer.ID, fn func(peer.ID) error) int {
	var wg sync.WaitGroup
	var succeeded atomic.Int64
	for _, p := range peers {
		wg.Go(func() {
			err := fn(p)
			if n.report(p, err); err == nil {
				succeeded.Add(1)
			}
		})
	}
	wg.Wait()
	return int(succeeded.Load())
}

// askToHold returns nil once the peer holds at least what this node does of the issuer.
func (n *Network) askToHold(ctx context.Context, p peer.ID, issuer did.SCID) error {
	req, ours := request{Op: opHold, Node: n.ownName()}, n.feeds.Mark(issuer)
	if ours.Size > 0 {
		req.Marks = []feed.Mark{ours}
	}
	r, err := n.askOne(ctx, p, req)
	if err != nil {
		return err
	}
	n.introduce(p, r.Node)
	n.compareClocks(p, r.Time)
	if ours.Size == 0 {
		return nil
	}
	if len(r.Marks) != 1 || r.Marks[0].Version < ours.Version || r.Marks[0].Version == ours.Version && r.Marks[0].Size < ours.Size {
		return errors.New("the peer did not take the feed")
	}
	if r.Marks[0].Adds(ours) {
		n.schedule(p, issuer)
	}
	return nil
}

// ownName is what the node calls itself to peers: nothing, while its feed is empty.
func (n *Network) ownName() did.SCID {
	if n.feeds.Mark(n.feeds.Self()).Size == 0 {
		return ""
	}
	return n.feeds.Self()
}

func (n *Network) introduce(p peer.ID, node did.SCID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if l, ok := n.peers[p]; ok && node.Valid() {
		l.node = node
	}
}

// Recall asks every peer that the node can reach for the node's own feed, and
// reports whether any answered.
func (n *Network) Recall(ctx context.Context) bool {
	addrs := map[peer.ID][]ma.Multiaddr{}
	for _, p := range n.host.Network().Peers() {
		addrs[p] = nil
	}
	for _, p := range slices.Concat(n.cfg.join, n.recalled().Peers) {
		addrs[p.ID] = append(addrs[p.ID], p.Addrs...)
	}
	return n.each(slices.Collect(maps.Keys(addrs)), func(p peer.ID) error {
		if err := n.dial(ctx, peer.AddrInfo{ID: p, Addrs: addrs[p]}); err != nil {
			return err
		}
		return n.pull(ctx, p, n.feeds.Self())
	}) > 0
}
