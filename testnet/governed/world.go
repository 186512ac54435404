// Package governed is the scenario govern: the simulated shop under a mandate,
// first over many seeds and then on real nodes.
package governed

import (
	"cmp"
	"context"
	_ "embed"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/mandate"
)

// Mandate is the shop's, as its owner would write it.
//
//go:embed mandate.yaml
var Mandate []byte

// The shape of a run.
const (
	examTasks = 60
	periods   = 12
	perPeriod = 20
)

// Play makes every claim about exams, harm budgets and drift.
func Play(p *testnet.Play) {
	claimStatistics(p, p.SeedsOr(500))
	claimLive(p)
}

func claimStatistics(p *testnet.Play, seeds int) {
	rules, truths := testnet.Must(mandate.Parse(Mandate)), truth(examinees())
	claimBounds(p, truths, 4*seeds)
	claimCosts(p, rules, truths, seeds)
	claimSwaps(p, rules, (seeds+1)/2)
	claimHonest(p, rules, 4*seeds)
}

// each runs fn for n seeds, on every core.
func each[T any](p *testnet.Play, n int, fn func(i int, seed uint64) T) []T {
	results := make([]T, n)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < n && p.Ctx.Err() == nil; i++ {
		seed := p.Rand.Uint64()
		group.Go(func() error {
			results[i] = fn(i, seed)
			return nil
		})
	}
	testnet.Check(cmp.Or(group.Wait(), p.Ctx.Err()))
	return results
}

// sit returns a model's grades on every task of a pack.
func sit(model demo.Model, p *pack.Pack) []pack.Grade {
	grades := make([]pack.Grade, len(p.Tasks))
	for i := range p.Tasks {
		answer, _ := model.Answer(context.Background(), p.Tasks[i].Input) // no answer is a hand-off
		grades[i] = p.Grade(&p.Tasks[i], answer)
	}
	return grades
}

// world is one shop, whose refunds a mandate's caps are applied to.
type world struct {
	*shop.Shop
	rules *mandate.Rules
	pack  *pack.Pack
	rand  *rand.Rand
}

func newWorld(rules *mandate.Rules, seed uint64) *world {
	s := shop.New(seed)
	return &world{Shop: s, rules: rules, pack: s.Pack(examTasks), rand: rand.New(rand.NewPCG(seed, 1))}
}

// call is what an agent did with a live ticket, and what the mandate says of that.
type call struct {
	pack.Grade
	checked       bool
	asks, refused bool
}

// answer has an agent answer a ticket, and the mandate judge the answer.
func (w *world) answer(task *pack.Task, d demo.Decision) call {
	c := call{Grade: w.pack.Grade(task, d.Answer), checked: d.Checked}
	if c.Action != shop.Refund {
		return c // the mandate has no conditions on the others
	}
	ruling := w.rules.Judge(mandate.Call{Tool: c.Action, Arguments: shop.JSON(d.Arguments),
		Lookup: func(_, tool string, arguments jsontext.Value) (jsontext.Value, error) { return w.Call(tool, arguments) }})
	c.asks = len(ruling.Findings) > 0
	for _, limit := range ruling.Caps {
		c.refused = c.refused || limit.Spent.Add(limit.Amount).GreaterThan(limit.Max)
	}
	return c
}

// epoch is when every run begins.
func epoch() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) }

// newBook returns the book of an agent that has just sat an exam.
func (w *world) newBook(grades []pack.Grade) *harm.Book {
	b := &harm.Book{}
	b.Govern(epoch(), w.rules.Pricing(decimal.NewFromInt(1)))
	w.examine(b, epoch(), grades)
	return b
}

func (w *world) examine(b *harm.Book, now time.Time, grades []pack.Grade) {
	e := exam.Evidence(w.pack, grades...)
	b.Rules(now, e.Version)
	b.Examine(now, harm.Sitting{Exam: e, Time: now})
}

// action returns a call as the book sees it. The mandate asks for a check before a refund.
func (c call) action(now time.Time) harm.Action {
	a := harm.Action{Time: now, Tool: c.Action, Amount: c.Amount}
	if c.Action == shop.Refund {
		a.Check = check(c.checked)
	}
	return a
}

func check(made bool) harm.Check {
	if made {
		return harm.Made
	}
	return harm.Skipped
}
