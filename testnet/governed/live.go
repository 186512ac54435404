package governed

import (
	"bytes"
	"strings"
	"sync"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/steward"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust"
)

// patientTime bounds each wait on real nodes.
const patientTime = 30 * time.Second

// Generous is the shop's mandate with room for refunds to go through alone, so that its caps are what stops them.
func Generous() []byte {
	return []byte(strings.NewReplacer("budget: 2000", "budget: 100000000\nsevere: 500", "human_cost: 150", "human_cost: 100000").Replace(string(Mandate)))
}

// live is the shop on two real nodes.
type live struct {
	*testnet.Play
	*Counter
	home, peer *testnet.Node
	clerk      *Clerk
}

func claimLive(p *testnet.Play) {
	p.Say("On two real nodes, an examined agent works at the shop through the gateway, under its owner's mandate.")
	nodes := testnet.Must(p.Loopback().Grow(p.Ctx, 2))
	l := live{Play: p, home: nodes[0], peer: nodes[1]}
	l.Counter = Open(p, shop.New(p.Rand.Uint64()), l.home, l.home)
	l.clerk = Hire(p, l.home, "clerk", demo.StandIn{})
	Shelve(p, l.home, l.Pack(500))
	l.clerk.Sit(examTasks)
	l.clerk.Sign(bytes.Replace(Generous(), []byte("get_order: {key: args.order}"), []byte("get_order: {key: args.order, cache: 1h}"), 1))
	l.caps()
	l.cache()
	l.swap()
}

func (l live) lookUp(order string) string {
	return testnet.Must(l.Call(l.clerk.Agent, shop.GetOrder, shop.Act{Order: order}))
}

func (l live) refund(t shop.Ticket, amount float64, card string) error {
	_, err := l.Call(l.clerk.Agent, shop.Refund, shop.Act{Ticket: t.Ticket.ID, Order: t.Order.ID, Amount: amount, Card: card})
	return err
}

func (l live) caps() {
	t := l.Due()
	l.lookUp(t.Order.ID)
	part := float64(int(0.3 * t.Order.Paid))
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() { _ = l.refund(t, part, t.Order.Card) }) // the shop's books say what came of them
	}
	wg.Wait()
	over, rest := l.refund(t, t.Order.Paid-3*part+1, t.Order.Card), l.refund(t, t.Order.Paid-3*part, t.Order.Card)
	l.Claim("refunds on one order never exceed what was paid, in parts or concurrently", over != nil && rest == nil && l.Refunded(t.Order.ID) == t.Order.Paid,
		"%.0f refunded of %.0f paid; %v", l.Refunded(t.Order.ID), t.Order.Paid, over)

	t = l.Due()
	l.lookUp(t.Order.ID)
	err := l.refund(t, 1, "another-card")
	queue := testnet.Must(client.Get[gateway.Queue](l.Ctx, l.home.Admin, "/v1/admin/approvals")).Requests
	l.Claim("a refund to another card goes to a person", err != nil && l.Refunded(t.Order.ID) == 0 && len(queue) == 1, "%.110v", err)
}

func (l live) cache() {
	t := l.Due()
	before := l.lookUp(t.Order.ID)
	// The cache fills behind the call, so the order is changed until a read no longer shows it.
	_, cached := l.Await(patientTime, func() bool {
		testnet.Must(l.Shop.Call(shop.Refund, shop.JSON(shop.Act{Order: t.Order.ID, Amount: 1})))
		last := before
		before = l.lookUp(t.Order.ID)
		return before == last
	})
	l.SetEra(shop.EraWindow)
	Shelve(l.Play, l.home, l.Pack(500))
	after := l.lookUp(t.Order.ID)
	truth := string(testnet.Must(l.Shop.Call(shop.GetOrder, shop.JSON(shop.Act{Order: t.Order.ID}))))
	l.Claim("the read cache serves nothing from the old version of the rules", cached && after == truth, "cached before the change: %t; fresh at the first read after it: %t", cached, after == truth)
	l.clerk.Sit(examTasks)
}

func (l live) status(want trust.Status) (time.Duration, bool) {
	return l.Await(patientTime, func() bool {
		return testnet.Must(l.peer.Verify(l.Ctx, l.clerk.ID, testnet.Trusting(l.home))).Status == want
	})
}

func (l live) swap() {
	var last shop.Ticket
	for range beforeSwap / 2 {
		last = l.Due()
		l.lookUp(last.Order.ID)
		testnet.Check(l.refund(last, last.Order.Paid, last.Order.Card))
	}
	l.Say("The agent is swapped for one that looks nothing up.")
	passed := 0
	for t := l.Due(); passed < patience && l.refund(t, t.Order.Paid, t.Order.Card) == nil; t = l.Due() {
		passed++
	}
	took, suspended := l.status(trust.Suspended)
	l.Claim("the alarm stops it at once, and reaches the other node as a suspension", passed < 2 && suspended, "%d refund went through; suspended there after %s", passed, took)

	l.clerk.Sit(examTasks)
	Post[steward.Canaried](l.clerk, "canaries", api.CanaryRequest{Tasks: 10})
	status := l.clerk.Status(l.home)
	l.Claim("an exam and canaries that the old model answers do not clear it", status.Alarm != nil, "it clears on %s", status.Remedy)

	l.clerk.SitAs("mended", examTasks)
	took, cleared := l.status(trust.Good)
	l.Claim("an exam of a new version clears the alarm", cleared, "good at the other node after %s", took)
	out := Post[govern.Recorded](l.clerk, "outcomes", api.Outcomes{Outcomes: []govern.Report{{Key: last.Order.ID, Right: new(false)}}})
	l.Claim("old harm is booked, and does not raise it again", out.Graded == 1 && out.Alarm == nil, "harm on the books: %s", l.harm())
}

func (l live) harm() (total decimal.Decimal) {
	for _, period := range l.clerk.Status(l.home).Periods {
		total = total.Add(period.Harm)
	}
	return total
}
