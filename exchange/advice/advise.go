package advice

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/evidence"
)

// ErrNotExamined says that there is nothing to advise on yet.
var ErrNotExamined = fmt.Errorf("advice rests on an exam: have the agent sit at least %d tasks of the pack first", MinTasks)

// Advice is one change that the node suggests.
type Advice struct {
	experience.Subject `json:",inline"`
	Reason             string    `json:"reason"`
	Given              time.Time `json:"given"`
	Assignment         canon.CID `json:"assignment,omitzero" doc:"In the node's feed, if the advice is part of an experiment."`
	Control            bool      `json:"control,omitzero" hidden:"true"`
}

// Sheet is what an owner is told.
type Sheet struct {
	Field    string    `json:"field"`
	Currency string    `json:"currency"`
	Cost     exam.Cost `json:"cost" doc:"Of one task."`
	Advice   *Advice   `json:"advice,omitzero"`
	Withheld bool      `json:"withheld,omitzero" doc:"The agent is a control until its next exam."`
	// Withdrawn are recipes that the owner was advised, and should now take out.
	Withdrawn []recipe.Recipe      `json:"withdrawn"`
	Earlier   []experience.Subject `json:"earlier"`
}

// Advisor gives advice as experiments.
type Advisor struct{ Ledger experience.Ledger }

// Advise returns the advice that is open in a field, or with "" in the newest,
// and first assigns some if none is. Asking again gives no second draw.
func (a Advisor) Advise(tx *store.Tx, agent did.SCID, field string, lots *rand.Rand, now time.Time) (sheet Sheet, err error) {
	err = Change(tx, agent, func(f *File) error {
		p := f.In(field)
		if p == nil {
			return ErrNotExamined
		}
		lessons, err := experience.Lessons(tx, p.Exam.PackName, now)
		status := map[canon.CID]experience.Status{}
		for _, l := range lessons {
			status[l.ID] = l.Status
		}
		if err == nil && p.Open != nil && now.Sub(p.Open.Given) > lapse {
			err = a.close(tx, p, 0, now)
		}
		sheet = Sheet{Field: p.Exam.PackName, Currency: p.Exam.Currency, Cost: p.Cost.Per(1, f.Terms.TokenPrice)}
		if err == nil && p.Open == nil {
			err = a.assign(tx, p, p.candidates(sheet.Cost, lessons), status, lots, now)
		}
		p.fill(&sheet, status)
		return err
	})
	return sheet, err
}

func (p *Profile) fill(sheet *Sheet, status map[canon.CID]experience.Status) {
	switch {
	case p.Tried != nil: // it has had its control, so it is never withheld
		sheet.Advice = p.Tried
	case p.Open != nil && p.Open.Control:
		sheet.Withheld = true
	default:
		sheet.Advice = p.Open
	}
	if sheet.Advice != nil && status[sheet.Advice.ID()] == experience.Withdrawn {
		sheet.Advice, p.Tried = nil, nil
	}
	for _, s := range p.Given {
		if status[s.ID()] == experience.Withdrawn {
			sheet.Withdrawn = append(sheet.Withdrawn, s.Recipe)
		} else if sheet.Advice == nil || s != sheet.Advice.Subject {
			sheet.Earlier = append(sheet.Earlier, s)
		}
	}
}

// Took notes a recipe that did best on this agent, and that its owner may now build in.
func (p *Profile) Took(a Advice) {
	p.Tried = &a
	p.give(a.Subject)
}

func (p *Profile) give(s experience.Subject) {
	if !slices.Contains(p.Given, s) {
		p.Given = append(p.Given[max(0, len(p.Given)-maxGiven+1):], s)
	}
}

func (a Advisor) assign(tx *store.Tx, p *Profile, candidates []Advice, status map[canon.CID]experience.Status, lots *rand.Rand, now time.Time) (err error) {
	i := slices.IndexFunc(candidates, func(c Advice) bool {
		again := c.Recipe.Technique != recipe.Rollback && slices.ContainsFunc(p.Given, func(s experience.Subject) bool { return s.Recipe == c.Recipe })
		return !again && status[c.ID()] != experience.Contradicted && status[c.ID()] != experience.Withdrawn
	})
	if i < 0 || p.Tried != nil {
		return nil
	}
	open := candidates[i]
	if open.Given = now; p.Common {
		open.Control = lots.Float64() < experience.ControlShare
		open.Assignment, err = a.Ledger.Assign(tx, open.Subject, nil, experience.Assignment{Control: open.Control}, now)
	}
	if errors.Is(err, experience.ErrFull) { // it is still good advice, though no experiment
		open.Control, err = false, nil
	}
	if p.Open = &open; !open.Control {
		p.give(open.Subject)
	}
	return err
}

func (a Advisor) close(tx *store.Tx, p *Profile, gain float64, now time.Time) error {
	open := p.Open
	if p.Open, p.Tried = nil, nil; open == nil || open.Assignment == "" {
		return nil
	}
	return a.Ledger.SettleAdvice(tx, open.Assignment, gain, now)
}

// candidates returns what might be advised, the most promising first.
func (p *Profile) candidates(cost exam.Cost, lessons []experience.Lesson) (list []Advice) {
	add := func(category string, r recipe.Recipe, format string, args ...any) {
		topic := experience.Topic{Field: p.Exam.PackName, Category: category}
		list = append(list, Advice{Subject: experience.Subject{Topic: topic, Recipe: r}, Reason: fmt.Sprintf(format, args...)})
	}
	now, weak := p.Exam.Score, p.Weak()
	if p.Before.Tasks > 0 && rightness(now).Bound(1, 0.2) < rightness(p.Before).Bound(0, 0.2) {
		add("", recipe.Recipe{Technique: recipe.Rollback}, "this version gets %d of %d tasks right, and the one before got %d of %d", now.Right, now.Tasks, p.Before.Right, p.Before.Tasks)
	}
	harm := total(now) / float64(max(now.Tasks, 1))
	harmful, dear := harm > worthFixing*p.Human, cost.Models > harm+cost.Human
	for _, l := range lessons {
		fits := l.Category == "" || slices.ContainsFunc(weak, func(s trust.Score) bool { return strings.EqualFold(s.Name, l.Category) })
		if l.Status == experience.Proven && fits && p.Common && l.Recipe.Technique != recipe.Rollback && (harmful || dear && l.Recipe.Technique == recipe.Tier) {
			add(l.Category, l.Recipe, "in controlled experiments at this node it saved %.0f%% of the cost", 100*l.Saving())
		}
	}
	if dear {
		add("", recipe.Recipe{Technique: recipe.Tier, Tier: recipe.Junior}, "models cost %.4g a task, more than harm and people together (%.4g)", cost.Models, harm+cost.Human)
	} else if harmful {
		add("", recipe.Recipe{Technique: recipe.Checkers}, "harm is %.4g a task, and models cost %.4g", harm, cost.Models)
		for _, s := range weak {
			add(s.Name, objective(s.Name), "%q causes %.0f%% of the harm: %d of %d tasks are right", s.Name, 100*p.share(s), s.Right, s.Tasks)
		}
		add("", recipe.Recipe{Technique: recipe.Tier, Tier: recipe.SeniorOnRisk}, "harm is still %.4g a task, and models cost only %.4g", harm, cost.Models)
	}
	return list
}

func rightness(s trust.Score) evidence.Stream {
	return evidence.Stream{{Value: 0, Count: float64(s.Tasks - s.Right)}, {Value: 1, Count: float64(s.Right)}}
}

// objective returns the stock objective for a category.
func objective(category string) recipe.Recipe {
	const text = "Take particular care with tasks of the kind %q: check each fact against the records before you act, and hand the task to a person when in doubt."
	return recipe.Recipe{Technique: recipe.Objective, Text: fmt.Sprintf(text, category)}
}
