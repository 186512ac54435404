package p2p

import (
	"net/netip"
	"reflect"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/surety-network/surety/store"
)

const (
	memories   = store.Table[memory]("p2p")
	savedAddrs = 8
)

// memory is what a node keeps of the network between runs.
type memory struct {
	Peers   []peer.AddrInfo `json:"peers,omitempty"` // most recently connected first
	Subnets []netip.Prefix  `json:"subnets,omitempty"`
	TCPPort string          `json:"tcp_port,omitzero"`
	UDPPort string          `json:"udp_port,omitzero"`
	Left    bool            `json:"left,omitzero"`
}

// recall loads the memory. A node that has left is back once told to listen or join.
func (n *Network) recall() (err error) {
	if n.memory, _, err = memories.Read(n.db, "memory"); err != nil {
		return err
	}
	if len(n.cfg.listen) > 0 || len(n.cfg.join) > 0 || n.cfg.MDNS {
		err = n.remember(func(m *memory) { m.Left = false })
	}
	n.gate = newGate(n.cfg, n.memory.Subnets, n.memory.Left || n.cfg.Offline)
	return err
}

// remember changes the memory, and writes it if that made a difference. Change
// replaces slices and never alters them.
func (n *Network) remember(change func(*memory)) error {
	n.mu.Lock()
	before := n.memory
	change(&n.memory)
	same := reflect.DeepEqual(before, n.memory)
	n.mu.Unlock()
	if same {
		return nil
	}
	return n.db.Update(func(tx *store.Tx) error { return memories.Put(tx, "memory", n.recalled()) })
}

func (n *Network) recalled() memory {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.memory
}

// savePeers puts the connected peers before those of earlier days.
func (n *Network) savePeers() error {
	var list []peer.AddrInfo
	for _, p := range slices.Sorted(slices.Values(n.sample(highPeers))) {
		addrs := slices.DeleteFunc(n.host.Peerstore().Addrs(p), func(addr ma.Multiaddr) bool {
			_, literal := addrIP(addr)
			return literal && !n.gate.InterceptAddrDial(p, addr)
		})
		slices.SortFunc(addrs, ma.Multiaddr.Compare)
		list = append(list, peer.AddrInfo{ID: p, Addrs: addrs[:min(len(addrs), savedAddrs)]})
	}
	subnets := n.gate.permitted()
	return n.remember(func(m *memory) {
		for _, old := range m.Peers {
			if !slices.ContainsFunc(list, func(p peer.AddrInfo) bool { return p.ID == old.ID }) {
				list = append(list, old)
			}
		}
		if !m.Left {
			m.Peers, m.Subnets = list[:min(len(list), savedPeers)], subnets
		}
	})
}

// Leave drops every peer and forgets them. The node stays away, across
// restarts, until it is told to listen or join.
func (n *Network) Leave() error {
	if err := n.remember(func(m *memory) { m.Peers, m.Subnets, m.Left = nil, nil, true }); err != nil {
		return err
	}
	n.gate.close()
	for _, p := range n.host.Network().Peers() {
		n.drop(p)
	}
	return nil
}

// Offline reports whether the node was told to neither listen nor dial.
func (n *Network) Offline() bool { return n.cfg.Offline }

// Left reports whether the node has left the network.
func (n *Network) Left() bool { return n.recalled().Left }

// Joined reports whether the node has peers to turn to, now or from an earlier run.
func (n *Network) Joined() bool { return len(n.cfg.join) > 0 || len(n.recalled().Peers) > 0 }
