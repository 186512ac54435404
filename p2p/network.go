// Package p2p joins a node to others over libp2p. Gossip is for speed and sync
// is for truth: both carry feed.Update, and whatever gossip drops, a peer's
// marks reveal and a pull brings. docs/protocol.md specifies the wire.
package p2p

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"golang.org/x/time/rate"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/proof"
)

// Cosigner is the node as a witness.
type Cosigner interface {
	// Cosign returns the node's note on a head that it holds in full.
	Cosign(feed.Head) (string, error)
}

// Network is a node's presence among its peers.
type Network struct {
	cfg      settings
	log      *slog.Logger
	db       *store.DB
	feeds    *feeds.Feeds
	cosigner Cosigner

	host   host.Host
	gate   *gate
	dht    *dht.IpfsDHT
	events event.Subscription
	gossip *gossip
	tasks  tasks

	allowances *lru.Cache[peer.ID, *allowance]
	bandwidth  *rate.Limiter // strangers'
	greetings  *rate.Limiter
	branches   *lru.Cache[branch, struct{}]
	standings  *lru.Cache[peer.ID, float64]
	turn       chan struct{} // held during a large pull
	lonely     chan struct{} // wakes the dialler

	mu           sync.Mutex
	peers        map[peer.ID]*link
	rounds       map[did.SCID]*rounds
	services     map[string]Service
	goals        map[did.SCID]*goal
	memory       memory
	refusals     int64
	reachability network.Reachability // AutoNAT's verdict
}

// Open binds the node's addresses. Nothing is dialled before Run.
func Open(cfg Config, key proof.SecretKey, db *store.DB, f *feeds.Feeds, cosigner Cosigner, log *slog.Logger) (*Network, error) {
	parsed, err := cfg.parse()
	if err != nil {
		return nil, err
	}
	n := &Network{
		cfg: parsed, log: log, db: db, feeds: f, cosigner: cosigner,
		allowances: newCache[peer.ID, *allowance](4 * highPeers), branches: newCache[branch, struct{}](1024),
		standings: newCache[peer.ID, float64](1024), bandwidth: newStrangersBandwidth(), greetings: newGreetings(),
		turn: make(chan struct{}, 1), lonely: make(chan struct{}, 1),
		peers: map[peer.ID]*link{}, rounds: map[did.SCID]*rounds{}, goals: map[did.SCID]*goal{}, services: map[string]Service{},
	}
	n.tasks.ctx, n.tasks.cancel = context.WithCancel(context.Background())
	if err := n.recall(); err != nil {
		return nil, err
	}
	if n.host, err = n.newHost(key); err != nil {
		return nil, err
	}
	n.events, err = n.host.EventBus().Subscribe([]any{
		new(event.EvtPeerIdentificationCompleted), new(event.EvtPeerConnectednessChanged), new(event.EvtLocalReachabilityChanged),
	}, eventbus.BufSize(4*highPeers))
	if err == nil {
		err = n.openServices()
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// openServices registers every protocol before listening, so that a peer's
// first look at this node shows them all.
func (n *Network) openServices() (err error) {
	n.host.SetStreamHandler(syncProtocol, n.serve)
	if n.gossip, err = newGossip(n); err != nil {
		return err
	}
	if n.dht, err = newDHT(n.host); err != nil {
		return err
	}
	return n.listen()
}

// Run keeps the node connected and in sync until ctx ends. Close must follow.
func (n *Network) Run(ctx context.Context) error {
	loops := []func(context.Context){n.watch, n.dialLoop, n.syncLoop, n.gossip.announceLoop}
	if n.cfg.MDNS && !n.cfg.Offline {
		loops = append(loops, n.mdnsLoop)
	}
	for _, loop := range loops {
		n.tasks.start(loop)
	}
	n.gossip.inbox.start()
	<-ctx.Done()
	return nil
}

// Close drops every connection and waits for the work that Run began.
func (n *Network) Close() (err error) {
	n.tasks.cancel()
	if n.events != nil {
		err = n.events.Close()
	}
	if n.dht != nil {
		err = errors.Join(err, n.dht.Close())
	}
	err = errors.Join(err, n.host.Close())
	n.tasks.wait()
	return err
}

// Host returns the libp2p host.
func (n *Network) Host() host.Host { return n.host }

func (n *Network) allowance(p peer.ID) *allowance {
	a, ok := n.allowances.Get(p)
	if !ok {
		a = newAllowance()
		n.allowances.Add(p, a)
	}
	return a
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}

// tasks counts the goroutines that may touch the store, libp2p's callbacks
// among them, so that Close can outwait them.
type tasks struct {
	ctx    context.Context
	cancel context.CancelFunc
	mu     sync.Mutex
	wg     sync.WaitGroup
}

// enter reports whether work may begin. If so, leave must follow.
func (t *tasks) enter() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return false
	}
	t.wg.Add(1)
	return true
}

func (t *tasks) leave() { t.wg.Done() }

func (t *tasks) start(fn func(context.Context)) {
	if t.enter() {
		go func() {
			defer t.leave()
			fn(t.ctx)
		}()
	}
}

// wait follows cancel. Passing through the lock orders it after every enter that succeeded.
func (t *tasks) wait() {
	t.enter()
	t.wg.Wait()
}

// nudge wakes the loop that reads ch, unless it is already due to wake.
func nudge(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
