package rulebook

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/trust/evidence"
	"github.com/surety-network/surety/trust/mandate"
)

// ErrNoTasks means that a pack holds nothing out.
var ErrNoTasks = errors.New("the pack has no tasks in reserve")

// Verdict is what became of one proposed rule.
type Verdict struct {
	Rule     Rule   `json:"rule"`
	Accepted bool   `json:"accepted"`
	Reason   string `json:"reason"`
	Tasks    int    `json:"tasks" doc:"On which it was tried."`
}

// Merge is what trying some rules showed. Costs are for one task: harm, and people's time.
type Merge struct {
	Tasks    int       `json:"tasks"`
	Before   float64   `json:"cost_before"`
	After    float64   `json:"cost_after"`
	Verdicts []Verdict `json:"verdicts"`
	Credits  []Credit  `json:"credits"`
}

// Accepted returns the rules to add to the book.
func (m Merge) Accepted() (rules []Rule) {
	for _, v := range m.Verdicts {
		if v.Accepted {
			rules = append(rules, v.Rule)
		}
	}
	return rules
}

// bench is an agent and the tasks on which books are tried.
type bench struct {
	*pack.Pack
	agent exam.Agent
	tasks []*pack.Task
	all   []int // the tasks' numbers
	limit float64

	fired map[*compiled][]*pack.Answer // by task
	asked map[string][]*float64        // the agent's own costs, by its prose and then by task
}

// Try tries each proposed rule, in order, on top of the book and those accepted
// before it, and then takes each contributor's out again. It uses only the pack's
// reserve. What no rule decides goes to the agent or, if that is nil, to a person.
func Try(ctx context.Context, p *pack.Pack, agent exam.Agent, book, proposed Book) (m Merge, err error) {
	b := newBench(p, agent, slices.Concat(book, proposed))
	if m.Tasks = len(b.tasks); m.Tasks == 0 {
		return m, ErrNoTasks
	}
	merged := slices.Clone(book)
	for _, rule := range proposed {
		v, err := b.try(ctx, merged, rule, alpha/float64(len(proposed)))
		if err != nil {
			return m, err
		}
		if m.Verdicts = append(m.Verdicts, v); v.Accepted {
			merged = append(merged, rule)
		}
	}
	before, err1 := b.costs(ctx, book, b.all)
	after, err2 := b.costs(ctx, merged, b.all)
	if err := errors.Join(err1, err2); err != nil {
		return m, err
	}
	for i := range b.all {
		m.Before, m.After = m.Before+before[i]/float64(m.Tasks), m.After+after[i]/float64(m.Tasks)
	}
	m.Credits, err = b.ablate(ctx, book, merged[len(book):])
	return m, err
}

func newBench(p *pack.Pack, agent exam.Agent, rules Book) *bench {
	b := &bench{Pack: p, agent: agent, limit: max(p.MaxLoss(), p.HumanCost), fired: map[*compiled][]*pack.Answer{}, asked: map[string][]*float64{}}
	for _, i := range exam.Lots().Perm(len(p.Tasks)) {
		if !p.Held(i) || len(b.tasks) == maxTasks {
			continue
		}
		b.all, b.tasks = append(b.all, len(b.tasks)), append(b.tasks, &p.Tasks[i])
		task := variables(p.Tasks[i].Input)
		for _, rule := range rules {
			b.fired[rule] = append(b.fired[rule], rule.answer(task))
		}
	}
	return b
}

func (b *bench) cost(task int, answers ...pack.Answer) float64 {
	grade := b.Grade(b.tasks[task], answers...)
	if grade.HandOff() {
		return b.HumanCost
	}
	return grade.Harm
}

// costs returns what some tasks cost under a book. The agent is asked no question twice.
func (b *bench) costs(ctx context.Context, book Book, tasks []int) ([]float64, error) {
	costs, prose := make([]float64, len(tasks)), book.recipe()
	if b.asked[prose.Text] == nil {
		b.asked[prose.Text] = make([]*float64, len(b.tasks))
	}
	group, asking := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for n, task := range tasks {
		known := &b.asked[prose.Text][task]
		switch answer := book.decide(func(c *compiled) *pack.Answer { return b.fired[c][task] }); {
		case answer != nil:
			costs[n] = b.cost(task, *answer)
		case b.agent == nil:
			costs[n] = b.HumanCost
		case *known != nil:
			costs[n] = **known
		default:
			group.Go(func() (err error) {
				costs[n], err = b.ask(asking, task, prose)
				*known = &costs[n]
				return err
			})
		}
	}
	return costs, errors.Join(group.Wait(), ctx.Err())
}

// ask fails with the agent, since any rule would seem to improve on one that is down.
func (b *bench) ask(ctx context.Context, task int, prose recipe.Recipe) (float64, error) {
	q := exam.Question{Input: b.tasks[task].Input}
	if prose.Text != "" {
		q.Recipe = prose.JSON()
	}
	reply := exam.Ask(ctx, b.agent, q, 0)
	if reply.Failure != "" {
		return 0, fmt.Errorf("the agent failed on a task: %s", reply.Failure)
	}
	return b.cost(task, reply.Calls...), nil
}

// pairs returns the costs of some tasks under two books.
func (b *bench) pairs(ctx context.Context, without, with Book, tasks []int) (before, after []float64, err error) {
	if before, err = b.costs(ctx, without, tasks); err == nil {
		after, err = b.costs(ctx, with, tasks)
	}
	return before, after, err
}

func (b *bench) savings(ctx context.Context, without, with Book, tasks []int) (saved evidence.Stream, err error) {
	before, after, err := b.pairs(ctx, without, with, tasks)
	for i := range after {
		saved.Add(before[i] - after[i])
	}
	return saved, err
}

// reach returns the tasks that a rule can change, inside and outside its category.
// They follow from the inputs alone, so a trial on just those is still fair.
func (b *bench) reach(rule *compiled) (inside, outside []int) {
	for i, task := range b.tasks {
		switch {
		case rule.Text == "" && b.fired[rule][i] == nil:
		case mandate.Scope{Category: rule.Category}.Covers(task.Category):
			inside = append(inside, i)
		default:
			outside = append(outside, i)
		}
	}
	return inside, outside
}

func (b *bench) try(ctx context.Context, book Book, rule *compiled, alpha float64) (Verdict, error) {
	v, with := Verdict{Rule: rule.Rule}, append(slices.Clone(book), rule)
	inside, outside := b.reach(rule)
	switch {
	case len(with) > MaxRules || len(with.recipe().Text) > recipe.MaxText:
		v.Reason = "the book has no room for it"
	case rule.Text != "" && b.agent == nil:
		v.Reason = "prose can be tried only on an agent with a server that takes recipes"
	case rule.Text == "" && outside != nil:
		v.Reason = fmt.Sprintf("it also decides tasks outside its category, such as those of %q", b.tasks[outside[0]].Category)
	case inside == nil:
		v.Reason = "it has no effect: it applies to no task"
	}
	if v.Reason != "" {
		return v, nil
	}
	v, err := b.test(ctx, v, book, with, inside, alpha)
	if !v.Accepted || outside == nil {
		return v, err
	}
	elsewhere, err := b.savings(ctx, book, with, outside)
	if elsewhere.Against(0, b.limit) >= -math.Log(vetoAlpha) {
		v.Accepted, v.Reason = false, "it makes tasks outside its category worse"
	}
	return v, err
}

// test is the trial of one rule on the tasks that it can change.
func (b *bench) test(ctx context.Context, v Verdict, without, with Book, tasks []int, alpha float64) (Verdict, error) {
	t, over, changed := trial.Test{Limit: b.limit, Alpha: alpha, Aim: trial.DefaultAim}, false, false
	if v.Rule.Text != "" {
		t.Aim = proseAim
	}
	for some := range slices.Chunk(tasks, batch) {
		before, after, err := b.pairs(ctx, without, with, some)
		if err != nil {
			return v, err
		}
		for i, task := range some {
			over, changed = t.Observe(b.tasks[task].Category, before[i], after[i]), changed || before[i] != after[i]
		}
		if over {
			break
		}
	}
	result := t.Result()
	if v.Accepted, v.Reason, v.Tasks = result.Verdict == trial.Accepted, result.Reason, result.Tasks; !changed {
		v.Reason = "it has no effect: no task costs more or less with it"
	}
	return v, nil
}

// ablate credits each author of the added rules with what is lost without them.
func (b *bench) ablate(ctx context.Context, book, added Book) (credits []Credit, err error) {
	total := 0.0
	for _, rule := range added {
		if slices.ContainsFunc(credits, func(c Credit) bool { return c.Agent == rule.By }) {
			continue
		}
		others := slices.DeleteFunc(slices.Clone(added), func(c *compiled) bool { return c.By == rule.By })
		saved, err := b.savings(ctx, slices.Concat(book, others), slices.Concat(book, added), b.all)
		if err != nil {
			return nil, err
		}
		credits = append(credits, Credit{Agent: rule.By, Rules: len(added) - len(others), Saving: trial.IntervalOf(saved, b.limit)})
		total += max(saved.Mean(), 0)
	}
	credits = slices.DeleteFunc(credits, func(c Credit) bool { return c.Saving.Mean <= 0 })
	for i := range credits {
		credits[i].Share = credits[i].Saving.Mean / total
	}
	return credits, nil
}
