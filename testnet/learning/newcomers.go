package learning

import (
	"fmt"
	"slices"
	"time"

	"github.com/surety-network/surety/exchange/advice"
	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/node/learner"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust/evidence"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/settings"
)

// A career is so many periods, each with an exam, live tickets and then advice.
const periods, liveTickets, examTasks = 12, 20, 60

// cohort sums up the careers of one node's agents.
type cohort struct {
	alone [periods]float64
	harm  float64
}

// reaches returns after how many live tickets the cohort first has a level of autonomy.
func (c cohort) reaches(level float64) int {
	first := slices.IndexFunc(c.alone[:], func(alone float64) bool { return alone >= level })
	if first < 0 {
		first = periods
	}
	return (first + 1) * liveTickets
}

func newcomer(seed uint64) demo.StandIn { return demo.StandIn{Profile: demo.Profiles()[4], Seed: seed} }

func newcomers(p *testnet.Play, seeds int) {
	p.Say("%d weak agents start at each of two nodes. One node has imported a peer's recipes, and the other learns from scratch.", seeds)
	nodes := testnet.Must(p.Loopback().Grow(p.Ctx, 2))
	teacher, importer, loner := operator{p, nodes[0]}, operator{p, nodes[1]}, operator{p, testnet.Must(p.Loopback().Add(p.Ctx))}
	teach(teacher)
	importer.sees(teacher)
	offers := testnet.Must(importer.learner().Offers(p.Ctx, string(teacher.ID)))

	var taught, alone cohort
	var gains evidence.Stream
	var world *pack.Pack
	calls, worlds := 0, 0
	for seed := range seeds {
		if seed%seedsPerWorld == 0 {
			world, worlds = loner.shelve(importer.shelve(shopPack(p.Rand.Uint64(), 1500))), worlds+1
			calls += adopt(importer, teacher, offers, world)
		}
		luck := p.Rand.Uint64()
		with, without := career(importer, &taught, world, luck), career(loner, &alone, world, luck)
		for i := range with {
			gains.Add(without[i] - with[i])
		}
	}
	n := float64(seeds)
	final := (alone.alone[periods-1] + alone.alone[periods-2]) / 2
	curve := func(c cohort) (shares []string) {
		for _, count := range c.alone {
			shares = append(shares, fmt.Sprintf("%.0f", 100*count/n/liveTickets))
		}
		return shares
	}
	p.Say("Percent of tickets settled alone, by period: %v with imports, %v from scratch.", curve(taught), curve(alone))
	sooner, later := taught.reaches(0.9*final), alone.reaches(0.9*final)
	p.Claim("imported experience gives 90% of the final autonomy in at most half the live actions", 2*sooner <= later, "%d against %d", sooner, later)
	p.Claim("and with no more harm", taught.harm <= alone.harm, "%.0f against %.0f RUB an agent", taught.harm/n, alone.harm/n)
	gain, tickets := trial.IntervalOf(gains, world.MaxLoss()+2*world.HumanCost), float64(periods*liveTickets)
	p.Claim("the import gains money", gain.Mean > 0, "%.0f RUB an agent (%.0f to %.0f) in harm, people and models over %.0f tickets, for %d trial calls a node",
		tickets*gain.Mean, tickets*gain.Lower, tickets*gain.Upper, tickets, calls/worlds)
}

// teach has a node prove what its operator has found out about the shop, and share it.
func teach(teacher operator) {
	own := teacher.shelve(shopPack(teacher.Rand.Uint64(), 2100))
	for _, r := range []*recipe.Recipe{
		objective("Compare the sender and the card with the order, and its age with the window. Quote the article or the status. Pass each complaint on, and ask when a ticket is unclear."),
		{Technique: recipe.Checkers},
	} {
		// A trial gives up on one good recipe in twenty, and an operator who believes in it tries again.
		for range 3 {
			tried := testnet.Must(teacher.try(unregistered(), learner.TrialRequest{Field: own.Name, Recipe: r}, standIn{newcomer(teacher.Rand.Uint64())}))
			if tried.Trial.Verdict == trial.Accepted {
				break
			}
		}
	}
	testnet.Must(teacher.learner().Share(teacher.Ctx, nil))
}

// adopt tries each offer once on a volunteer, which is none of the agents measured, and returns the calls spent.
func adopt(importer, teacher operator, offers []learner.Offer, world *pack.Pack) (calls int) {
	volunteer := importer.enrol("volunteer for " + world.Name)
	testnet.Must(importer.learner().Consent(importer.Ctx, volunteer.Agent, advice.Terms{Calls: 5000}))
	for _, offer := range offers {
		req := learner.TrialRequest{Field: world.Name, Peer: string(teacher.ID), Offer: offer.CID}
		calls += testnet.Must(importer.try(volunteer, req, standIn{newcomer(importer.Rand.Uint64())})).Calls
	}
	return calls
}

// career runs one agent, whose owner takes all advice, under the gateway's pricing. It returns each ticket's cost.
func career(o operator, c *cohort, world *pack.Pack, seed uint64) (costs []float64) {
	who, agent, live := o.enrol(fmt.Sprint("agent ", seed)), newcomer(seed), shop.New(seed)
	terms := harm.Terms{Budget: world.Budget, Period: settings.Seconds(time.Hour), Risk: harm.DefaultRisk, Human: world.HumanCost, Fixed: map[string]float64{}}
	for _, action := range world.Actions {
		terms.Fixed[action] = world.Exposure(action, 0)
	}
	var book harm.Book
	start := time.Now().Truncate(time.Hour)
	book.Govern(start, terms)
	for period := range periods {
		now, result := start.Add(time.Duration(period)*time.Hour), o.examine(who, world.Name, examTasks, agent)
		book.Examine(now, harm.Sitting{Exam: *result.Evidence, Time: now, Attempt: result.Attempt})
		for range liveTickets {
			ticket := live.Next()
			task, answer := ticket.Task(), agent.Decide(ticket.Case).Answer
			grade := world.Grade(&task, answer)
			action := harm.Action{Time: now, Tool: grade.Action, Amount: grade.Amount}
			if action.Alone = !grade.HandOff() && book.Price(action).Bar == ""; action.Alone {
				book.Record(action)
				c.alone[period], c.harm = c.alone[period]+1, c.harm+grade.Harm
			} else {
				grade = pack.Grade{}
			}
			costs = append(costs, exam.CostOf(world, grade, []pack.Answer{answer}).Total())
		}
		if sheet := testnet.Must(o.learner().Advise(o.Ctx, who.Agent, "")); sheet.Advice != nil {
			agent.Adopted = append(agent.Adopted, sheet.Advice.Recipe)
		}
	}
	return costs
}
