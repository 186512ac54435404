package harm

import (
	"math"
	"time"

	"github.com/surety-network/surety/trust/evidence"
)

// Price is what an action is expected to cost, and whether it may go through alone.
type Price struct {
	Exposure float64 `json:"exposure" doc:"What is lost if the action is wrong."`
	Loss     float64 `json:"estimated_loss"`
	Evidence float64 `json:"evidence" doc:"How many graded actions like this one the estimate rests on."`
	Chance   float64 `json:"chance_over_budget" doc:"Of ending the period over budget, with this action."`
	Bar      Bar     `json:"bar,omitzero" enum:"alarm,loss,risk" doc:"What keeps it from going through alone."`
}

// Bar is why an action goes to a person.
type Bar string

// The bars.
const (
	BarAlarm Bar = "alarm" // a drift alarm stands, or this very action raises one
	BarLoss  Bar = "loss"  // asking is cheaper
	BarRisk  Bar = "risk"  // the period would be too likely to end over budget
)

// Price prices an action by its time, tool, amount and check. It changes nothing.
func (b *Book) Price(a Action) Price {
	p := b.price(a, 1)
	if checks := b.Drift.Checks; b.Alarm != nil || checks.observe(a.Check) {
		p.Bar = BarAlarm
	}
	return p
}

// price prices the last of several equal actions.
func (b *Book) price(a Action, count float64) Price {
	this := &kind{Kind: a.kind()}
	if i, found := b.find(this.Kind); found {
		this = b.Kinds[i]
	}
	p := Price{Exposure: b.terms.Fixed[a.Tool] + a.Amount}
	if p.Exposure == 0 {
		return p
	}
	scale := 1 / b.weight(a.Time)
	e := b.estimate(this, p.Exposure, scale)
	p.Loss, p.Evidence = p.Exposure*min(1, e.share()), e.actions-1

	// Risk that was taken is spent even if all went well, so the period is judged
	// as from its start. Once harm is known, it is also judged from there.
	current := !b.terms.Start(a.Time).After(b.Period)
	chance := func(room float64, of func(*kind) load) float64 {
		f := forecast{room: room}
		var own load
		for _, k := range b.Kinds {
			if current && k == this {
				own = of(k)
			} else if current {
				b.foresee(&f, k, of(k), scale)
			}
		}
		b.foresee(&f, this, own.plus(p.Exposure, count), scale)
		return f.overrun()
	}
	switch room := b.terms.Budget - b.Harm*indicator(current); {
	case room <= 0:
		p.Chance = 1
	case room < b.terms.Budget:
		p.Chance = chance(room, func(k *kind) load { return k.Open })
		fallthrough
	default:
		p.Chance = max(p.Chance, chance(b.terms.Budget, func(k *kind) load { return k.Load }))
	}

	switch {
	case p.Loss >= b.terms.Human:
		p.Bar = BarLoss
	case p.Chance > b.terms.Risk:
		p.Bar = BarRisk
	}
	return p
}

func (b *Book) estimate(k *kind, exposure, scale float64) estimate {
	return b.tools[k.Action].estimate(k.exam, &k.Records, exposure, scale)
}

func (b *Book) foresee(f *forecast, k *kind, l load, scale float64) {
	if l.Exposure > 1e-9 && l.Squares > 0 { // what is left of a load after its outcomes may be rounding
		f.add(l, b.estimate(k, l.size(), scale))
	}
}

// Bound returns the harm that the actions of a time's period stay within, but for the terms' risk.
func (b *Book) Bound(at time.Time) float64 {
	if b.terms.Start(at).After(b.Period) {
		return 0
	}
	var low, high float64
	for _, k := range b.Kinds {
		high += max(0, k.Open.Exposure)
	}
	for high-low > 0.005*high && high > 1e-6 {
		f := forecast{room: (low + high) / 2}
		for _, k := range b.Kinds {
			b.foresee(&f, k, k.Open, 1/b.weight(at))
		}
		if f.overrun() <= b.terms.Risk {
			high = f.room
		} else {
			low = f.room
		}
	}
	return math.Round(100*(b.Harm+high)) / 100
}

// Prospect is how one kind of action would fare in a fresh period.
type Prospect struct {
	evidence.Kind `json:",inline"`
	Tasks         float64 `json:"evidence" doc:"How many graded actions the price rests on."`
	Silent        float64 `json:"without_outcome,omitzero" doc:"Actions between the first and last outcome that have none."`
	Exposure      float64 `json:"exposure" doc:"Of an average action of this kind."`
	Loss          float64 `json:"estimated_loss"`
	Alone         bool    `json:"alone"`
	PerPeriod     int     `json:"per_period" doc:"How many would go through alone in a period, if the agent did nothing else."`
	MoreTasks     int     `json:"more_tasks,omitzero" doc:"Further exam tasks, as well done, that would raise per_period by half."`
}

// Outlook returns the prospects that an exam alone gives, under the pack's costs and a budget for one period.
func Outlook(e evidence.Exam, budget float64) []Prospect {
	terms := Terms{Budget: budget, Risk: DefaultRisk, Human: e.Human, Fixed: map[string]float64{}}
	for _, s := range e.Stakes {
		terms.Fixed[s.Action] = s.Fixed
	}
	now := time.Unix(0, 0)
	b := Book{Exam: Sitting{Exam: e, Time: now}}
	b.Govern(now, terms)
	return b.Outlook(now)
}

// Outlook returns the prospect of each kind of action that the book knows.
func (b *Book) Outlook(now time.Time) (list []Prospect) {
	for _, k := range b.Kinds {
		seen, silent := k.exam.Volume, 0.0
		for i := range k.Records {
			seen, silent = seen.plus(k.Records[i].Made, 1), silent+k.Records[i].silent().Count
		}
		if _, priced := b.terms.Fixed[k.Action]; !priced || seen.Count < 1e-6 {
			continue
		}
		// A book of this kind alone, in which its exam can be made larger.
		trial := &kind{Kind: k.Kind, Records: k.Records, exam: k.exam}
		fresh := Book{Since: b.Since, Kinds: []*kind{trial}, terms: b.terms, tools: b.tools}
		a := Action{Time: now, Tool: k.Action, Amount: seen.Amount / seen.Count}
		fits := func(count int) bool { return fresh.price(a, float64(count)).Bar == "" }

		price := fresh.price(a, 1)
		p := Prospect{Kind: k.Kind, Tasks: price.Evidence, Silent: silent / b.weight(now), Exposure: price.Exposure, Loss: price.Loss}
		if b.Alarm == nil {
			p.PerPeriod, _ = evidence.Least(func(n int) bool { return n >= maxPerPeriod || !fits(n+1) })
		}
		p.Alone = p.PerPeriod > 0
		if tasks := b.Exam.Tasks(); tasks > 0 && b.Alarm == nil {
			more, possible := evidence.Least(func(more int) bool {
				trial.exam = k.exam.plus(k.exam, float64(more)/tasks)
				return fits(p.PerPeriod + max(1, p.PerPeriod/2))
			})
			if possible {
				p.MoreTasks = more
			}
		}
		list = append(list, p)
	}
	return list
}
