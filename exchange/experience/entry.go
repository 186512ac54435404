// Package experience is what a node has learnt: the book of recipes and their
// effects, the controlled experiments behind it, its track record, and what its
// own audits and trials say of its peers.
package experience

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/evidence"
)

// Topic is a kind of work.
type Topic struct {
	Field    string `json:"field" doc:"The name of a task pack."`
	Category string `json:"category,omitzero" doc:"Left out for the whole field."`
}

// Subject is a recipe for a kind of work.
type Subject struct {
	Topic  `json:",inline"`
	Recipe recipe.Recipe `json:"recipe"`
}

// ID names the subject's entry in the book.
func (s Subject) ID() canon.CID { return s.tagged("") }

// tagged names the subject in a way that tells nothing to one who lacks the tag.
func (s Subject) tagged(tag string) canon.CID {
	return canon.Sum(fmt.Appendf(nil, "%q %q %q %s", tag, strings.ToLower(s.Field), strings.ToLower(s.Category), s.Recipe.JSON()))
}

// Check refuses a malformed subject.
func (s Subject) Check() error {
	if s.Field == "" || max(len(s.Field), len(s.Category)) > maxName {
		return fmt.Errorf("a recipe needs a field; that and its category have at most %d bytes", maxName)
	}
	return s.Recipe.Check()
}

// Source is the offer that an entry was imported from.
type Source struct {
	Peer  did.SCID  `json:"peer"`
	Offer canon.CID `json:"offer"`
}

// Entry is all that the node knows of one subject. Its weights are as of Updated.
type Entry struct {
	Subject `json:",inline"`
	Tag     string    `json:"tag"`
	Updated time.Time `json:"updated"`
	// Proof is 1 after an accepted trial, and fades with time and with each rejection.
	Proof float64 `json:"proof,omitzero"`
	// Refuted is 1 after a rejected trial, and fades likewise.
	Refuted float64 `json:"refuted,omitzero"`

	Trials int             `json:"trials,omitzero"`
	Gains  evidence.Stream `json:"gains,omitempty"` // by task, as shares of the most that one can cost
	Costs  float64         `json:"costs,omitzero"`  // of those tasks without the recipe, likewise

	Treated  int             `json:"treated,omitzero"`
	Controls int             `json:"controls,omitzero"`
	Scores   evidence.Stream `json:"scores,omitempty"` // by assignment of advice

	Reports   int         `json:"reports,omitzero"`
	Evidence  []canon.CID `json:"evidence,omitempty"` // assignments, accepted trials first
	Source    *Source     `json:"source,omitzero"`
	Offers    []canon.CID `json:"offers,omitempty"` // that this node has made of it
	Offered   time.Time   `json:"offered,omitzero"`
	Withdrawn bool        `json:"withdrawn,omitzero"`
}

func (e *Entry) fade(weight float64) {
	e.Proof, e.Refuted, e.Costs, e.Gains, e.Scores = e.Proof*weight, e.Refuted*weight, e.Costs*weight, e.Gains.Scaled(weight), e.Scores.Scaled(weight)
}

func (e *Entry) age(now time.Time) {
	if now.After(e.Updated) {
		e.fade(math.Exp2(-float64(now.Sub(e.Updated)) / float64(halfLife)))
		e.Updated = now
	}
}

func (e *Entry) addTrial(assignment canon.CID, r trial.Result) {
	switch r.Verdict {
	case trial.Accepted:
		e.Proof, e.Refuted, e.Evidence = 1, 0, slices.Insert(e.Evidence[:min(len(e.Evidence), maxEvidence-1)], 0, assignment)
	case trial.Rejected:
		e.fade(contradiction)
		e.Refuted = 1
	}
	if e.Trials++; r.Limit > 0 {
		for _, p := range r.Gains {
			e.Gains.Merge(evidence.Stream{{Value: p.Value / r.Limit, Count: p.Count}})
		}
		e.Costs += r.Cost * float64(r.Tasks) / r.Limit
	}
}

func (e *Entry) addAdvice(assignment canon.CID, o Opening) {
	if e.Scores.Add(o.score()); o.Assignment.Control {
		e.Controls++
	} else {
		e.Treated++
	}
	if len(e.Evidence) < maxEvidence {
		e.Evidence = append(e.Evidence, assignment)
	}
}

// Status is what the book makes of an entry.
type Status string

// The statuses. Only a proven entry is shared, or advised ahead of the stock recipes.
const (
	Proven       Status = "proven"
	Unproven     Status = "unproven"
	Faded        Status = "faded"
	Contradicted Status = "contradicted"
	Withdrawn    Status = "withdrawn"
)

// Lesson is an entry as it is shown. Effects are the share of a task's cost that the recipe saves.
type Lesson struct {
	ID       canon.CID `json:"id"`
	Subject  `json:",inline"`
	Status   Status          `json:"status" enum:"proven,unproven,faded,contradicted,withdrawn"`
	Effect   *trial.Interval `json:"effect,omitzero" doc:"In trials."`
	Trials   int             `json:"trials"`
	Advised  *trial.Interval `json:"effect_of_advice,omitzero" doc:"Of advising it, whether or not owners took the advice."`
	Treated  int             `json:"treated"`
	Controls int             `json:"controls"`
	Reports  int             `json:"uncontrolled_reports" doc:"They prove nothing."`
	Evidence []canon.CID     `json:"evidence" doc:"Assignments in the node's feed."`
	Source   *Source         `json:"source,omitzero"`
	Offer    canon.CID       `json:"offer,omitzero" doc:"Under which it is shared."`
}

// Saving returns the best estimate of the share that the recipe saves.
func (l Lesson) Saving() float64 { return cmp.Or(l.Effect, l.Advised, &trial.Interval{}).Mean }

// Offer returns the offer under which the entry is shared, or "".
func (e Entry) Offer(now time.Time) canon.CID {
	if len(e.Offers) == 0 || now.Sub(e.Offered) >= Validity {
		return ""
	}
	return e.Offers[len(e.Offers)-1]
}

// Lesson returns the entry as it stands at a time.
func (e Entry) Lesson(now time.Time) Lesson {
	e.age(now)
	l := Lesson{ID: e.ID(), Subject: e.Subject, Trials: e.Trials, Treated: e.Treated, Controls: e.Controls, Reports: e.Reports, Evidence: e.Evidence, Source: e.Source}
	if l.Offer = e.Offer(now); e.Costs > 0 {
		i, cost := trial.IntervalOf(e.Gains, 1), e.Costs/e.Gains.Count()
		l.Effect = &trial.Interval{Mean: i.Mean / cost, Lower: i.Lower / cost, Upper: min(1, i.Upper/cost)}
	}
	if e.Controls > 0 && e.Treated > 0 {
		l.Advised = new(trial.IntervalOf(e.Scores, maxScore))
	}
	switch {
	case e.Withdrawn:
		l.Status = Withdrawn
	case e.Refuted >= 0.5 || l.Advised != nil && l.Advised.Upper < 0:
		l.Status = Contradicted
	case e.Proof >= 0.5 || l.Advised != nil && l.Advised.Lower > 0:
		l.Status = Proven
	case e.Proof > 0:
		l.Status = Faded
	default:
		l.Status = Unproven
	}
	return l
}
