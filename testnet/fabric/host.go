package fabric

import (
	"fmt"
	"io"
	"net"
	"net/netip"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/transport"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/quic-go/quic-go"
)

const (
	listenPort     = 4001
	firstEphemeral = 20000
)

// NAT is what stands between a host and the fabric.
type NAT int

// Both kinds of NAT admit only answers to what the host has sent.
const (
	NoNAT     NAT = iota
	Cone          // keeps a socket's port, so a hole can be punched
	Symmetric     // takes a new port for each destination, so none can
)

// Host is one machine. Fabric.mu guards it.
type Host struct {
	fabric        *Fabric
	nat           NAT
	local, public netip.Addr
	apart         bool

	lastPort uint16
	sockets  map[uint16]*socket
	mapped   map[flow]uint16  // the public port for a local port and a remote address
	holes    map[flow]*socket // by public port and remote address
	closed   int64            // bytes that passed through sockets now closed
}

type flow struct {
	port   uint16
	remote netip.AddrPort
}

// Add returns a new host. Each has a public subnet of its own, as libp2p
// believes an observed address only from several.
func (f *Fabric) Add(nat NAT) *Host {
	f.mu.Lock()
	defer f.mu.Unlock()
	n := len(f.hosts)
	h := &Host{
		fabric: f, nat: nat, public: netip.AddrFrom4([4]byte{byte(11 + n>>8), byte(n), 0, 1}), lastPort: firstEphemeral,
		sockets: map[uint16]*socket{}, mapped: map[flow]uint16{}, holes: map[flow]*socket{},
	}
	if h.local = h.public; nat != NoNAT {
		h.local = netip.AddrFrom4([4]byte{10, byte(n), 0, 2})
	}
	f.hosts[h.public] = h
	return h
}

// Listen returns the multiaddr on which the host should listen.
func (h *Host) Listen() string { return fmt.Sprintf("/ip4/%s/udp/%d/quic-v1", h.local, listenPort) }

// Traffic returns the bytes that the host has sent and received.
func (h *Host) Traffic() int64 {
	h.fabric.mu.Lock()
	defer h.fabric.mu.Unlock()
	total := h.closed
	for _, s := range h.sockets {
		total += s.traffic()
	}
	return total
}

// Transport gives a libp2p host QUIC over the fabric, and no other transport.
// It makes its own connection manager because AutoNAT builds further hosts from
// the same constructor, and libp2p would give those real sockets.
func (h *Host) Transport() libp2p.Option {
	return libp2p.Transport(func(key crypto.PrivKey, gater connmgr.ConnectionGater, limits network.ResourceManager) (transport.Transport, error) {
		conns, err := quicreuse.NewConnManager(quic.StatelessResetKey{h.public.As4()[1]}, quic.TokenGeneratorKey{},
			quicreuse.OverrideListenUDP(h.listen),
			quicreuse.OverrideSourceIPSelector(func() (quicreuse.SourceIPSelector, error) { return h, nil }))
		if err != nil {
			return nil, err
		}
		t, err := libp2pquic.NewTransport(key, conns, nil, gater, limits)
		return closing{t, conns}, err
	})
}

// closing is a transport whose sockets close with it.
type closing struct {
	transport.Transport
	io.Closer
}

// PreferredSourceIPForDestination implements quicreuse.SourceIPSelector.
func (h *Host) PreferredSourceIPForDestination(*net.UDPAddr) (net.IP, error) {
	return h.local.AsSlice(), nil
}

func (h *Host) freshPort() uint16 {
	h.lastPort = max(h.lastPort+1, firstEphemeral)
	return h.lastPort
}

// outward returns the public address from which a socket reaches remote.
func (h *Host) outward(s *socket, remote netip.AddrPort) netip.AddrPort {
	port := s.port
	if h.nat == Symmetric {
		if h.mapped[flow{s.port, remote}] == 0 {
			h.mapped[flow{s.port, remote}] = h.freshPort()
		}
		port = h.mapped[flow{s.port, remote}]
	}
	if h.nat != NoNAT {
		h.holes[flow{port, remote}] = s
	}
	return netip.AddrPortFrom(h.public, port)
}

// inward returns the socket that remote reaches at a public port, or nil.
func (h *Host) inward(port uint16, remote netip.AddrPort) *socket {
	if h.nat != NoNAT {
		return h.holes[flow{port, remote}]
	}
	return h.sockets[port]
}
