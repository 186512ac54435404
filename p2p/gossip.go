package p2p

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// gossip checks each message before GossipSub passes it on, and writes it behind.
type gossip struct {
	n       *Network
	topic   *pubsub.Topic
	drops   dropCounter
	ignored atomic.Int64 // peers below the graylist threshold
	inbox   *inbox

	mu      sync.Mutex
	relayed *lru.Cache[did.SCID, position]
}

// position orders the news of one issuer.
type position struct {
	version int
	size    uint64
	time    int64
}

func (p position) after(q position) bool {
	if p.version != q.version {
		return p.version > q.version
	}
	return p.size > q.size || p.size == q.size && p.time > q.time
}

// newGossip joins the topic. Messages carry no libp2p signature or author: each
// proves itself, and is known by its hash.
func newGossip(n *Network) (*gossip, error) {
	g := &gossip{n: n, inbox: newInbox(n), relayed: newCache[did.SCID, position](1 << 14)}
	router, err := pubsub.NewGossipSub(n.tasks.ctx, n.host,
		pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign), pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(MessageID), pubsub.WithGossipSubParams(mesh()),
		pubsub.WithSubscriptionFilter(pubsub.NewAllowlistSubscriptionFilter(Topic)),
		pubsub.WithFloodPublish(true), pubsub.WithPeerScore(scoring(n.standing)), pubsub.WithRawTracer(&g.drops),
		pubsub.WithPeerScoreInspect(g.inspect, inspectEvery),
		pubsub.WithPeerOutboundQueueSize(gossipQueue), pubsub.WithValidateQueueSize(gossipQueue),
		pubsub.WithValidateWorkers(1)) // a second would put segments out of order
	if err != nil {
		return nil, err
	}
	if err := router.RegisterTopicValidator(Topic, g.validate, pubsub.WithValidatorInline(true)); err != nil {
		return nil, err
	}
	if g.topic, err = router.Join(Topic); err != nil {
		return nil, err
	}
	_, err = g.topic.Relay() // the validator is the only reader
	return g, err
}

// mesh is thinner than GossipSub's default. Each link carries every node's
// heads, and sync makes up for what is lost.
func mesh() pubsub.GossipSubParams {
	p := pubsub.DefaultGossipSubParams()
	p.D, p.Dlo, p.Dhi, p.Dscore, p.Dout = 4, 3, 6, 3, 1
	p.Dlazy, p.GossipFactor, p.HistoryGossip = 2, 0, 2
	p.Connectors = 1 // for peer exchange, which is off
	return p
}

// MessageID names a gossip message.
func MessageID(m *pb.Message) string {
	sum := sha256.Sum256(m.Data)
	return string(sum[:20])
}

// validate rejects, and so penalises, only forgeries. What is merely old, over
// an allowance or not yet checkable is ignored.
func (g *gossip) validate(_ context.Context, from peer.ID, m *pubsub.Message) pubsub.ValidationResult {
	n := g.n
	if from == n.host.ID() {
		return pubsub.ValidationAccept
	}
	var u feed.Update
	if decode(m.Data, &u) != nil {
		return pubsub.ValidationReject
	}
	if !g.allowed(from, u, len(m.Data)) || !n.tasks.enter() {
		return pubsub.ValidationIgnore
	}
	defer n.tasks.leave()
	checked, err := n.feeds.Check(u, time.Now())
	switch {
	case errors.Is(err, feeds.ErrInvalid):
		return pubsub.ValidationReject
	case errors.Is(err, feeds.ErrUnknown):
		n.chase(from, u.Issuer, position{version: n.feeds.Mark(u.Issuer).Version + 1})
		return pubsub.ValidationIgnore
	case err != nil:
		return pubsub.ValidationIgnore
	}
	g.inbox.put(arrival{checked, from})
	if g.fresh(checked) || checked.Urgent {
		return pubsub.ValidationAccept
	}
	return pubsub.ValidationIgnore
}

// allowed is awaitAllowance without the wait: what gossip drops, sync brings.
func (g *gossip) allowed(from peer.ID, u feed.Update, size int) bool {
	n, now := g.n, time.Now()
	if n.feeds.Named(u.Issuer) {
		return true
	}
	a := n.allowance(from)
	newcomer := u.DIDLog != "" && n.feeds.Mark(u.Issuer).Version == 0
	if newcomer && !a.newcomers.Allow() || !a.strangers.AllowN(now, size) || !n.bandwidth.AllowN(now, size) {
		g.drops.count.Add(1)
		return false
	}
	return true
}

// fresh reports whether an update's segment is worth relaying. Parts of a head's entries
// must not overlap, or a peer could make a full message of each new entry.
func (g *gossip) fresh(c *feeds.Checked) bool {
	if c.Head == nil || c.Superseded {
		return false
	}
	if last, ok := g.relayed.Peek(c.Issuer); ok && last.version == c.Version && c.End() < c.Head.Size && c.Start() < last.size {
		return false
	}
	return g.advance(c.Issuer, position{c.Version, c.End(), c.Head.Time.Unix()})
}

// advance reports whether news goes further than any of its issuer that has passed
// through here. Anyone can wrap old news in a new valid message, which is not relayed.
func (g *gossip) advance(issuer did.SCID, p position) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last, ok := g.relayed.Get(issuer); ok && !p.after(last) {
		return false
	}
	g.relayed.Add(issuer, p)
	return true
}
