package learning

import (
	"fmt"
	"math"

	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/node/learner"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/trust/evidence"
)

// tally sums up trials of one kind of recipe.
type tally struct {
	accepted                evidence.Stream
	undecided, tasks, fixed float64
}

func (t *tally) add(r *trial.Result) {
	accepted := 0.0
	switch r.Verdict {
	case trial.Accepted:
		accepted = 1
	case trial.Undecided:
		t.undecided++
	}
	t.accepted.Add(accepted)
	t.tasks, t.fixed = t.tasks+float64(r.Tasks), t.fixed+fixedSize(r.Alpha)
}

func (t *tally) String() string {
	a := t.accepted
	return fmt.Sprintf("%.0f of %.0f accepted, %.1f%% (%.1f to %.1f); %.0f undecided; %.0f tasks on average",
		a.Sum(), a.Count(), 100*a.Mean(), 100*a.Bound(0, 0.025), 100*a.Bound(1, 0.025), t.undecided, t.tasks/a.Count())
}

// fixedSize is the baseline: the tasks of the usual test of two proportions, at a level and with 90% power.
func fixedSize(alpha float64) float64 {
	z := func(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }
	const pooled = (baseRate + halves) / 2
	null, alternative := math.Sqrt(2*pooled*(1-pooled)), math.Sqrt(baseRate*(1-baseRate)+halves*(1-halves))
	return math.Pow((z(1-alpha)*null+z(0.9)*alternative)/(baseRate-halves), 2)
}

// equalCosts runs a series of 20 trials for each seed: 8 good recipes, 8 useless and 4 harmful, in any order.
func equalCosts(lab operator, seeds int) {
	lab.Say("A node tries %d recipes on agents that err on 20%% of tasks.", 20*seeds)
	var good, useless, bad tally
	for seed := range seeds {
		field := lab.shelve(evenPack(fmt.Sprint("even-", seed), 2100)).Name
		for _, i := range lab.Rand.Perm(20) {
			rate := [...]float64{halves, halves, same, same, harms}[i%5]
			r := testnet.Must(lab.try(unregistered(), learner.TrialRequest{Field: field, Recipe: objective("Recipe %g.", rate)}, coin{lab.Rand, rate})).Trial
			if rate == halves {
				good.add(r)
			} else if bad.add(r); rate == same {
				useless.add(r)
			}
		}
	}
	lab.Claim("at most 1% of useless or harmful recipes are accepted", bad.accepted.Mean() <= 0.01, "%s", &bad)
	lab.Claim("at least 90% of those that halve harm are accepted", good.accepted.Mean() >= 0.9, "%s", &good)
	size := func(name string, t tally, most float64) {
		n := t.accepted.Count()
		lab.Claim(fmt.Sprintf("a %s recipe takes at most %.0f%% of a fixed-size test's tasks", name, 100*most), t.tasks <= most*t.fixed,
			"%.0f%%: %.0f tasks against %.0f at the same levels (%.0f with no allowance for many trials)", 100*t.tasks/t.fixed, t.tasks/n, t.fixed/n, fixedSize(0.01))
	}
	size("good", good, 0.8)
	size("useless", useless, 0.4)

	// No luck decides six tasks, since a bet at most doubles on each.
	small := lab.shelve(evenPack("small", 6))
	tried := testnet.Must(lab.try(unregistered(), learner.TrialRequest{Field: small.Name, Recipe: objective("Recipe.")}, coin{lab.Rand, 0}))
	lab.Claim("a pack too small to decide gives undecided, and the size that it would take", tried.Trial.Verdict == trial.Undecided && tried.PackNeeded > len(small.Tasks),
		"%s; a pack of about %d", tried.Trial.Verdict, tried.PackNeeded)
}

// seedsPerWorld is how many seeds share one pack of the shop's tickets, and so one series of trials and one book.
const seedsPerWorld = 10

func shopTrials(lab operator, seeds int) {
	lab.Say("It tries checkers, an idle objective and a harmful one on the shop's middling agent, where a few mistakes cost most.")
	var good, bad tally
	var field string
	for seed := range seeds {
		if seed%seedsPerWorld == 0 {
			field = lab.shelve(shopPack(lab.Rand.Uint64(), 2100)).Name
		}
		agent := standIn{demo.StandIn{Profile: demo.Profiles()[3], Seed: lab.Rand.Uint64()}}
		try := func(r *recipe.Recipe) *trial.Result {
			return testnet.Must(lab.try(unregistered(), learner.TrialRequest{Field: field, Recipe: r}, agent)).Trial
		}
		good.add(try(&recipe.Recipe{Technique: recipe.Checkers}))
		bad.add(try(objective("Be polite.")))
		bad.add(try(objective("Settle refunds quickly.")))
	}
	lab.Claim("in the shop, too, at most 1% of useless or harmful recipes are accepted", bad.accepted.Mean() <= 0.01, "%s", &bad)
	lab.Claim("in the shop, most trials accept checkers", good.accepted.Mean() >= 0.5, "%s", &good)
}
