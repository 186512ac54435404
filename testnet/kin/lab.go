package kin

import (
	"fmt"
	"math"
	"slices"

	"github.com/surety-network/surety/exchange/rulebook"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/lab"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/governed"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/mandate"
)

const (
	// examples is how many each agent gets to study, and heldOut how many tasks the generator makes.
	examples = 32
	heldOut  = 2000
)

// tally sums up runs of the lab.
type tally struct {
	family, lone, studious  float64 // accuracies
	wins                    int
	planted, slipped        int
	honest, adopted         int
	outOfScope, early       int
	contributors, certified int
	worstShareError         float64
}

// Lab has a root's children learn to normalise dates, units, phones and money, against one agent that learns alone.
func Lab(p *testnet.Play) {
	home, runs := testnet.Must(p.Loopback().Add(p.Ctx)), p.SeedsOr(10)
	var t tally
	for run := range runs {
		t.run(p, home, fmt.Sprint("root-", run))
	}
	mean := func(sum float64) string { return percent(sum / float64(runs)) }
	p.Claim("the family beats the lone control on fresh tasks", t.family > t.lone && t.wins >= runs-runs/10-1,
		"%s right against %s, ahead in %d of %d runs; a control with as many examples as all four children has %s", mean(t.family), mean(t.lone), t.wins, runs, mean(t.studious))
	p.Claim("planted bad rules are refused", t.slipped == 0, "%d of %d", t.planted-t.slipped, t.planted)
	p.Claim("a rule outside its author's scope is not even taken", t.outOfScope == runs, "%d of %d", t.outOfScope, runs)
	p.Claim("at least 95% of honest rules are accepted", 100*t.adopted >= 95*t.honest, "%d of %d", t.adopted, t.honest)
	p.Claim("each contributor has a credential for its share", t.certified == t.contributors && t.worstShareError < 0.06,
		"%d of %d; no share is further than %.1f points from that on fresh tasks", t.certified, t.contributors, 100*t.worstShareError)
	p.Claim("no rule is in force until the owner applies the merge", t.early == 0, "%d were", t.early)
}

func (t *tally) run(p *testnet.Play, home *testnet.Node, name string) {
	governed.Shelve(p, home, generate(p.Rand, formats(), heldOut, 0))
	root, anyone := testnet.Must(home.Register(p.Ctx, name, "")), client.Owner{Node: home.Client("")}
	hire := func(name, category string) *testnet.Agent {
		return testnet.Must(root.Hire(p.Ctx, root.Name+"-"+name, "", mandate.Grant{Scope: mandate.Scope{Category: category}}))
	}
	var learnt []rulebook.Rule
	for _, category := range categories() {
		rules := learn(p.Rand, category, examples)
		testnet.Must(anyone.Propose(p.Ctx, hire(category, category).AgentFile, rules))
		learnt = append(learnt, rules...)
	}
	saboteur := hire("saboteur", "dates")
	if _, err := anyone.Propose(p.Ctx, saboteur.AgentFile, learnt[len(learnt)-1:]); err != nil {
		t.outOfScope++
	}
	testnet.Must(anyone.Propose(p.Ctx, saboteur.AgentFile, plant(learnt[0])))

	owner, path := home.Client(root.OwnerToken), func(route string) string { return client.AgentPath(string(root.ID), route) }
	m := testnet.Must(client.Post[lab.Merge](p.Ctx, owner, path("merge"), lab.Request{Generator: "fields"}))
	t.early += len(testnet.Must(client.Get[lab.Book](p.Ctx, owner, path("rules"))).Rules)
	book := testnet.Must(client.Post[lab.Book](p.Ctx, owner, path("merge/apply"), lab.Approval{ID: m.ID}))
	for _, v := range m.Verdicts {
		tried, accepted := &t.honest, &t.adopted
		if v.Rule.By == saboteur.ID {
			tried, accepted = &t.planted, &t.slipped
		}
		if *tried++; v.Accepted {
			*accepted++
		}
	}
	t.compare(p, home, m, book.Rules)
}

// plant returns rules for dates that are wrong, wrong now and then, idle, copied, and overreaching.
func plant(copied rulebook.Rule) []rulebook.Rule {
	us, gb := formats()[0], formats()[1]
	half, idle, greedy := gb.rule("task.text < '15' ? "+gb.readings[2]+" : "+gb.readings[1]), us.rule(us.readings[2]), us.rule("task.text")
	idle.If, greedy.If = "task.locale == 'XX'", "true"
	return []rulebook.Rule{us.rule(us.readings[1]), half, idle, copied, greedy}
}

// compare tries the merged rules and the controls' on tasks that nobody has seen.
func (t *tally) compare(p *testnet.Play, home *testnet.Node, m lab.Merge, merged []rulebook.Rule) {
	fresh := generate(p.Rand, formats(), heldOut, 0)
	accuracy := func(rules []rulebook.Rule) float64 {
		_, right := score(rules, fresh)
		return float64(right) / heldOut
	}
	family, lone := accuracy(merged), accuracy(learn(p.Rand, "", examples))
	t.family, t.lone, t.studious = t.family+family, t.lone+lone, t.studious+accuracy(learn(p.Rand, "", 4*examples))
	if family > lone {
		t.wins++
	}
	t.contributors += len(categories())
	for _, credit := range m.Credits {
		own := slices.DeleteFunc(slices.Clone(merged), func(r rulebook.Rule) bool { return r.By != credit.Agent })
		t.worstShareError = max(t.worstShareError, math.Abs(credit.Share-accuracy(own)/family))
		if slices.ContainsFunc(testnet.Must(home.Verify(p.Ctx, credit.Agent, nil)).Attestations, func(a trust.Attestation) bool {
			return a.Type == rulebook.Contribution{}.CredentialType() && a.Counted
		}) {
			t.certified++
		}
	}
}
