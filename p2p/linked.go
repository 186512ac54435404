package p2p

import "github.com/surety-network/surety/trust/did"

// Linked returns the peer ids of the connected peers, by the node that each claims to be.
func (n *Network) Linked() map[did.SCID][]string {
	n.mu.Lock()
	defer n.mu.Unlock()
	linked := map[did.SCID][]string{}
	for p, l := range n.peers {
		linked[l.node] = append(linked[l.node], p.String())
	}
	return linked
}
