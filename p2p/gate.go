package p2p

import (
	"net/netip"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/control"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// gate decides whom the host may talk to. Peers give out any address that they
// like, and dialling private ones looks like a scan, so only those in a subnet
// where the operator has listened or joined are dialled.
type gate struct {
	allow       map[peer.ID]bool // nil for an open network
	chosen      map[peer.ID]bool // named by --join: any of their addresses may be dialled
	dialPrivate bool
	banned      *lru.Cache[peer.ID, time.Time]

	mu      sync.RWMutex
	closed  bool
	subnets []netip.Prefix
}

func newGate(cfg settings, subnets []netip.Prefix, closed bool) *gate {
	g := &gate{
		allow: cfg.allow, chosen: map[peer.ID]bool{}, dialPrivate: cfg.DialPrivate,
		banned: newCache[peer.ID, time.Time](4096), closed: closed, subnets: slices.Clone(subnets),
	}
	for _, addr := range cfg.listen {
		g.permit(addr)
	}
	for _, p := range cfg.join {
		for _, addr := range p.Addrs {
			// A name may resolve to a private address, which is known only at the dial.
			if _, literal := addrIP(addr); !literal {
				g.chosen[p.ID] = true
			}
			g.permit(addr)
		}
	}
	if len(cfg.listen) == 0 && len(cfg.join) == 0 && !cfg.MDNS {
		g.permit(ma.StringCast("/ip4/127.0.0.1")) // where it listens
	}
	return g
}

func addrIP(addr ma.Multiaddr) (netip.Addr, bool) {
	ip, _ := manet.ToIP(addr)
	parsed, ok := netip.AddrFromSlice(ip)
	return parsed.Unmap(), ok
}

// permit opens the subnet of a private address for dialling.
func (g *gate) permit(addr ma.Multiaddr) {
	ip, ok := addrIP(addr)
	if !ok || ip.IsUnspecified() || manet.IsPublicAddr(addr) {
		return
	}
	subnet := netip.PrefixFrom(ip, ip.BitLen()/2).Masked()
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Contains(g.subnets, subnet) {
		g.subnets = append(g.subnets, subnet)
	}
}

func (g *gate) permitted() []netip.Prefix {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return slices.Clone(g.subnets)
}

func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
}

func (g *gate) admits(p peer.ID) bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	until, _ := g.banned.Peek(p)
	return !g.closed && (g.allow == nil || g.allow[p]) && time.Now().After(until)
}

func (g *gate) InterceptPeerDial(p peer.ID) bool { return g.admits(p) }

// InterceptAddrDial sees addresses after names are resolved.
func (g *gate) InterceptAddrDial(p peer.ID, addr ma.Multiaddr) bool {
	ip, literal := addrIP(addr)
	if g.dialPrivate || g.chosen[p] || literal && manet.IsPublicAddr(addr) {
		return true
	}
	if !literal { // a relay known only by its ID, which is dialled through this gate in turn
		return len(addr) > 0 && addr[0].Code() == ma.P_P2P
	}
	return slices.ContainsFunc(g.permitted(), func(subnet netip.Prefix) bool { return subnet.Contains(ip) })
}

func (g *gate) InterceptAccept(network.ConnMultiaddrs) bool { return true }

func (g *gate) InterceptSecured(_ network.Direction, p peer.ID, _ network.ConnMultiaddrs) bool {
	return g.admits(p)
}

func (g *gate) InterceptUpgraded(c network.Conn) (bool, control.DisconnectReason) {
	if g.chosen[c.RemotePeer()] && c.Stat().Direction == network.DirOutbound {
		g.permit(c.RemoteMultiaddr())
	}
	return true, 0
}
