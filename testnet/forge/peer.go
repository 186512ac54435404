package forge

import (
	"context"
	"errors"

	"github.com/libp2p/go-libp2p"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/surety-network/surety/p2p"
)

// backlog is how many messages may wait for a slow victim.
const backlog = 1 << 14

// Peer is a bare libp2p host that gossips whatever it is given to one node.
type Peer struct {
	host.Host
	topic *pubsub.Topic
	stop  context.CancelFunc
}

// Dial connects a new peer to the node at a join address, and waits until that hears gossip.
func Dial(ctx context.Context, addr string) (*Peer, error) {
	victim, err := peer.AddrInfoFromString(addr)
	if err != nil {
		return nil, err
	}
	h, err := libp2p.New(libp2p.NoListenAddrs, libp2p.DisableMetrics())
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	p := &Peer{Host: h, stop: stop}
	if err := p.join(ctx, life, *victim); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Peer) join(ctx, life context.Context, victim peer.AddrInfo) error {
	router, err := pubsub.NewFloodSub(life, p.Host, pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign), pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(p2p.MessageID), pubsub.WithPeerOutboundQueueSize(backlog))
	if err != nil {
		return err
	}
	if p.topic, err = router.Join(p2p.Topic); err != nil {
		return err
	}
	events, err := p.topic.EventHandler()
	if err != nil {
		return err
	}
	defer events.Cancel()
	if err := p.Connect(ctx, victim); err != nil {
		return err
	}
	_, err = events.NextPeerEvent(ctx)
	return err
}

// Gossip sends a message.
func (p *Peer) Gossip(ctx context.Context, message []byte) error {
	return p.topic.Publish(ctx, message, pubsub.WithReadiness(pubsub.MinTopicSize(1)))
}

// Close ends the peer.
func (p *Peer) Close() error {
	p.stop()
	return p.Host.Close()
}
