package scenario

import (
	"slices"
	"time"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/feed"
)

func partition(p *testnet.Play) {
	net, nodes := simulate(p, 8)
	nodes = net.shuffled(nodes)
	cut := 2 + p.Rand.IntN(len(nodes)-3)
	west, east := nodes[:cut], nodes[cut:]
	doomedWest, doomedEast := net.agents(1, west...), net.agents(1, east...)
	spared := net.agents(1, west[0], east[0])
	stranded := net.agents(1, west[0])[0]

	p.Say("The network splits into %d and %d nodes. Each node revokes an agent.", len(west), len(east))
	net.Split(west...)
	for _, agent := range slices.Concat(doomedWest, doomedEast) {
		net.revoke(agent.Home, agent)
	}
	net.agree("one side enforces its own revocations", west, trust.Revoked, doomedWest...)
	net.agree("the other side enforces its own", east, trust.Revoked, doomedEast...)

	p.Say("An owner who can reach only the far side ends its agent there.")
	testnet.Must(east[0].Order(p.Ctx, testnet.Must(stranded.Sign(feed.End))))
	net.agree("an owner's order works across from the agent's home", east, trust.Revoked, stranded)

	p.Wait(trust.DefaultMaxAge + time.Second)
	net.agree("past the policy's age, what cannot be known is stale and not good", east, trust.Stale, append(doomedWest, spared[0])...)
	net.agree("idle nodes on the same side stay fresh", west, trust.Good, spared[0])

	p.Say("The split heals.")
	net.Split()
	net.agree("no revocation is lost", nodes, trust.Revoked, slices.Concat(doomedWest, doomedEast, []*testnet.Agent{stranded})...)
	net.agree("the other agents are good again", nodes, trust.Good, spared...)
}

func churn(p *testnet.Play) {
	const size, rounds, round = 9, 12, 20 * time.Second
	net, nodes := simulate(p, size)
	live := net.agents(4, nodes...)
	net.Fabric.SetLoss(0.2)

	p.Say("A fifth of all packets are lost. Every %s a new third of the nodes is down, and others revoke agents.", round)
	var revoked []*testnet.Agent
	for range rounds {
		for i, n := range net.shuffled(nodes) {
			if i < size/3 {
				testnet.Check(n.Stop())
			} else {
				testnet.Check(n.Start(p.Ctx))
			}
		}
		for _, n := range net.shuffled(net.Up())[:2] {
			if i := slices.IndexFunc(live, func(a *testnet.Agent) bool { return a.Home == n }); i >= 0 {
				net.revoke(n, live[i])
				revoked, live = append(revoked, live[i]), slices.Delete(live, i, i+1)
			}
		}
		p.Wait(round)
	}

	p.Say("All nodes return, and the loss goes on.")
	for _, n := range nodes {
		testnet.Check(n.Start(p.Ctx))
	}
	net.agree("no acknowledged revocation is lost", nodes, trust.Revoked, revoked...)
	net.agree("restarts fork no feed and harm no other agent", nodes, trust.Good, live...)
}
