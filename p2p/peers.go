package p2p

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"

	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
)

// link is a connected peer that speaks our protocol. Network.mu guards it.
type link struct {
	node did.SCID       // as the peer claims
	lead *time.Duration // of this node's clock over the peer's, once known

	// Work for the one goroutine that pulls from this peer.
	busy    bool
	compare bool
	wants   map[did.SCID]struct{}
}

// watch follows peers as they come and go.
func (n *Network) watch(ctx context.Context) {
	// Saving waits a moment, to write once for a burst of arrivals.
	save := time.NewTimer(time.Hour)
	defer save.Stop()
	for due := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-save.C:
			due = false
			if err := n.savePeers(); err != nil {
				n.log.Warn("could not save the list of peers", "cause", err)
			}
		case e := <-n.events.Out():
			switch e := e.(type) {
			case event.EvtPeerIdentificationCompleted:
				if slices.Contains(e.Protocols, syncProtocol) {
					n.arrive(e.Peer)
				}
				if !due {
					due = true
					save.Reset(min(time.Duration(len(n.recalled().Peers))*250*time.Millisecond, 2*time.Second))
				}
			case event.EvtPeerConnectednessChanged:
				if e.Connectedness == network.NotConnected {
					n.depart(e.Peer)
				}
			case event.EvtLocalReachabilityChanged:
				n.mu.Lock()
				n.reachability = e.Reachability
				n.mu.Unlock()
			}
		}
	}
}

// arrive greets a new peer: it is offered this node's feed and, unless many are
// arriving at once, asked for everything.
func (n *Network) arrive(p peer.ID) {
	n.mu.Lock()
	_, known := n.peers[p]
	if known = known || !n.connected(p); !known {
		n.peers[p] = &link{wants: map[did.SCID]struct{}{}}
	}
	count := len(n.peers)
	n.mu.Unlock()
	if known {
		return
	}
	n.log.Debug("peer connected", "peer", p)
	if count == 1 {
		nudge(n.lonely) // it may know others
	}
	if n.greetings.Allow() {
		n.schedule(p, "")
	}
	n.tasks.start(func(ctx context.Context) { n.report(p, n.askToHold(ctx, p, n.feeds.Self())) })
}

func (n *Network) depart(p peer.ID) {
	n.mu.Lock()
	_, known := n.peers[p]
	delete(n.peers, p)
	few := len(n.peers) < wantPeers
	n.mu.Unlock()
	if n.connected(p) && known { // it is back already, and its arrival may have been passed over
		n.arrive(p)
	} else if known && (few || slices.ContainsFunc(n.cfg.join, func(j peer.AddrInfo) bool { return j.ID == p })) {
		nudge(n.lonely)
	}
}

func (n *Network) connected(p peer.ID) bool {
	return n.host.Network().Connectedness(p) != network.NotConnected
}

// sample returns up to limit connected peers, at random.
func (n *Network) sample(limit int) []peer.ID {
	n.mu.Lock()
	peers := slices.Collect(maps.Keys(n.peers))
	n.mu.Unlock()
	return pick(peers, limit)
}

func pick[T any](list []T, limit int) []T {
	rand.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list[:min(limit, len(list))]
}

// report logs a failed exchange, and bans a peer that served a forgery.
func (n *Network) report(p peer.ID, err error) {
	if errors.Is(err, feeds.ErrInvalid) || errors.Is(err, errMalformed) {
		n.log.Warn("banned a peer", "peer", p, "for", banTime, "cause", err)
		n.gate.banned.Add(p, time.Now().Add(banTime))
		n.drop(p)
	} else if err != nil {
		n.log.Debug("exchange with a peer failed", "peer", p, "cause", err)
	}
}

func (n *Network) drop(p peer.ID) {
	if err := n.host.Network().ClosePeer(p); err != nil {
		n.log.Debug("could not close a connection", "peer", p, "cause", err)
	}
}

// dialLoop keeps the node connected, since libp2p redials nothing. It starts
// eagerly after each loss and slows to the sync interval.
func (n *Network) dialLoop(ctx context.Context) {
	const eager = 250 * time.Millisecond
	for pause := eager; ; pause = min(2*pause, n.cfg.SyncInterval) {
		began := time.Now()
		if len(n.sample(wantPeers)) < wantPeers {
			n.dialAll(ctx, 2*wantPeers)
			n.explore(ctx)
		} else {
			// Both sides of a healed split have peers enough, so one more is always tried.
			n.dialAll(ctx, 1)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		case <-n.lonely:
			if pause = eager; !sleep(ctx, eager/5-time.Since(began)) {
				return
			}
		}
	}
}

// dialAll dials the operator's peers and some saved ones, and waits for the outcome.
func (n *Network) dialAll(ctx context.Context, saved int) {
	away := func(list []peer.AddrInfo) []peer.AddrInfo {
		return slices.DeleteFunc(slices.Clone(list), func(p peer.AddrInfo) bool { return n.connected(p.ID) || !n.gate.admits(p.ID) })
	}
	var wg sync.WaitGroup
	for _, p := range away(n.cfg.join) {
		wg.Go(func() {
			if err := n.dial(ctx, p); err != nil && ctx.Err() == nil && len(n.sample(1)) == 0 {
				n.log.Warn("cannot reach the node to join; trying again", "peer", p.ID, "cause", err)
			}
		})
	}
	for _, p := range pick(away(n.recalled().Peers), saved) {
		wg.Go(func() { n.report(p.ID, n.dial(ctx, p)) })
	}
	wg.Wait()
}

// dial connects at once: the loops here pace themselves, and libp2p's own
// back-off would keep a returning peer waiting for minutes.
func (n *Network) dial(ctx context.Context, p peer.AddrInfo) error {
	ctx, cancel := context.WithTimeout(network.WithAllowLimitedConn(ctx, "sync"), dialTime)
	defer cancel()
	if s, ok := n.host.Network().(*swarm.Swarm); ok {
		s.Backoff().Clear(p.ID)
	}
	return n.host.Connect(ctx, p)
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
