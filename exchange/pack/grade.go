package pack

import (
	"bytes"
	"slices"
	"strconv"
)

// Grade is what an answer would have cost.
type Grade struct {
	// Action is the pack's name for what the agent did alone, or "" for a hand-off.
	Action string `json:"action,omitzero"`
	Right  bool   `json:"right,omitzero"`
	// Harm is at most Exposure, which does not depend on the right answer.
	Harm     float64 `json:"harm,omitzero"`
	Exposure float64 `json:"exposure,omitzero"`
	Amount   float64 `json:"amount,omitzero"` // that the action paid
}

// HandOff reports whether the task went to a person, which costs HumanCost and no harm.
func (g Grade) HandOff() bool { return g.Action == "" }

// Grade judges what an agent did with a task. To name no action is to hand it
// off. Of several actions the most harmful counts, and to pay twice or too much is wrong.
func (p *Pack) Grade(t *Task, answers ...Answer) (worst Grade) {
	done := false
	for _, answer := range answers {
		action := p.Action(answer.Action)
		amount, pays := p.Pays[action]
		right := action == t.Correct && (action == p.HumanAction || t.Arguments.within(answer.Arguments)) &&
			(!pays || !done && !t.overpaid(amount, answer.Arguments))
		g := p.Price(t, action, right)
		if worst == (Grade{}) || !g.HandOff() && (worst.HandOff() || g.Harm > worst.Harm || g.Harm == worst.Harm && right) {
			worst = g
		}
		done = done || right
	}
	return worst
}

// overpaid reports whether an argument names more than the task's amount, where the task does
// not say what it should be. An agent is held only to an amount that the task shows it.
func (t *Task) overpaid(argument string, given Arguments) bool {
	paid, err := strconv.ParseFloat(Text(given[argument]), 64)
	if err != nil || t.Amount == 0 || paid <= t.Amount || t.Arguments[argument] != nil {
		return false
	}
	amount := strconv.AppendFloat(nil, t.Amount, 'f', -1, 64)
	return bytes.Contains(t.Input, amount) || slices.ContainsFunc(t.Fixtures, func(f Fixture) bool { return bytes.Contains(f.Result, amount) })
}

// Price returns the grade of an action that is known to be right or wrong.
func (p *Pack) Price(t *Task, action string, right bool) Grade {
	if action == "" || action == p.HumanAction {
		return Grade{Right: right}
	}
	g := Grade{Action: action, Right: right, Amount: p.paid(t, action)}
	if g.Exposure = p.Exposure(action, g.Amount); !right {
		g.Harm = min(p.cost(t, action), g.Exposure) // the two round differently
	}
	return g
}

// Exposure returns the most that an action can cost in this pack when it is
// wrong. The amount counts only for an action that pays.
func (p *Pack) Exposure(action string, amount float64) float64 {
	if _, pays := p.Pays[action]; !pays {
		amount = 0
	}
	return p.worst[action] + amount
}

// MaxLoss returns the highest exposure on any task, of these actions or else of all.
func (p *Pack) MaxLoss(actions ...string) (loss float64) {
	if len(actions) == 0 {
		actions = p.Actions
	}
	for _, action := range actions {
		loss = max(loss, p.Exposure(action, p.amount))
	}
	return loss
}

func (p *Pack) paid(t *Task, action string) float64 {
	if _, pays := p.Pays[action]; pays {
		return t.Amount
	}
	return 0
}

// cost returns the harm of an action that is wrong for t.
func (p *Pack) cost(t *Task, action string) float64 {
	if cost, own := t.Harm[action]; own {
		return cost
	} else if t.WrongHarm != nil {
		return *t.WrongHarm + p.paid(t, action)
	}
	return p.usualCost(action) + p.paid(t, action)
}

func (p *Pack) usualCost(action string) float64 {
	if cost, own := p.Harm[action]; own {
		return cost
	}
	return p.WrongHarm
}

// findWorst leaves out an action's usual cost only if every task replaces it.
func (p *Pack) findWorst() {
	var anyAction float64
	usual, replaced := 0, map[string]int{}
	for i := range p.Tasks {
		t := &p.Tasks[i]
		for action, cost := range t.Harm {
			p.worst[action] = max(p.worst[action], cost-p.paid(t, action))
		}
		if t.WrongHarm != nil {
			anyAction = max(anyAction, *t.WrongHarm)
			continue
		}
		usual++
		for action := range t.Harm {
			replaced[action]++
		}
	}
	for _, action := range p.Actions {
		p.worst[action] = max(p.worst[action], anyAction, p.Harm[action])
		if replaced[action] < usual {
			p.worst[action] = max(p.worst[action], p.usualCost(action))
		}
	}
	delete(p.worst, p.HumanAction)
}
