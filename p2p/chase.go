package p2p

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/surety-network/surety/trust/did"
)

// What a gap lacks may be on its way, so a chase first waits a moment. And a peer
// passes gossip on before it has stored it, and may have the same gap, so a chase
// asks again, and asks others, for a few seconds. Then the periodic sync takes over.
const (
	firstRetry = 20 * time.Millisecond
	lastRetry  = 5 * time.Second
	maxChases  = 256
)

// goal is the newest head of an issuer that is known to exist, and who showed it.
// Network.mu guards it.
type goal struct {
	position
	from peer.ID
}

// chase pulls an issuer's feed until it is held up to a head.
func (n *Network) chase(from peer.ID, issuer did.SCID, head position) {
	// Whoever shows a gap is asked, whatever has become of a chase that others began.
	time.AfterFunc(firstRetry, func() {
		if head.after(n.held(issuer)) {
			n.schedule(from, issuer)
		}
	})
	n.mu.Lock()
	defer n.mu.Unlock()
	switch g, running := n.goals[issuer]; {
	case running && head.after(g.position):
		*g = goal{head, from}
	case !running && len(n.goals) < maxChases:
		n.goals[issuer] = &goal{head, from}
		n.tasks.start(func(ctx context.Context) { n.chaseLoop(ctx, issuer) })
	}
}

func (n *Network) held(issuer did.SCID) position {
	mark := n.feeds.Mark(issuer)
	return position{version: mark.Version, size: mark.Size}
}

func (n *Network) chaseLoop(ctx context.Context, issuer did.SCID) {
	var last position
	for pause, odd := firstRetry, true; sleep(ctx, pause); pause, odd = 2*pause, !odd {
		held := n.held(issuer)
		moved := held != last
		if last = held; moved {
			pause = firstRetry
		}
		n.mu.Lock()
		g := *n.goals[issuer]
		over := !g.after(held) || pause > lastRetry
		if over {
			delete(n.goals, issuer)
		}
		n.mu.Unlock()
		switch {
		case over:
			return
		case moved: // a pull is under way
		case odd:
			n.schedule(g.from, issuer)
		default:
			for _, p := range append(n.peersNamed(issuer), n.sample(1)...) {
				n.schedule(p, issuer)
			}
		}
	}
}
