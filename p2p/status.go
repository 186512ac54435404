package p2p

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// Presence is the state of a node's connections.
type Presence struct {
	PeerID       string   `json:"peer_id"`
	Addrs        []string `json:"addrs" doc:"Addresses for another node's --join, the widest first."`
	Peers        int      `json:"peers" doc:"Connected Surety nodes."`
	Reachability string   `json:"reachability" enum:"public,relayed,private,unknown" doc:"relayed: behind NAT, and reached through a peer."`
	Refused      int64    `json:"refused_connections" doc:"Turned away by --conns-per-ip or another limit."`
	Dropped      int64    `json:"dropped_gossip" doc:"Messages dropped by full queues or allowances. Sync brings them."`
	Ignored      int64    `json:"ignored_peers" doc:"Peers whose gossip is ignored for now, after forgeries."`
}

// Presence returns the state of the node's connections.
func (n *Network) Presence() Presence {
	p := Presence{PeerID: n.host.ID().String(), Addrs: n.Addrs(), Dropped: n.gossip.drops.count.Load(), Ignored: n.gossip.ignored.Load()}
	n.mu.Lock()
	defer n.mu.Unlock()
	p.Peers, p.Refused, p.Reachability = len(n.peers), n.refusals, strings.ToLower(n.reachability.String())
	if slices.ContainsFunc(p.Addrs, func(addr string) bool { return strings.Contains(addr, "/p2p-circuit") }) {
		p.Reachability = "relayed"
	}
	return p
}

// Addrs returns the multiaddrs at which another node can join this one.
func (n *Network) Addrs() []string {
	addrs := n.host.Addrs()
	slices.SortFunc(addrs, func(a, b ma.Multiaddr) int { return cmp.Or(narrowness(a)-narrowness(b), a.Compare(b)) })
	texts := make([]string, len(addrs))
	for i, addr := range addrs {
		texts[i] = addr.String() + "/p2p/" + n.host.ID().String()
	}
	return texts
}

func narrowness(addr ma.Multiaddr) int {
	switch {
	case manet.IsPublicAddr(addr):
		return 0
	case manet.IsIPLoopback(addr):
		return 2
	}
	return 1
}

func (n *Network) compareClocks(p peer.ID, theirs int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if l, ok := n.peers[p]; ok && theirs != 0 {
		l.lead = new(time.Since(time.Unix(theirs, 0)).Truncate(time.Second))
	}
}

// ClockLead returns how far this node's clock was ahead of its peers' when they
// last spoke, at the median, and of how many that is.
func (n *Network) ClockLead() (time.Duration, int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	var leads []time.Duration
	for _, l := range n.peers {
		if l.lead != nil {
			leads = append(leads, *l.lead)
		}
	}
	if slices.Sort(leads); len(leads) == 0 {
		return 0, 0
	}
	return leads[len(leads)/2], len(leads)
}
