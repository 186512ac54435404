package scenario

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust"
)

// load is what one worker has had acknowledged by one node.
type load struct {
	counter
	live, revoked []*testnet.Agent
	calls         int
}

// work registers agents at the node, revokes some and calls its shop as others'
// agents, until ctx ends. Any step may fail, since the node may be down.
func (l *load) work(ctx context.Context, random *rand.Rand, callers []*testnet.Agent) {
	for step := 0; ctx.Err() == nil; step++ {
		var err error
		switch choice := random.IntN(10); {
		case choice < 2:
			var agent *testnet.Agent
			if agent, err = l.node.Register(ctx, fmt.Sprint("soak-", step), ""); err == nil {
				l.live = append(l.live, agent)
			}
		case choice < 3 && len(l.live) > 0:
			agent := l.live[0]
			l.live = l.live[1:] // if no answer comes, either status is right
			if _, err = l.node.SetStatus(ctx, agent.ID, "revoked"); err == nil {
				l.revoked = append(l.revoked, agent)
			}
		case choice < 5:
			_, err = l.node.Verify(ctx, callers[random.IntN(len(callers))].ID, nil)
		default:
			if err = l.call(callers[random.IntN(len(callers))], shop.Reply); err == nil {
				l.calls++
			}
		}
		if pace := 10 * time.Millisecond; err != nil {
			time.Sleep(5 * pace)
		} else {
			time.Sleep(pace)
		}
	}
}

func soak(p *testnet.Play) {
	kills := p.SeedsOr(100)
	net := network{p, p.Processes()}
	nodes := testnet.Must(net.Grow(p.Ctx, 5))
	callers, steady, mortal := net.agents(1, nodes...), nodes[0], nodes[1:]

	p.Say("Each node registers, revokes, verifies and serves a shop. %d times, one of four is killed; A stays up, to show a leak.", kills)
	ctx, stop := context.WithCancel(p.Ctx)
	var workers sync.WaitGroup
	p.Cleanup(func() error { stop(); workers.Wait(); return nil })
	loads := make([]*load, len(nodes))
	for i, n := range nodes {
		loads[i] = &load{counter: net.openShop(n, nodes...)}
		random := rand.New(rand.NewPCG(p.Seed, uint64(i)))
		workers.Go(func() { loads[i].work(ctx, random, callers) })
	}
	var heap, goroutines [2]float64 // the least in the second quarter, and in the last
	for kill := range kills {
		p.Wait(time.Duration(p.Rand.Int64N(int64(time.Second))))
		victim := mortal[p.Rand.IntN(len(mortal))]
		testnet.Check(victim.Kill())
		testnet.Check(victim.Start(p.Ctx))
		if quarter := 4 * kill / kills; quarter%2 == 1 {
			lower(&heap[quarter/2], testnet.Must(steady.Metric(p.Ctx, "go_gc_heap_live_bytes")))
			lower(&goroutines[quarter/2], testnet.Must(steady.Metric(p.Ctx, "go_goroutines")))
		}
	}
	stop()
	workers.Wait()

	net.audit(loads)
	p.Claim("memory stays flat", heap[1] <= 1.25*heap[0], "live heap %.0f MiB, then %.0f", heap[0]/(1<<20), heap[1]/(1<<20))
	p.Claim("goroutines stay flat", goroutines[1] <= 1.25*goroutines[0], "%.0f, then %.0f", goroutines[0], goroutines[1])
}

func lower(least *float64, sample float64) {
	if *least == 0 || sample < *least {
		*least = sample
	}
}

// audit claims that all which was acknowledged is there.
func (net network) audit(loads []*load) {
	var live, revoked []*testnet.Agent
	var sound, calls, acts, journalled, repeated int
	for _, l := range loads {
		live, revoked, calls = append(live, l.live...), append(revoked, l.revoked...), calls+l.calls
		if testnet.Must(client.Get[api.Checked](net.Ctx, l.node.Admin, "/v1/admin/fsck")).OK {
			sound++
		}
		for _, tool := range testnet.Must(client.Get[journal.Report](net.Ctx, l.node.Admin, "/v1/admin/journal/report")).Tools {
			journalled += tool.Allowed
		}
		tickets := map[string]bool{}
		for _, act := range l.shop.Acts() {
			tickets[act.Ticket] = true
		}
		acts, repeated = acts+len(l.shop.Acts()), repeated+len(l.shop.Acts())-len(tickets)
	}
	net.agree("no acknowledged revocation is lost", net.Nodes, trust.Revoked, revoked...)
	net.agree("no acknowledged registration is lost, and no feed has forked", net.Nodes, trust.Good, live...)
	net.Claim("every action was journalled, and none ran twice", calls > 0 && calls <= acts && acts <= journalled && repeated == 0,
		"%d acknowledged, %d carried out, %d journalled, %d repeated", calls, acts, journalled, repeated)
	net.Claim("every journal verifies, and every store", sound == len(loads), "%d of %d", sound, len(loads))
}
