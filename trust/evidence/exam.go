package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Exam is what an agent's exams on one version of a pack say about the price of
// its actions, over all sittings. An exam credential carries it, so any gateway
// that trusts the examiner can price with it. Money is in Currency.
type Exam struct {
	Pack     string  `json:"pack"`    // the name, which outlives versions
	Version  string  `json:"version"` // the CID
	Currency string  `json:"currency"`
	Budget   float64 `json:"budget"` // the pack's suggestion for one period
	Human    float64 `json:"human"`  // what asking a person costs
	// Stakes has every action of the pack that an agent can take alone.
	Stakes []Stake `json:"stakes"`
	// HandOffs counts the tasks that the agent left to a person or did not answer.
	HandOffs float64 `json:"hand_offs"`
	Cells    []Cell  `json:"cells"`
}

// Stake is what an action can lose: Fixed, and the amount that it moves.
type Stake struct {
	Action string  `json:"action"`
	Fixed  float64 `json:"fixed"`
	// Amount is the argument that holds the amount, if the action has one.
	Amount string `json:"amount,omitzero"`
	// Errors is what the action costs, less the amount, on each task of the pack
	// where it can be wrong. It stands for the errors that no exam has shown yet.
	Errors Stream `json:"errors,omitempty"`
}

// Kind is an action in one size band.
type Kind struct {
	Action string `json:"action"`
	// Band is the number of digits in the whole part of the amount.
	Band int `json:"band"`
}

// KindOf returns the kind of an action that moves amount, which is 0 if it moves none.
func KindOf(action string, amount float64) Kind {
	k := Kind{Action: action}
	for edge := 1.0; amount >= edge && k.Band < maxBand; edge *= 10 {
		k.Band++
	}
	return k
}

// Compare orders kinds by action, then by size.
func (k Kind) Compare(other Kind) int {
	return cmp.Or(cmp.Compare(k.Action, other.Action), cmp.Compare(k.Band, other.Band))
}

// Cell holds the graded actions of one kind.
type Cell struct {
	Kind   `json:",inline"`
	Amount float64 `json:"amount"` // in all
	Loss   Stream  `json:"loss"`
}

// Add records a task under the action that the agent took, right or wrong: the
// gateway sees what an agent does, not what it should have done.
func (e *Exam) Add(action string, amount, loss float64) {
	kind := KindOf(action, amount)
	i, found := slices.BinarySearchFunc(e.Cells, kind, Cell.Compare)
	if !found {
		e.Cells = slices.Insert(e.Cells, i, Cell{Kind: kind})
	}
	e.Cells[i].Amount += amount
	e.Cells[i].Loss.Add(loss)
}

// Tasks returns the number of tasks, hand-offs included.
func (e *Exam) Tasks() float64 {
	tasks := e.HandOffs
	for _, c := range e.Cells {
		tasks += c.Loss.Count()
	}
	return tasks
}

// Check refuses figures that no exam can have given.
func (e *Exam) Check() error {
	if len(e.Cells) > maxCells || len(e.Stakes) > maxCells {
		return fmt.Errorf("an exam may cover at most %d kinds of action", maxCells)
	}
	figures := []float64{e.Budget, e.Human, e.HandOffs}
	add := func(figure float64, s Stream) {
		figures = append(figures, figure)
		for _, p := range s {
			figures = append(figures, p.Value, p.Count)
		}
	}
	for _, s := range e.Stakes {
		add(s.Fixed, s.Errors)
	}
	for _, c := range e.Cells {
		add(c.Amount, c.Loss)
	}
	if slices.ContainsFunc(figures, func(f float64) bool { return math.IsNaN(f) || f < 0 || f > maxFigure }) {
		return errors.New("an exam has a figure that is negative or out of range")
	}
	return nil
}
