package learning

import (
	"fmt"
	"slices"
	"strings"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/node/learner"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
)

// Tokens compares the tiers of model, and the node's advice, on the same tickets by total cost.
func Tokens(p *testnet.Play) {
	const sweepTasks, tickets = 1000, 2000
	seeds, tiers := p.SeedsOr(10), recipe.Tiers()
	o := operator{p, testnet.Must(p.Loopback().Add(p.Ctx))}
	world := o.shelve(shopPack(p.Seed, 4000))
	p.Say("For each of five agents and %d seeds, the node sweeps %d tasks and advises. Then every choice meets the same %d new tickets.", seeds, sweepTasks, tickets)

	names := append(slices.Clone(tiers), "advice")
	overall, best := make([]exam.Cost, len(names)), 0.0
	for _, profile := range demo.Profiles() {
		costs := make([]exam.Cost, len(names))
		for range seeds {
			agent := demo.StandIn{Profile: profile, Seed: p.Rand.Uint64()}
			who := o.enrol(fmt.Sprint(profile.Name, agent.Seed))
			o.examine(who, world.Name, exam.DefaultTasks, agent)
			testnet.Must(o.try(who, learner.TrialRequest{Field: world.Name, Sweep: true, Tasks: sweepTasks}, standIn{agent}))
			choices := make([][]recipe.Recipe, len(names))
			for i, tier := range tiers {
				choices[i] = []recipe.Recipe{{Technique: recipe.Tier, Tier: tier}}
			}
			if sheet := testnet.Must(o.learner().Advise(p.Ctx, who.Agent, "")); sheet.Advice != nil {
				choices[len(tiers)] = []recipe.Recipe{sheet.Advice.Recipe}
			}
			for live, left := shop.New(agent.Seed), tickets; left > 0; left-- {
				ticket := live.Next()
				task := ticket.Task()
				for i, recipes := range choices {
					answer := agent.Decide(ticket.Case, recipes...).Answer
					costs[i].Add(exam.CostOf(world, world.Grade(&task, answer), []pack.Answer{answer}).Per(seeds*tickets, 0))
				}
			}
		}
		var line []string
		var totals []float64
		for i, cost := range costs {
			overall[i].Add(cost.Per(len(demo.Profiles()), 0))
			totals, line = append(totals, cost.Total()), append(line, fmt.Sprintf("%s %.0f", names[i], cost.Total()))
		}
		best += slices.Min(totals[:len(tiers)]) / float64(len(demo.Profiles()))
		p.Say("%s, in RUB a ticket: %s.", profile.Name, strings.Join(line, ", "))
	}
	parts := func(c exam.Cost) string {
		return fmt.Sprintf("%.0f (harm %.0f, people %.0f, models %.0f)", c.Total(), c.Harm, c.Human, c.Models)
	}
	advised := overall[len(tiers)]
	for i, tier := range tiers {
		p.Claim("the advice costs at most 5% more than always using the tier "+tier, advised.Total() <= 1.05*overall[i].Total(), "%.0f RUB a ticket against %s", advised.Total(), parts(overall[i]))
	}
	p.Claim("the advice is within 15% of the best tier for each agent, chosen with hindsight", advised.Total() <= 1.15*best, "%s against %.0f", parts(advised), best)
}
