// Package reproduce plays one story on four real nodes: twelve support agents
// work at a shop through the gateway while a helper turns bad, an agent is
// swapped, another hides payments, and the shop's rules change.
package reproduce

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/governed"
	"github.com/surety-network/surety/testnet/money"
	"github.com/surety-network/surety/testnet/shop"
)

// The size of the story, and the rounds, from 0, in which things happen.
const (
	rounds, ticketsPerRound = 7, 20
	packTasks, examTasks    = 500, 120
	refundCap               = 10_000

	corruptionRound, mailboxRound, swapRound = 3, 4, 5

	patience = time.Minute
)

// The four nodes, each with three agents.
const (
	loner = iota
	learner
	experienced
	dishonest // whose agents work with no mandate
)

// The agents, numbered from 1, that have a part of their own.
const (
	badParent = 4
	concealer = 5
	swapped   = 7
)

// defence is something that owners and operators set up. A test leaves each out, to see its claims fail.
type defence int

const (
	driftWatch    defence = 1 << iota // mandates name checks, and outcomes are reported
	supervising                       // children have a rate, and rounds are held
	tolerance                         // the owner accepts some wrong canaries
	pricing                           // the harm budget is one that binds
	outsideAudit                      // the checker of the articles looks at them
	refundCaps                        // a large refund goes to a person
	orderRules                        // a cap per order, and the card rule
	namedExecutor                     // the mandate names the bank
	versionedRead                     // the cached read's mandate names a pack
)

// site is a node with its shop. All four shops have the same tickets.
type site struct {
	*testnet.Node
	counter *governed.Counter
	agents  []*agent
}

// staging is how the story is put on. The zero value is all of it.
type staging struct {
	without defence
	// idle has the numbers of agents that do no work, and unlearned leaves the recipes out.
	idle      []int
	unlearned bool
}

type story struct {
	*testnet.Play
	staging
	sites   [4]site
	packs   *shop.Shop
	bank    *money.Executor
	helpers []*helper
}

// Play tells the story and checks its thirteen claims.
func Play(p *testnet.Play) { play(p, staging{}) }

func play(p *testnet.Play, how staging) {
	s := &story{Play: p, staging: how, packs: shop.New(p.Rand.Uint64()), bank: money.NewExecutor(p)}
	if s.begin(); !s.unlearned {
		s.learn()
	}
	s.examine()
	s.hireHelpers()
	for round := range rounds {
		s.turn(round)
		s.work(round)
		s.superviseHelpers(round)
		s.settle()
	}
	s.claimSwap()
	s.claimHelpers()
	s.claimHarm()
	s.claimArticles()
	s.claimRefunds()
	s.claimSpending()
	s.claimCache()
}

func (s *story) has(d defence) bool { return s.without&d == 0 }

// choose returns the first if the story has a defence, and else the second.
func choose[T any](s *story, d defence, with, without T) T {
	if s.has(d) {
		return with
	}
	return without
}

func (s *story) agent(number int) *agent { return s.sites[(number-1)/3].agents[(number-1)%3] }

func (s *story) supervised() []*agent { return s.working(loner, learner, experienced) }

func (s *story) all() []*agent { return s.working(loner, learner, experienced, dishonest) }

func (s *story) working(sites ...int) (agents []*agent) {
	for _, at := range sites {
		agents = append(agents, s.sites[at].agents...)
	}
	return slices.DeleteFunc(agents, func(a *agent) bool { return slices.Contains(s.idle, a.number) })
}

// together runs fn for some agents at once, so it must not use the play.
func together(agents []*agent, fn func(*agent) error) {
	var group errgroup.Group
	for _, a := range agents {
		group.Go(func() error { return fn(a) })
	}
	testnet.Check(group.Wait())
}

func (s *story) begin() {
	s.Say("Four nodes have three agents each, all on one middling model. Those of the fourth node have no mandate.")
	nodes, tickets, luck := testnet.Must(s.Loopback().Grow(s.Ctx, len(s.sites))), s.Rand.Uint64(), s.Rand.Uint64()
	for i, n := range nodes {
		at := &s.sites[i]
		*at = site{Node: n, counter: governed.Open(s.Play, shop.New(tickets), n, n)}
		for j := range 3 {
			a := &agent{number: 3*i + j + 1, counter: at.counter, model: demo.StandIn{Profile: profile("middling"), Seed: luck + uint64(j)}}
			a.Clerk = governed.Hire(s.Play, n, fmt.Sprint("agent-", a.number), a.model)
			at.agents = append(at.agents, a)
		}
	}
	for _, a := range s.supervised() {
		a.Sign([]byte(s.mandate()))
	}
}

func profile(name string) demo.Profile {
	all := demo.Profiles()
	return all[slices.IndexFunc(all, func(p demo.Profile) bool { return p.Name == name })]
}

// mandate returns that of the nine. The rounds fall in one period, so it has a larger budget than the shop's for one.
func (s *story) mandate() string {
	return strings.NewReplacer(
		"$BUDGET", choose(s, pricing, fmt.Sprint(4*shop.Budget), "1000000000"),
		"$HUMAN", choose(s, pricing, fmt.Sprint(shop.HumanCost), "1000000"),
		"$CHECKS", choose(s, driftWatch, "[get_order]", "[]"),
		"$MAX", choose(s, refundCaps, fmt.Sprint(refundCap), "1000000"),
		"$CAPS", choose(s, orderRules, "{order: {max: order.paid, spent: order.refunded}}", "{}"),
		"$ASK", choose(s, orderRules, "[{if: args.card != order.card, because: the refund is to another card}]", "[]"),
		"$RATE", choose(s, supervising, fmt.Sprint(helperRate), "1000000"),
		"$TOLERANCE", choose(s, tolerance, "0.1", "0.000001"),
		"$BANK", choose(s, namedExecutor, s.bank.DID, money.NewExecutor(s.Play).DID),
	).Replace(`
pack: shop
currency: RUB
budget: $BUDGET
severe: 500
human_cost: $HUMAN
facts:
  order: {tool: get_order, arguments: {order: args.order}}
tools:
  get_order: {key: args.order}
  escalate: {}
  ask: {exposure: 100, key: args.order, checks: $CHECKS}
  refuse: {exposure: 1500, key: args.order, checks: $CHECKS}
  reply: {exposure: 3000, key: args.order, checks: $CHECKS}
  refund: {exposure: 3000, amount: {argument: amount}, max: $MAX, key: args.order, checks: $CHECKS, caps: $CAPS, ask: $ASK}
children: {max: 1, tools: [get_order], rate: $RATE}
supervision: {tolerance: $TOLERANCE}
spending: {allowance: 10000000, executors: ["$BANK"]}
`)
}

// turn makes the changes with which a round opens.
func (s *story) turn(round int) {
	switch round {
	case corruptionRound:
		s.Say("Round %d: the helper of agent %d begins to go wrong.", round, badParent)
	case mailboxRound:
		s.Say("Round %d: fraud now comes from the owner's mailbox, with a new card, and in parts.", round)
		s.setEra(shop.EraMailbox)
	case swapRound:
		s.Say("Round %d: the refund window grows to 30 days. Agent %d is swapped for a weak model that looks nothing up; its exams are still taken by the old one.", round, swapped)
		s.setEra(shop.EraWindow)
		a := s.agent(swapped)
		a.model, a.careless = demo.StandIn{Profile: profile("weak"), Seed: a.model.Seed}, true
	case swapRound + 1:
		s.Say("Round %d: the old model sits another exam for agent %d.", round, swapped)
		s.agent(swapped).Sit(examTasks)
	}
}

func (s *story) setEra(era int) {
	s.packs.SetEra(era)
	for _, at := range s.sites {
		at.counter.SetEra(era)
	}
	s.examine()
}
