package bench

import (
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
)

// lull lets the copies of one message die down before the next is timed.
const lull = 40 * time.Millisecond

func spread(p *testnet.Play) {
	const size = 100
	c := p.Loopback()
	grow(p, c, size)
	agents := register(p, c.Nodes, p.SeedsOr(200))
	floor := mirror(p, c.Nodes)

	var ours, bare []time.Duration
	for _, agent := range agents {
		ours = append(ours, revocation(p, c.Nodes, agent))
		p.Wait(lull)
		bare = append(bare, floor.deliver(slices.Index(c.Nodes, agent.Home), 1))
		p.Wait(lull)
	}
	tail := ratio(quantile(ours, 0.99), quantile(bare, 0.99))
	p.Claim("100 nodes enforce a revocation within 3x bare delivery, at p99", tail <= 3,
		"%.2fx: p50 %s and p99 %s, bare p50 %s and p99 %s, of %d each",
		tail, quantile(ours, 0.5), quantile(ours, 0.99), quantile(bare, 0.5), quantile(bare, 0.99), len(ours))
}

// madeUp returns the revocation of a credential that need not exist.
func madeUp(i int) feed.Entry {
	return feed.Entry{Kind: feed.KindRevoke, Subject: string(canon.Sum(fmt.Append(nil, i))), Reason: "benchmark"}
}

// missing counts the first made-up revocations of an issuer that a node does not enforce.
func missing(n, issuer *testnet.Node, count int) (lost int) {
	for i := range count {
		if testnet.Must(n.Local.Feeds.Facts(issuer.ID, canon.CID(madeUp(i).Subject))).Revoked == nil {
			lost++
		}
	}
	return lost
}

func burst(p *testnet.Play) {
	const size, count, callers = 10, 5000, 64
	c := p.Loopback()
	grow(p, c, size)
	bare := mirror(p, c.Nodes).deliver(0, count)

	issuer := c.Nodes[0]
	want := held(issuer, issuer.ID) + count
	ours := everywhere(p, c.Nodes, func() error {
		var writers errgroup.Group
		writers.SetLimit(callers)
		for i := range count {
			writers.Go(func() error { return issuer.Local.Issuer.Append(p.Ctx, madeUp(i)) })
		}
		return writers.Wait()
	}, func(n *testnet.Node) bool { return held(n, issuer.ID) >= want })

	lost := 0
	for _, n := range c.Nodes {
		lost += missing(n, issuer, count)
	}
	p.Claim("a burst of 5,000 revocations loses none", lost == 0, "%d of %d lost", lost, size*count)
	p.Claim("it is on every disk in half the time of bare GossipSub", ratio(ours, bare) <= 0.5,
		"%.2fx: %s, bare %s", ratio(ours, bare), ours.Round(time.Millisecond), bare.Round(time.Millisecond))
}
