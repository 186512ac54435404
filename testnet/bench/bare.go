package bench

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/surety-network/surety/testnet"
)

const (
	bareMessage = 600 // bytes, about those of one revocation with its head
	bareQueue   = 1 << 16
)

// bare is GossipSub with nothing on top, and queues so long that it loses nothing.
type bare struct {
	*testnet.Play
	topics []*pubsub.Topic
	subs   []*pubsub.Subscription
}

// mirror returns one bare host for each node, linked as the nodes are and over the same transports.
func mirror(p *testnet.Play, nodes []*testnet.Node) *bare {
	ctx, stop := context.WithCancel(p.Ctx)
	p.Cleanup(func() error { stop(); return nil })
	b, twins := &bare{Play: p}, map[peer.ID]host.Host{}
	for _, n := range nodes {
		h := testnet.Must(libp2p.New(libp2p.DisableMetrics(), libp2p.ResourceManager(&network.NullResourceManager{}),
			libp2p.ListenAddrStrings("/ip4/127.0.0.1/tcp/0", "/ip4/127.0.0.1/udp/0/quic-v1")))
		p.Cleanup(h.Close)
		router := testnet.Must(pubsub.NewGossipSub(ctx, h, pubsub.WithPeerOutboundQueueSize(bareQueue), pubsub.WithValidateQueueSize(bareQueue)))
		topic := testnet.Must(router.Join("bare"))
		b.topics, b.subs = append(b.topics, topic), append(b.subs, testnet.Must(topic.Subscribe(pubsub.WithBufferSize(bareQueue))))
		twins[n.Local.Network.Host().ID()] = h
	}
	for _, n := range nodes {
		for _, conn := range n.Local.Network.Host().Network().Conns() {
			from, to := twins[conn.LocalPeer()], twins[conn.RemotePeer()]
			addrs := slices.DeleteFunc(to.Addrs(), func(addr ma.Multiaddr) bool { return addr[1].Code() != conn.RemoteMultiaddr()[1].Code() })
			testnet.Check(from.Connect(ctx, peer.AddrInfo{ID: to.ID(), Addrs: addrs}))
		}
	}
	p.Wait(3 * time.Second) // meshes form over a few heartbeats, and nothing says when
	return b
}

// deliver publishes messages at one host, and returns how long it took for every host to have them all.
func (b *bare) deliver(from, count int) time.Duration {
	ctx, cancel := context.WithTimeout(b.Ctx, patience)
	defer cancel()
	began := time.Now()
	for range count {
		message := make([]byte, bareMessage)
		rand.Read(message)
		testnet.Check(b.topics[from].Publish(ctx, message))
	}
	for _, sub := range b.subs {
		for range count {
			testnet.Must(sub.Next(ctx))
		}
	}
	return time.Since(began)
}
