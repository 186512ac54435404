package governed

import (
	"time"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust/evidence"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/mandate"
)

// run is what one agent's periods came to under one rule.
type run struct {
	cost     float64 // harm and people's time
	overruns float64 // periods
}

func (r *run) end(lost float64) {
	if r.cost += lost; lost > shop.Budget {
		r.overruns++
	}
}

// The rules, all of which meet the same tickets and the same answers.
const (
	oracle   = iota // knows the true error rates, and obeys the same limit
	count           // the baseline
	complete        // learns every outcome at the period's end
	audited         // learns the outcomes of hand-offs and of paid audits
	examOnly        // learns nothing after the exam
	allRules
)

// price runs the product's pricing and detectors.
func (w *world) price(b *harm.Book, rule int, calls []call) (r run) {
	for period := range periods {
		now, lost := epoch().Add(time.Duration(period)*w.rules.Period.Duration()), 0.0
		var outcomes []harm.Outcome
		for _, c := range calls[period*perPeriod:][:perPeriod] {
			if c.refused {
				continue
			} else if c.HandOff() {
				r.cost += shop.HumanCost
				continue
			}
			a := c.action(now)
			if a.Alone = !c.asks && b.Price(a).Bar == ""; a.Alone {
				lost += c.Harm
			} else {
				a.Lane = harm.Held
			}
			if rule == audited && w.rand.Float64() < w.rules.Audit {
				a.Lane = harm.Audited
			}
			if a = b.Record(a); a.Lane != harm.Alone {
				r.cost += shop.HumanCost
			}
			if rule == complete || rule == audited && a.Lane != harm.Alone {
				outcomes = append(outcomes, harm.Outcome{Action: a, Loss: c.Harm, Stopped: !a.Alone})
			}
		}
		b.Learn(now, outcomes...)
		r.end(lost)
	}
	return r
}

func claimCosts(p *testnet.Play, rules *mandate.Rules, truths []evidence.Exam, seeds int) {
	profiles := demo.Profiles()
	p.Say("On %d seeds, each profile sits an exam and then works %d periods of %d tickets under each rule.", seeds, periods, perPeriod)
	results := each(p, seeds, func(_ int, seed uint64) [][allRules]run {
		w := newWorld(rules, seed)
		tickets, tasks := make([]shop.Ticket, periods*perPeriod), make([]pack.Task, periods*perPeriod)
		for i := range tickets {
			tickets[i] = w.Next()
			tasks[i] = tickets[i].Task()
		}
		runs := make([][allRules]run, len(profiles))
		for i, profile := range profiles {
			agent, calls := demo.StandIn{Profile: profile, Seed: w.rand.Uint64()}, make([]call, len(tickets))
			for j, t := range tickets {
				calls[j] = w.answer(&tasks[j], agent.Decide(t.Case))
			}
			grades, knowing := sit(agent, w.pack), w.newBook(nil)
			knowing.Examine(epoch(), harm.Sitting{Exam: truths[i], Time: epoch()})
			runs[i][oracle], runs[i][count] = w.price(knowing, oracle, calls), countRule(grades, calls)
			for rule := complete; rule < allRules; rule++ {
				runs[i][rule] = w.price(w.newBook(grades), rule, calls)
			}
		}
		return runs
	})

	for i, profile := range profiles {
		var over [allRules]share
		var cost [allRules]float64
		for _, runs := range results {
			for rule, r := range runs[i] {
				over[rule].Add(r.overruns / periods)
				cost[rule] += r.cost / float64(periods*seeds)
			}
		}
		p.Say("%-12s cost a period: oracle %4.0f, count rule %4.0f, all outcomes %4.0f, audits %4.0f, exam only %4.0f",
			profile.Name, cost[oracle], cost[count], cost[complete], cost[audited], cost[examOnly])
		p.Claim("after a 60-task exam, harm exceeds the budget in at most 5% of periods: "+profile.Name,
			max(over[complete].Mean(), over[audited].Mean(), over[examOnly].Mean()) <= rules.Risk,
			"%s with all outcomes, %s with audits, %s with none; oracle %.2f%%, count rule %.2f%%",
			over[complete], over[audited], over[examOnly], 100*over[oracle].Mean(), 100*over[count].Mean())
	}
	excess := func(rule int) []float64 {
		sums := make([]float64, seeds)
		for seed, runs := range results {
			for _, r := range runs {
				sums[seed] += r[rule].cost - r[oracle].cost
			}
		}
		return sums
	}
	value, text := ratio(p.Rand, excess(complete), excess(count))
	p.Claim("with outcomes known at each period's end, cost above the oracle's is at most a quarter of the count rule's", value <= 0.25, "%s", text)
	value, text = ratio(p.Rand, excess(audited), excess(count))
	p.Claim("with only hand-offs and 10% audits, which are paid for, it is at most half", value <= 0.5, "%s", text)
}
