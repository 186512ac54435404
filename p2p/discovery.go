package p2p

import (
	"context"
	"sync"
	"time"

	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/discovery"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/discovery/mdns"
	"github.com/libp2p/go-libp2p/p2p/discovery/routing"

	"github.com/surety-network/surety/trust/did"
)

const (
	bucketSize = 10
	maxFound   = 32
	lookupTime = 15 * time.Second
)

// newDHT joins a Kademlia of Surety nodes alone. A node serves it unless it has
// learnt that it is unreachable: libp2p's default serves only once proven
// public, which leaves a LAN with no servers.
func newDHT(h host.Host) (*dht.IpfsDHT, error) {
	return dht.New(h, dht.ProtocolPrefix("/surety"), dht.Mode(dht.ModeAutoServer),
		dht.BucketSize(bucketSize), dht.DisableValues(), dht.DisableAutoRefresh())
}

// explore looks up the node's own ID, which connects it to its neighbours.
func (n *Network) explore(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	if _, err := n.dht.GetClosestPeers(ctx, string(n.host.ID())); err != nil {
		n.log.Debug("found no more peers", "cause", err)
	}
}

// Advertise lets others find this node by a topic, for about a day.
func (n *Network) Advertise(ctx context.Context, topic string) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	_, err := routing.NewRoutingDiscovery(n.dht).Advertise(ctx, topic)
	return err
}

// Search finds the nodes that advertise a topic and takes their feeds, and so
// their cards, whether or not gossip has brought them.
func (n *Network) Search(ctx context.Context, topic string) ([]did.SCID, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	found, err := routing.NewRoutingDiscovery(n.dht).FindPeers(ctx, topic, discovery.Limit(maxFound))
	if err != nil {
		return nil, err
	}
	var (
		wg    sync.WaitGroup
		mu    sync.Mutex
		nodes []did.SCID
	)
	for p := range found {
		wg.Go(func() {
			node, err := n.greet(ctx, p)
			if err == nil {
				err = n.pull(ctx, p.ID, node)
			}
			if n.report(p.ID, err); err == nil {
				mu.Lock()
				defer mu.Unlock()
				nodes = append(nodes, node)
			}
		})
	}
	wg.Wait()
	return nodes, nil
}

// mdnsLoop finds nodes on the local link. The operator has asked for them, so
// their subnets may be dialled.
func (n *Network) mdnsLoop(ctx context.Context) {
	service := mdns.NewMdnsService(n.host, "_surety._udp", neighbours{n})
	if err := service.Start(); err != nil {
		n.log.Error("mDNS did not start", "cause", err)
		return
	}
	defer service.Close()
	<-ctx.Done()
}

type neighbours struct{ n *Network }

func (l neighbours) HandlePeerFound(p peer.AddrInfo) {
	for _, addr := range p.Addrs {
		l.n.gate.permit(addr)
	}
	l.n.tasks.start(func(ctx context.Context) { l.n.report(p.ID, l.n.dial(ctx, p)) })
}
