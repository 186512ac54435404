// Package harm prices an agent's actions and watches it for drift. A Book holds
// all that is known of one agent at one gateway, in a space that does not grow
// with its history. docs/mandates.md gives the method and its reasons.
package harm

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/surety-network/surety/trust/evidence"
	"github.com/surety-network/surety/trust/settings"
)

// Terms are the figures of a mandate that pricing needs.
type Terms struct {
	Budget float64          `json:"budget"` // for one period, at this gateway
	Period settings.Seconds `json:"period"`
	Risk   float64          `json:"risk"`   // the chance of an overrun that the owner accepts
	Human  float64          `json:"human"`  // what asking a person costs
	Severe float64          `json:"severe"` // the least loss that the drift test counts
	// Fixed is what each tool can lose, besides the amount that a call moves.
	Fixed map[string]float64 `json:"fixed"`
	// Checks differs whenever the checks that are asked for do.
	Checks string `json:"checks,omitzero"`
}

// Start returns the start of the period that holds a time. Days start at midnight UTC, and weeks on Monday.
func (t Terms) Start(at time.Time) time.Time { return at.UTC().Truncate(t.Period.Duration()) }

// Check is whether an agent looked before it acted.
type Check int

// The states of a check.
const (
	NotNeeded Check = iota
	Made
	Skipped
)

// Action is one call of a priced tool.
type Action struct {
	Time   time.Time `json:"time"`
	Tool   string    `json:"tool"`
	Amount float64   `json:"amount,omitzero"`
	Check  Check     `json:"check,omitzero"`
	Lane   Lane      `json:"lane,omitzero"`
	Alone  bool      `json:"alone,omitzero"` // it went through without a person

	// Book.Record sets the rest.
	Number   uint64  `json:"number"`
	Exposure float64 `json:"exposure"`
	Before   Volume  `json:"before,omitzero"` // of its kind and lane
}

func (a Action) kind() evidence.Kind { return evidence.KindOf(a.Tool, a.Amount) }

// Book is one agent's evidence and the load of its current period. The zero
// value knows nothing. It is not safe for concurrent use.
type Book struct {
	Actions uint64 `json:"actions"` // recorded so far
	// Version is that of the pack whose rules the agent works under.
	Version string `json:"version,omitzero"`
	// Agent is the owner's name for the version of the agent that was last examined.
	Agent string `json:"agent,omitzero"`
	// Evidence counts from Since, and from the action after Restart.
	Since   time.Time `json:"since"`
	Restart uint64    `json:"restart,omitzero"`
	// Exam is the newest. Void is the part of it from before the restart.
	Exam Sitting `json:"exam,omitzero"`
	Void Sitting `json:"void,omitzero"`

	Period time.Time `json:"period"`
	Harm   float64   `json:"harm,omitzero"` // known, in the period
	Kinds  []*kind   `json:"kinds"`

	Drift drift  `json:"drift"`
	Alarm *Alarm `json:"alarm,omitzero"`

	// What follows from the terms and the exam.
	terms      Terms
	tools      map[string]tool
	examSevere evidence.Rate
}

type kind struct {
	evidence.Kind `json:",inline"`
	Records       [lanes]record `json:"records"`
	Load          load          `json:"load,omitzero"`
	Open          load          `json:"open,omitzero"` // the part of Load that has no outcome yet

	exam tally
}

func (b *Book) find(k evidence.Kind) (int, bool) {
	return slices.BinarySearchFunc(b.Kinds, k, func(have *kind, want evidence.Kind) int { return have.Compare(want) })
}

func (b *Book) kind(k evidence.Kind) *kind {
	i, found := b.find(k)
	if !found {
		b.Kinds = slices.Insert(b.Kinds, i, &kind{Kind: k})
	}
	return b.Kinds[i]
}

// Copy returns a book that goes its own way.
func (b *Book) Copy() *Book {
	c := *b
	c.Kinds, c.Drift.Marks = slices.Clone(b.Kinds), slices.Clone(b.Drift.Marks)
	for i, k := range c.Kinds {
		c.Kinds[i] = new(*k)
	}
	if b.Alarm != nil {
		c.Alarm = new(*b.Alarm)
	}
	return &c
}

// weight makes later evidence count more, which ages all the rest without touching it.
func (b *Book) weight(at time.Time) float64 {
	return math.Exp2(float64(at.Sub(b.Since)) / float64(halfLife))
}

// Govern sets the terms. A book needs them before any other use, also after it has been read back.
func (b *Book) Govern(now time.Time, terms Terms) {
	if b.terms = terms; b.Since.IsZero() {
		b.Since = now
	}
	// A baseline says nothing of what is measured another way.
	if b.Drift.Asked != terms.Checks {
		b.Drift.Asked, b.Drift.Checks = terms.Checks, checkTest{}
	}
	if b.Drift.Severe != terms.Severe {
		b.Drift.Severe = terms.Severe
		b.forgetOutcomes()
	}
	b.readExam()
}

// Record numbers an action and adds it to the book, which may raise or clear an
// alarm. Recording its results again, in order, into an earlier copy of the book
// brings that copy up to date.
func (b *Book) Record(a Action) Action {
	if b.Actions++; a.Number == 0 {
		a.Number, a.Exposure = b.Actions, b.terms.Fixed[a.Tool]+a.Amount
	}
	b.Actions = a.Number
	k := b.kind(a.kind())
	r := &k.Records[a.Lane]
	a.Before, r.Made = r.Made, r.Made.plus(Volume{1, a.Amount}, b.weight(a.Time))
	b.turn(a.Time)
	if a.Alone {
		k.Load, k.Open = k.Load.plus(a.Exposure, 1), k.Open.plus(a.Exposure, 1)
	}
	b.watchCheck(a)
	return a
}

// turn begins a new period, if the time lies in one.
func (b *Book) turn(at time.Time) {
	if start := b.terms.Start(at); start.After(b.Period) {
		b.Period, b.Harm = start, 0
		for _, k := range b.Kinds {
			k.Load, k.Open = load{}, load{}
		}
	}
}

// Outcome is what became of a recorded action.
type Outcome struct {
	Action
	// Loss is what the action cost, or would have if it had been carried out.
	Loss float64
	// Earlier is the loss that this one corrects, if the action has had an outcome.
	Earlier *float64
	// Stopped says that the action was never carried out, so that it harmed nobody.
	Stopped bool
}

// Learn takes in outcomes, in any order, and tests for drift in the order of their actions.
func (b *Book) Learn(now time.Time, outcomes ...Outcome) {
	outcomes = slices.SortedStableFunc(slices.Values(outcomes), func(x, y Outcome) int { return cmp.Compare(x.Number, y.Number) })
	for _, o := range outcomes {
		k, earlier := b.kind(o.kind()), 0.0
		if o.Earlier != nil {
			earlier = *o.Earlier
		}
		if current := !o.Time.Before(b.Period); current && !o.Stopped {
			if b.Harm += o.Loss - earlier; o.Earlier == nil && o.Alone {
				k.Open = k.Open.plus(o.Exposure, -1)
			}
		}
		if o.Number <= b.Restart {
			continue // it speaks of other rules, or of the agent before an alarm
		}
		r, weight := &k.Records[o.Lane], b.weight(o.Time)
		r.cover(o.Before, Volume{weight, weight * o.Amount})
		if r.Known = r.Known.plus(graded(o.Amount, o.Exposure, o.Loss), weight); o.Earlier != nil {
			r.Known = r.Known.plus(graded(o.Amount, o.Exposure, earlier), -weight)
		}
		b.mark(now, o)
	}
	b.testOutcomes(now)
}

// restart drops the evidence. The period's load stays, since those actions were taken.
func (b *Book) restart(now time.Time) {
	b.Since, b.Restart = now, b.Actions
	if len(b.Exam.Cells) > 0 {
		b.Void = b.Exam
	}
	for _, k := range b.Kinds {
		k.Records = [lanes]record{}
	}
	b.forgetOutcomes()
	b.readExam()
}

// Rules moves the book to a version of the pack. Evidence and baseline start
// afresh, so that errors which follow from the change raise no alarm. A version
// that is not known is no change.
func (b *Book) Rules(now time.Time, version string) {
	if version == "" {
		return
	}
	if version != b.Version && b.Version != "" {
		b.Exam = Sitting{}
		b.restart(now)
	}
	b.Version = version
}
