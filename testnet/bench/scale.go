package bench

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/testnet"
)

func scale(p *testnet.Play) {
	const link = 50 * time.Millisecond
	// Most of the heap is Badger's buffers, and by default garbage may grow as large again.
	defer debug.SetGCPercent(debug.SetGCPercent(30))
	c, began := p.Simulated(link), time.Now()
	for _, size := range []int{50, 500} {
		grow(p, c, size)

		p.Say("All hold every feed at %s of simulated time.", time.Since(began).Round(time.Second))
		var samples []time.Duration
		for _, agent := range register(p, c.Nodes, p.SeedsOr(10)) {
			samples = append(samples, revocation(p, c.Nodes, agent))
		}
		before := traffic(c)
		p.Wait(issuer.DefaultHeartbeat)
		perSecond := float64(traffic(c)-before) / float64(size) / issuer.DefaultHeartbeat.Seconds()
		p.Claim(fmt.Sprintf("%d nodes with 50 ms links enforce a revocation within 1 s", size), slices.Max(samples) <= time.Second,
			"p50 %s, slowest of %d %s; idle, each sends and receives %.1f kB/s in all",
			quantile(samples, 0.5), len(samples), slices.Max(samples), perSecond/1000)
	}
}

func traffic(c *testnet.Cluster) (bytes int64) {
	for _, n := range c.Nodes {
		bytes += n.Host.Traffic()
	}
	return bytes
}
