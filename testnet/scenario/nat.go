package scenario

import (
	"slices"

	libp2p "github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/fabric"
	"github.com/surety-network/surety/trust"
)

func nat(p *testnet.Play) {
	net, public := simulate(p, 6)
	behind := func(kind fabric.NAT) *testnet.Node {
		return testnet.Must(net.Add(p.Ctx, testnet.Behind(kind), testnet.Join(public[p.Rand.IntN(len(public))])))
	}
	p.Say("Two nodes join from behind ordinary NATs, and two from behind NATs in which no hole can be punched.")
	hidden := []*testnet.Node{behind(fabric.Cone), behind(fabric.Cone), behind(fabric.Symmetric), behind(fabric.Symmetric)}

	var relayed int
	took, held := p.Await(2*patience, func() bool {
		relayed = 0
		for _, n := range hidden {
			if testnet.Must(n.Health(p.Ctx)).Reachability == "relayed" {
				relayed++
			}
		}
		return relayed == len(hidden)
	})
	p.Claim("each learns that it is behind NAT, and finds a relay", held, "%d of %d say relayed, after %s", relayed, len(hidden), took)

	// reach has one node dial another at the addresses on its card.
	reach := func(from, to *testnet.Node) bool {
		listing, err := client.Get[directory.Listing](p.Ctx, from.Admin, "/v1/orchestrators/"+string(to.ID))
		return err == nil && from.Local.Network.Reach(p.Ctx, to.ID, listing.Claimed.Addrs) == nil
	}
	direct := func(from, to *testnet.Node) bool {
		conns := from.Local.Network.Host().Network().ConnsToPeer(testnet.Must(peer.AddrInfoFromString(to.Addr)).ID)
		return slices.ContainsFunc(conns, func(c libp2p.Conn) bool { return !c.Stat().Limited })
	}
	took, held = p.Await(patience, func() bool { return reach(hidden[0], hidden[1]) && direct(hidden[0], hidden[1]) })
	p.Claim("two nodes behind ordinary NATs punch a hole", held, "a direct connection after %s", took)
	took, held = p.Await(patience, func() bool { return reach(hidden[2], hidden[3]) })
	p.Claim("where punching fails, nodes reach each other through a relay", held && !direct(hidden[2], hidden[3]), "after %s", took)

	agents := net.agents(1, append(hidden, public[0])...)
	verdict := testnet.Must(hidden[2].Verify(p.Ctx, agents[3].ID, testnet.Trusting(hidden[3])))
	p.Claim("a passport is fetched from behind NAT", verdict.Accepted, "%d credentials", len(verdict.Attestations))
	for _, agent := range agents {
		net.revoke(agent.Home, agent)
	}
	net.agree("revocations pass in both directions", net.Nodes, trust.Revoked, agents...)
}
