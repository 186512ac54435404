package p2p

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash/maphash"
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
	seed    maphash.Seed
	queues  [keepers]chan arrival // an issuer's updates share one, and so stay in order

	mu      sync.Mutex
	relayed *lru.Cache[did.SCID, position]
}

type arrival struct {
	checked *feeds.Checked
	from    peer.ID
}

// position orders the heads of one issuer.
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
	g := &gossip{n: n, seed: maphash.MakeSeed(), relayed: newCache[did.SCID, position](1 << 14)}
	for i := range g.queues {
		g.queues[i] = make(chan arrival, keepQueue)
	}
	router, err := pubsub.NewGossipSub(n.tasks.ctx, n.host,
		pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign), pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(MessageID),
		pubsub.WithSubscriptionFilter(pubsub.NewAllowlistSubscriptionFilter(Topic)),
		pubsub.WithFloodPublish(true), pubsub.WithPeerScore(scoring(n.standing)), pubsub.WithRawTracer(&g.drops),
		pubsub.WithPeerScoreInspect(g.inspect, inspectEvery),
		pubsub.WithPeerOutboundQueueSize(gossipQueue), pubsub.WithValidateQueueSize(gossipQueue), pubsub.WithValidateWorkers(2))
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
	select {
	case g.queues[maphash.String(g.seed, string(u.Issuer))%keepers] <- arrival{checked, from}:
	case <-n.tasks.ctx.Done():
	}
	fresh := checked.Head != nil && !checked.Superseded &&
		g.advance(u.Issuer, position{checked.Version, checked.Head.Size, checked.Head.Time.Unix()})
	if fresh || checked.Urgent {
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

// advance reports whether a head is the issuer's newest to pass through here.
// One head can be wrapped in many valid messages, and only the first is relayed.
func (g *gossip) advance(issuer did.SCID, p position) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last, ok := g.relayed.Get(issuer); ok && !p.after(last) {
		return false
	}
	g.relayed.Add(issuer, p)
	return true
}

func (g *gossip) keepLoop(ctx context.Context, queue chan arrival) {
	for {
		select {
		case <-ctx.Done():
			return
		case a := <-queue:
			out, err := g.keep(a.checked)
			if c := a.checked; out.Behind && c.Head != nil {
				g.n.chase(a.from, c.Issuer, position{version: c.Version, size: c.Head.Size})
			}
			if err != nil && !errors.Is(err, feeds.ErrFull) && !errors.Is(err, feeds.ErrOutdated) && !errors.Is(err, feeds.ErrUnknown) {
				g.n.log.Error("could not store an update", "issuer", a.checked.Issuer, "cause", err)
			}
		}
	}
}

// keep stores an update and, if it has exposed a fork, spreads the proof.
func (g *gossip) keep(checked *feeds.Checked) (feeds.Outcome, error) {
	out, err := g.n.feeds.Keep(checked)
	g.n.observe(out)
	if out.After.Fork && !out.Before.Fork && !checked.Urgent {
		g.announce(out.Before)
	}
	return out, err
}
