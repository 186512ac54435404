package p2p

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/host/autorelay"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/p2p/net/connmgr"
	quic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-libp2p/p2p/transport/websocket"
	xrate "github.com/libp2p/go-libp2p/x/rate"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/surety-network/surety/trust/proof"
)

func (n *Network) newHost(secret proof.SecretKey) (host.Host, error) {
	key, err := crypto.UnmarshalEd25519PrivateKey(secret.Ed25519())
	if err != nil {
		return nil, err
	}
	conns, err := connmgr.NewConnManager(lowPeers, highPeers)
	if err != nil {
		return nil, err
	}
	resources, err := n.newResourceManager()
	if err != nil {
		return nil, err
	}
	transports := n.cfg.Transports
	if transports == nil {
		transports = libp2p.ChainOptions(
			libp2p.Transport(quic.NewTransport),
			// With port reuse, a second node would bind the same port unnoticed. Holes are punched over QUIC.
			libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport()),
			libp2p.Transport(websocket.New, websocket.WithTLSConfig(n.cfg.TLS)),
		)
	}
	options := []libp2p.Option{
		libp2p.Identity(key), libp2p.UserAgent("surety"), libp2p.DisableMetrics(), libp2p.NoListenAddrs, transports,
		libp2p.ConnectionManager(conns), libp2p.ResourceManager(resources), libp2p.ConnectionGater(n.gate),
		libp2p.EnableRelay(), libp2p.EnableRelayService(), libp2p.EnableHolePunching(),
		libp2p.EnableNATService(), libp2p.EnableAutoNATv2(),
		libp2p.EnableAutoRelayWithPeerSource(n.relayCandidates, autorelay.WithBootDelay(0), autorelay.WithMinCandidates(1),
			autorelay.WithMinInterval(min(n.cfg.SyncInterval, DefaultSyncInterval)), autorelay.WithBackoff(time.Minute)),
	}
	if len(n.cfg.announce) > 0 {
		options = append(options, libp2p.AddrsFactory(func([]ma.Multiaddr) []ma.Multiaddr { return slices.Clone(n.cfg.announce) }))
	}
	return libp2p.New(options...)
}

// newResourceManager fixes libp2p's limits, which otherwise grow with the
// machine, and lifts its eight connections an address to the operator's number.
func (n *Network) newResourceManager() (network.ResourceManager, error) {
	limits := rcmgr.DefaultLimits
	libp2p.SetDefaultServiceLimits(&limits)
	perIP := n.cfg.ConnsPerIP
	pace := xrate.Limit{RPS: float64(perIP) / 16, Burst: 2 * perIP}
	manager, err := rcmgr.NewResourceManager(rcmgr.NewFixedLimiter(limits.Scale(1<<30, 1024)),
		rcmgr.WithMetricsDisabled(),
		rcmgr.WithLimitPerSubnet(
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 32, ConnCount: perIP}},
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: 56, ConnCount: perIP}}),
		rcmgr.WithConnRateLimiters(&xrate.Limiter{
			NetworkPrefixLimits: []xrate.PrefixLimit{{Prefix: netip.MustParsePrefix("127.0.0.0/8")}, {Prefix: netip.MustParsePrefix("::1/128")}},
			SubnetRateLimiter: xrate.SubnetLimiter{
				IPv4SubnetLimits: []xrate.SubnetLimit{{PrefixLength: 32, Limit: pace}},
				IPv6SubnetLimits: []xrate.SubnetLimit{{PrefixLength: 56, Limit: pace}},
				GracePeriod:      time.Minute,
			},
		}))
	return refusalCounter{ResourceManager: manager, n: n}, err
}

// refusalCounter shows the operator the connections that limits turn away.
type refusalCounter struct {
	network.ResourceManager
	n *Network
}

func (r refusalCounter) OpenConnection(dir network.Direction, fd bool, from ma.Multiaddr) (network.ConnManagementScope, error) {
	scope, err := r.ResourceManager.OpenConnection(dir, fd, from)
	if err != nil && dir == network.DirInbound {
		r.n.mu.Lock()
		r.n.refusals++
		count := r.n.refusals
		r.n.mu.Unlock()
		if count&(count-1) == 0 { // ever more rarely
			r.n.log.Warn("refused a connection; if many nodes share its address, raise --conns-per-ip", "from", from, "refused", count, "cause", err)
		}
	}
	return scope, err
}

// relayCandidates offers the peers that a node behind NAT may ask to relay for it.
func (n *Network) relayCandidates(_ context.Context, limit int) <-chan peer.AddrInfo {
	found := make(chan peer.AddrInfo, limit)
	defer close(found)
	for _, p := range n.sample(limit) {
		found <- n.host.Peerstore().PeerInfo(p)
	}
	return found
}

// listen binds the operator's addresses, or else the ports of the last run, so
// that a join address outlasts a restart.
func (n *Network) listen() error {
	if n.cfg.Offline {
		return nil
	}
	for _, addr := range n.cfg.listen {
		if err := n.host.Network().Listen(addr); err != nil {
			return fmt.Errorf("--listen %s: %w", addr, err)
		}
	}
	if len(n.cfg.listen) > 0 {
		return nil
	}
	ip := "127.0.0.1"
	outward := func(addr ma.Multiaddr) bool { return !manet.IsIPLoopback(addr) }
	if n.cfg.MDNS || slices.ContainsFunc(n.cfg.join, func(p peer.AddrInfo) bool { return slices.ContainsFunc(p.Addrs, outward) }) {
		ip = "0.0.0.0"
	}
	tcpPort, err := n.listenOn("/ip4/"+ip+"/tcp/%s", ma.P_TCP, n.memory.TCPPort)
	if err != nil {
		return err
	}
	udpPort, err := n.listenOn("/ip4/"+ip+"/udp/%s/quic-v1", ma.P_UDP, n.memory.UDPPort)
	if err != nil {
		return err
	}
	return n.remember(func(m *memory) { m.TCPPort, m.UDPPort = tcpPort, udpPort })
}

// listenOn binds the port if it is free and otherwise any, and returns the one bound.
func (n *Network) listenOn(format string, protocol int, port string) (string, error) {
	bind := func(port string) error { return n.host.Network().Listen(ma.StringCast(fmt.Sprintf(format, port))) }
	if port == "" || bind(port) != nil {
		if err := bind("0"); err != nil {
			return "", err
		}
	}
	for _, addr := range n.host.Network().ListenAddresses() {
		if bound, err := addr.ValueForProtocol(protocol); err == nil {
			port = bound
		}
	}
	return port, nil
}
