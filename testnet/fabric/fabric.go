// Package fabric is a simulated internet for libp2p's QUIC: real hosts exchange
// real packets, which it delays, loses, splits apart and passes through NAT. It
// opens no socket, so nothing that a host dials leaves the process.
package fabric

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/marcopolo/simnet"
)

// Fabric connects hosts. It is safe for concurrent use.
type Fabric struct {
	latency time.Duration

	mu    sync.Mutex
	rand  *rand.Rand
	loss  float64
	hosts map[netip.Addr]*Host // by public address
}

// New returns a fabric on which each packet takes latency.
func New(seed uint64, latency time.Duration) *Fabric {
	return &Fabric{latency: latency, rand: rand.New(rand.NewPCG(seed, 0)), hosts: map[netip.Addr]*Host{}}
}

// due returns when a packet that is sent now arrives: after the latency, rounded up to
// a fifth of it. The virtual clock looks over every timer at each instant that it stops at.
func (f *Fabric) due(now time.Time) time.Time {
	step := max(f.latency/5, 1)
	return now.Add(f.latency + step - 1).Truncate(step)
}

// SetLoss makes the fabric lose this share of all packets.
func (f *Fabric) SetLoss(share float64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.loss = share
}

// Split cuts some hosts off from the rest. With none, it heals the split.
func (f *Fabric) Split(island ...*Host) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, h := range f.hosts {
		h.apart = false
	}
	for _, h := range island {
		h.apart = true
	}
}

// route returns the socket at which a packet arrives, or nil, and gives the
// packet the sender's public address.
func (f *Fabric) route(from *socket, p *simnet.Packet) *socket {
	to := p.To.(*net.UDPAddr).AddrPort()
	to = netip.AddrPortFrom(to.Addr().Unmap(), to.Port())

	f.mu.Lock()
	defer f.mu.Unlock()
	source := from.host.outward(from, to)
	p.From = net.UDPAddrFromAddrPort(source)
	target := f.hosts[to.Addr()]
	if target == nil || target.apart != from.host.apart || f.rand.Float64() < f.loss {
		return nil
	}
	return target.inward(to.Port(), source)
}
