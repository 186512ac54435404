// Package trial puts the same tasks to an agent with and without a recipe, and
// stops as soon as it can tell whether the recipe lowers their cost.
package trial

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/surety-network/surety/trust/evidence"
)

// Verdict is how a trial ended.
type Verdict string

// The verdicts.
const (
	Accepted  Verdict = "accepted"
	Rejected  Verdict = "rejected"
	Undecided Verdict = "undecided"
)

// Series counts the trials on one kind of work, since among many some would pass by luck.
type Series struct {
	Tried    int `json:"tried"`
	Accepted int `json:"accepted"`
}

// Next counts a trial and returns its level. The rule is e-LOND (Xu and Ramdas,
// 2024): each trial is held to a stricter level, and each acceptance earns some back.
func (s *Series) Next() float64 {
	s.Tried++
	return min(maxAlpha, falseShare*float64(s.Accepted+1)/float64(s.Tried*(s.Tried+1)))
}

// Test is two bets on pairs of costs: that the recipe saves something, and that it saves less than Aim.
type Test struct {
	Limit float64 // the most that one task can cost
	Alpha float64
	Aim   float64

	gains         evidence.Stream
	categories    map[string]evidence.Stream
	sum, squares  float64 // of the costs without the recipe
	gain, futile  float64 // log wealth of the two bets
	tasks         int
	verdict       Verdict
	worseCategory string
}

// moments returns the mean and mean square of the cost without the recipe, as a
// share of the limit. They start from a guess, which the first tasks outweigh.
func (t *Test) moments() (mean, square float64) {
	n := float64(t.tasks) + 0.25
	return (t.sum/t.Limit + 0.05) / n, (t.squares/(t.Limit*t.Limit) + 0.05) / n
}

// stake returns the stake that grows fastest if the recipe meets its aim, and
// that growth. It depends only on earlier tasks, so the bet stays fair whatever the truth.
func (t *Test) stake() (stake, growth float64) {
	mean, square := t.moments()
	keep := 1 - t.Aim
	gain, spread := t.Aim*mean, (1+keep)*square-2*keep*mean*mean
	stake = min(maxStake, gain/spread)
	return stake, stake*gain - stake*stake*spread/2
}

// Observe takes one task's costs, and reports whether the trial is over.
func (t *Test) Observe(category string, without, with float64) bool {
	if t.verdict != "" || t.Limit == 0 {
		return true
	}
	without, with = min(without, t.Limit), min(with, t.Limit)
	stake, _ := t.stake()
	t.gain += evidence.Stream{{Value: without - with, Count: 1}}.Bet(0, -t.Limit, stake)

	mean, square := t.moments()
	keep := 1 - t.Aim
	stake = min(maxStake, keep*t.Aim*mean/((1+keep*keep)*square-2*keep*mean*mean))
	t.futile += evidence.Stream{{Value: with - keep*without, Count: 1}}.Bet(0, -keep*t.Limit, stake)

	if t.categories == nil {
		t.categories = map[string]evidence.Stream{}
	}
	own := t.categories[category]
	own.Add(without - with)
	t.gains.Add(without - with)
	t.categories[category], t.sum, t.squares, t.tasks = own, t.sum+without, t.squares+without*without, t.tasks+1

	switch {
	case t.gain >= -math.Log(t.Alpha):
		if t.verdict = Accepted; t.findWorse() {
			t.verdict = Rejected
		}
	case t.futile >= -math.Log(beta):
		t.verdict = Rejected
	}
	return t.verdict != ""
}

func (t *Test) findWorse() bool {
	for _, name := range slices.Sorted(maps.Keys(t.categories)) {
		if t.categories[name].Against(0, t.Limit) >= math.Log(float64(len(t.categories))/vetoAlpha) {
			t.worseCategory = name
			return true
		}
	}
	return false
}

// Interval is a mean, and where the true one lies with 95% confidence.
type Interval struct {
	Mean  float64 `json:"mean"`
	Lower float64 `json:"lower"`
	Upper float64 `json:"upper"`
}

// IntervalOf returns the interval of observations that lie within a limit of 0.
func IntervalOf(s evidence.Stream, limit float64) Interval {
	return Interval{s.Mean(), s.Bound(-limit, 0.025), s.Bound(limit, 0.025)}
}

// Result is what a trial showed.
type Result struct {
	Verdict Verdict  `json:"verdict" enum:"accepted,rejected,undecided"`
	Reason  string   `json:"reason"`
	Tasks   int      `json:"tasks"`
	Cost    float64  `json:"cost" doc:"Of a task without the recipe: harm, human time and models."`
	Saving  Interval `json:"saving" doc:"On one task."`
	Alpha   float64  `json:"alpha" doc:"The chance that a useless recipe would have been accepted."`
	// Needed is how many tasks in all an undecided trial would be expected to take.
	Needed int `json:"tasks_needed,omitzero"`

	Gains evidence.Stream `json:"-"`
	Limit float64         `json:"-"`
}

// Result returns what the tasks so far show.
func (t *Test) Result() Result {
	r := Result{Verdict: t.verdict, Tasks: t.tasks, Cost: t.sum / float64(max(t.tasks, 1)), Alpha: t.Alpha, Gains: t.gains, Limit: t.Limit}
	switch r.Saving = IntervalOf(t.gains, t.Limit); {
	case t.Limit == 0:
		r.Verdict, r.Reason = Rejected, "nothing in this pack costs anything"
	case t.verdict == Accepted:
		r.Reason = "it lowers the cost, and no category is shown to be worse"
	case t.verdict == Rejected && t.gain >= -math.Log(t.Alpha):
		r.Reason = fmt.Sprintf("it lowers the cost overall, but the category %q is worse", t.worseCategory)
	case t.verdict == Rejected:
		r.Reason = fmt.Sprintf("it does not save %.0f%% of the cost", 100*t.Aim)
	default:
		_, growth := t.stake()
		r.Verdict, r.Needed = Undecided, t.tasks+int(math.Ceil(min((-math.Log(t.Alpha)-t.gain)/growth, 1e9)))
		r.Reason = fmt.Sprintf("%d tasks are too few: a recipe that saves %.0f%% would take about %d", t.tasks, 100*t.Aim, r.Needed)
	}
	return r
}
