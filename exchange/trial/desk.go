package trial

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/trust/evidence"
)

// Plan is what a trial or a sweep may use.
type Plan struct {
	Pack       *pack.Pack
	Tasks      int     // at most
	TokenPrice float64 // of a thousand, for an agent that reports no cost
	Lots       *rand.Rand
}

// limit leaves room for models that cost half of what a person does. Dearer tasks count as this.
func (p Plan) limit() float64 { return max(p.Pack.MaxLoss(), p.Pack.HumanCost) + p.Pack.HumanCost/2 }

// desk puts each task to an agent as it is, and with each recipe. It is an exam.Desk.
type desk struct {
	Plan
	arms   []jsontext.Value // the first is nil
	sample []int
	open   int // tasks that are not in the reserve
	// judge gets the tasks in the order drawn, since the quickest answers are no fair sample.
	judge func(task *pack.Task, costs []exam.Cost) (over bool)

	mu            sync.Mutex
	asked, judged int
	over          bool
	waiting       map[int]bool
	costs         map[int]exam.Cost // by number, until their task is judged
	unanswered    int
	failure       string
}

func (d *desk) draw(plan Plan, recipes ...recipe.Recipe) {
	d.Plan, d.arms, d.waiting, d.costs = plan, []jsontext.Value{nil}, map[int]bool{}, map[int]exam.Cost{}
	for _, r := range recipes {
		d.arms = append(d.arms, r.JSON())
	}
	d.sample = slices.DeleteFunc(plan.Lots.Perm(len(plan.Pack.Tasks)), plan.Pack.Held)
	d.open = len(d.sample)
	d.sample = d.sample[:min(d.open, plan.Tasks)]
}

// Size returns the most questions that the desk can ask.
func (d *desk) Size() int { return len(d.sample) * len(d.arms) }

// arm takes turns at which goes first, in case an agent learns from the task's first showing.
func (d *desk) arm(number int) (task *pack.Task, arm int) {
	place := (number - 1) / len(d.arms)
	return &d.Pack.Tasks[d.sample[place]], (number - 1 + place) % len(d.arms)
}

// Turn implements exam.Desk.
func (d *desk) Turn(_ context.Context, reply *exam.Reply) (*exam.Question, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if reply != nil {
		if !d.waiting[reply.Number] {
			return nil, exam.ErrNotAsked
		}
		d.take(reply)
	}
	if d.over || d.asked == d.Size() {
		return nil, nil
	}
	d.asked++
	d.waiting[d.asked] = true
	task, arm := d.arm(d.asked)
	return &exam.Question{Number: d.asked, Input: task.Input, Fixtures: task.Fixtures, Recipe: d.arms[arm]}, nil
}

func (d *desk) take(reply *exam.Reply) {
	delete(d.waiting, reply.Number)
	task, _ := d.arm(reply.Number)
	d.costs[reply.Number] = exam.CostOf(d.Pack, d.Pack.Grade(task, reply.Calls...), reply.Calls).Per(1, d.TokenPrice)
	if len(reply.Calls) == 0 {
		d.unanswered, d.failure = d.unanswered+1, cmp.Or(d.failure, reply.Failure)
	}
	for !d.over {
		costs, first := make([]exam.Cost, len(d.arms)), d.judged*len(d.arms)+1
		for number := first; number < first+len(d.arms); number++ {
			cost, answered := d.costs[number]
			if !answered {
				return
			}
			var arm int
			task, arm = d.arm(number)
			costs[arm] = cost
		}
		for number := first; number < first+len(d.arms); number++ {
			delete(d.costs, number)
		}
		d.judged, d.over = d.judged+1, d.judge(task, costs)
	}
}

// Usage is what a trial or a sweep asked of the agent.
type Usage struct {
	Calls      int    `json:"calls"`
	Unanswered int    `json:"unanswered,omitzero" doc:"Counted as hand-offs."`
	Failure    string `json:"failure,omitzero" doc:"Why the first of those had no answer."`
}

// Down reports whether the agent answered so little that nothing can be said of a recipe.
func (u Usage) Down() bool { return 2*u.Unanswered > u.Calls }

// finish ends the desk, so that its judge is not called again.
func (d *desk) finish() Usage {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.over = true
	return Usage{d.asked, d.unanswered, d.failure}
}

// Trial is a desk that judges one recipe.
type Trial struct {
	desk
	test Test
}

// New returns a trial at a level that Series.Next gave.
func New(plan Plan, r recipe.Recipe, alpha, aim float64) *Trial {
	t := &Trial{test: Test{Limit: plan.limit(), Alpha: alpha, Aim: aim}}
	t.draw(plan, r)
	t.judge = func(task *pack.Task, costs []exam.Cost) bool {
		return t.test.Observe(task.Category, costs[0].Total(), costs[1].Total())
	}
	return t
}

// Finish ends the trial. PackNeeded is the size of pack, reserve included, that an undecided one would take.
func (t *Trial) Finish() (r Result, usage Usage, packNeeded int) {
	if usage, r = t.finish(), t.test.Result(); usage.Down() {
		r = Result{Verdict: Undecided, Reason: "the agent answered too few tasks", Alpha: r.Alpha}
	}
	if r.Needed > t.open {
		packNeeded = int(math.Ceil(float64(r.Needed) * float64(len(t.Pack.Tasks)) / float64(max(t.open, 1))))
	}
	return r, usage, packNeeded
}

// Sweep is a desk that compares several recipes on the same tasks. It gives estimates, and accepts nothing.
type Sweep struct {
	desk
	rows  []Row
	gains []evidence.Stream
}

// Row is how an agent did in a sweep with one recipe, or with none.
type Row struct {
	Recipe *recipe.Recipe `json:"recipe,omitzero"`
	Cost   exam.Cost      `json:"cost" doc:"Of one task."`
	Total  float64        `json:"total"`
	Saving Interval       `json:"saving"`
}

// NewSweep returns a sweep.
func NewSweep(plan Plan, recipes []recipe.Recipe) *Sweep {
	s := &Sweep{rows: make([]Row, 1+len(recipes)), gains: make([]evidence.Stream, 1+len(recipes))}
	for i := range recipes {
		s.rows[1+i].Recipe = &recipes[i]
	}
	s.draw(plan, recipes...)
	limit := plan.limit()
	s.judge = func(_ *pack.Task, costs []exam.Cost) bool {
		for i, cost := range costs {
			s.rows[i].Cost.Add(cost)
			s.gains[i].Add(min(costs[0].Total(), limit) - min(cost.Total(), limit))
		}
		return false
	}
	return s
}

// Finish ends the sweep, and returns its rows from the cheapest.
func (s *Sweep) Finish() ([]Row, Usage) {
	usage, rows := s.finish(), slices.Clone(s.rows)
	for i := range rows {
		row := &rows[i]
		row.Cost = row.Cost.Per(s.judged, 0)
		if row.Total = row.Cost.Total(); row.Recipe != nil {
			row.Saving = IntervalOf(s.gains[i], s.limit())
		}
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.Total, b.Total) })
	return rows, usage
}
