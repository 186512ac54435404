// Package bench measures the network and the node, each beside its floor, in the same run.
package bench

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

const (
	patience = 10 * time.Minute // bounds each wait
	wave     = 5                // nodes that start together
)

var errTimeout = errors.New("a message never reached some node")

// All returns every benchmark.
func All() []testnet.Scenario {
	return []testnet.Scenario{
		{Name: "spread", Summary: "One revocation to 100 nodes, beside bare GossipSub", Script: spread},
		{Name: "burst", Summary: "5,000 revocations to 10 nodes, beside bare GossipSub", Script: burst},
		{Name: "catch-up", Summary: "A new node pulls 100,000 revocations, then 1,000,000", Script: catchUp},
		{Name: "scale", Summary: "50 and 500 nodes on a simulated network: delay and idle traffic", Script: scale, Simulated: true},
		{Name: "large", Summary: "Routes and commands on a small store, and with 100,000 agents and 1,000,000 journal entries", Script: large},
	}
}

// grow adds nodes that each join an earlier one at random, and waits until all hold every feed.
func grow(p *testnet.Play, c *testnet.Cluster, size int) {
	for len(c.Nodes) < size {
		n := c.Plan()
		if len(c.Nodes) > 1 {
			testnet.Join(c.Nodes[p.Rand.IntN(len(c.Nodes)-1)])(n)
		}
		testnet.Check(n.Start(p.Ctx))
		if len(c.Nodes)%wave == 0 {
			p.Until("a new node has a peer", patience, func() bool { return n.Local.Network.Presence().Peers > 0 })
		}
	}
	p.Say("%d nodes are up.", size)
	p.Until("all nodes hold every feed", patience, func() bool {
		return !slices.ContainsFunc(c.Nodes, func(n *testnet.Node) bool { return n.Local.Feeds.Usage().Feeds < size })
	})
}

// everywhere runs act, and returns how long it then took for a condition to hold
// at every node. It wakes only when a node's feeds change.
func everywhere(p *testnet.Play, nodes []*testnet.Node, act func() error, holds func(*testnet.Node) bool) time.Duration {
	acted, timeout := make(chan error, 1), time.After(patience)
	began := time.Now()
	go func() { acted <- act() }()
	for _, n := range nodes {
		for changed := n.Local.Feeds.Changed(); !holds(n); changed = n.Local.Feeds.Changed() {
			select {
			case <-changed:
			case <-timeout:
				testnet.Check(errTimeout)
			case <-p.Ctx.Done():
				testnet.Check(p.Ctx.Err())
			}
		}
	}
	took := time.Since(began)
	testnet.Check(<-acted)
	return took
}

// settle waits until every node has all of an issuer's feed on its disk.
func settle(p *testnet.Play, nodes []*testnet.Node, issuer *testnet.Node) {
	everywhere(p, nodes, func() error { return nil }, func(n *testnet.Node) bool { return held(n, issuer.ID) >= held(issuer, issuer.ID) })
}

func held(n *testnet.Node, issuer did.SCID) uint64 { return n.Local.Feeds.Mark(issuer).Size }

// revocation returns how long it takes from the request at an agent's home until every node refuses the agent.
func revocation(p *testnet.Play, nodes []*testnet.Node, agent *testnet.Agent) time.Duration {
	took := everywhere(p, nodes, func() error {
		_, err := agent.Home.SetStatus(p.Ctx, agent.ID, "revoked")
		return err
	}, func(n *testnet.Node) bool {
		_, standing, err := n.Local.Verifier.Standing(agent.ID)
		testnet.Check(err)
		return standing.Status == trust.Revoked
	})
	settle(p, nodes, agent.Home)
	return took
}

// register adds agents at random nodes, and waits until all know them.
func register(p *testnet.Play, nodes []*testnet.Node, count int) (agents []*testnet.Agent) {
	for range count {
		home := nodes[p.Rand.IntN(len(nodes))]
		agents = append(agents, testnet.Must(home.Register(p.Ctx, fmt.Sprintf("agent-%x", p.Rand.Uint64()), "")))
		settle(p, nodes, home)
	}
	return agents
}

// quantile returns the sample below which this share lies, by nearest rank.
func quantile(samples []time.Duration, share float64) time.Duration {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[int(math.Ceil(share*float64(len(sorted))))-1].Round(100 * time.Microsecond)
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }
