// Package advice tells an owner what would lower an agent's cost: harm, human
// time and models together. It only advises, and never changes an agent.
package advice

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

const (
	files = store.Table[File]("advice")
	bests = store.Table[map[string]best]("advice-best") // by field, then by category
)

// File is what the node keeps on one agent in order to advise its owner.
type File struct {
	Terms     Terms     `json:"terms"`
	Consented time.Time `json:"consented,omitzero"`
	Profiles  []Profile `json:"profiles"` // the newest first
}

// Terms is what an owner has agreed to.
type Terms struct {
	Calls      int     `json:"calls" minimum:"0" maximum:"10000000" doc:"How many more calls the node may make to try peers' recipes."`
	TokenPrice float64 `json:"token_price,omitzero" minimum:"0" maximum:"1e10" doc:"Of a thousand tokens, for an agent that reports no cost."`
}

// Profile is how an agent does in one field.
type Profile struct {
	Exam     trust.Exam `json:"exam"`
	Examined time.Time  `json:"examined"`
	Human    float64    `json:"human"`
	// Cost is that of a task in the newest sitting.
	Cost exam.Cost `json:"cost"`
	// Before is how the agent's version before did.
	Before trust.Score `json:"before,omitzero"`
	// Common is true for the operator's packs. Only those enter the book, or an owner could write in it.
	Common bool `json:"common,omitzero"`

	// Tried did best on this very agent, in a trial or a sweep since its last exam.
	Tried *Advice              `json:"tried,omitzero"`
	Open  *Advice              `json:"open,omitzero"`
	Given []experience.Subject `json:"given,omitempty"`
}

type best struct {
	Agent did.SCID    `json:"agent"`
	Score trust.Score `json:"score"`
}

// Read returns an agent's file.
func Read(tx *store.Tx, agent did.SCID) (File, error) {
	f, _, err := files.Get(tx, string(agent))
	return f, err
}

// Change applies fn to an agent's file.
func Change(tx *store.Tx, agent did.SCID, fn func(*File) error) error {
	f, err := Read(tx, agent)
	if err == nil {
		err = fn(&f)
	}
	return cmp.Or(err, files.Put(tx, string(agent), f))
}

// In returns the profile for a field, or with "" the newest; or nil.
func (f *File) In(field string) *Profile {
	i := slices.IndexFunc(f.Profiles, func(p Profile) bool { return field == "" || strings.EqualFold(p.Exam.PackName, field) })
	if i < 0 {
		return nil
	}
	return &f.Profiles[i]
}

// Examined takes in an exam's result, which also measures the advice that is open.
func (a Advisor) Examined(tx *store.Tx, agent did.SCID, r exam.Result, human float64, common bool, now time.Time) error {
	if r.Category != "" || r.Sitting.Tasks < MinTasks {
		return nil
	}
	return Change(tx, agent, func(f *File) error {
		p := *cmp.Or(f.In(r.PackName), &Profile{})
		cost := r.Sitting.Cost.Per(r.Sitting.Tasks, 0)
		gain := experience.Gain(p.Cost.Per(1, f.Terms.TokenPrice).Total(), cost.Per(1, f.Terms.TokenPrice).Total())
		if !common || r.Pack != p.Exam.Pack {
			gain = 0 // other rules measure nothing
		}
		err := a.close(tx, &p, gain, now)
		if r.Attempt != p.Exam.Attempt {
			p.Before = p.Exam.Score
		}
		p.Exam, p.Examined, p.Human, p.Cost, p.Common = r.Exam, now, human, cost, common
		p.Exam.Evidence, p.Exam.ByAction, p.Exam.ByCategory = nil, nil, r.ByCategory[:min(len(r.ByCategory), maxGiven)]
		others := slices.DeleteFunc(f.Profiles, func(o Profile) bool { return strings.EqualFold(o.Exam.PackName, r.PackName) })
		f.Profiles = slices.Insert(others[:min(len(others), maxFields-1)], 0, p)
		if !common {
			return err
		}
		return errors.Join(err, noteBest(tx, agent, p.Exam))
	})
}

func noteBest(tx *store.Tx, agent did.SCID, e trust.Exam) error {
	by, _, err := bests.Get(tx, strings.ToLower(e.PackName))
	if by == nil {
		by = map[string]best{}
	}
	for _, s := range e.ByCategory {
		if held, found := by[s.Name]; s.Actions >= minCategory && (!found || held.Agent == agent || s.Harm.Upper < held.Score.Harm.Upper) {
			by[s.Name] = best{agent, s}
		}
	}
	return errors.Join(err, bests.Put(tx, strings.ToLower(e.PackName), by))
}

func total(s trust.Score) float64 { return s.Harm.Mean * float64(s.Actions) }

// share returns a category's part in the agent's harm.
func (p *Profile) share(s trust.Score) float64 { return total(s) / cmp.Or(total(p.Exam.Score), 1) }

// Weak returns the categories that cause much of the harm or are often wrong, the most harmful first.
func (p *Profile) Weak() (weak []trust.Score) {
	for _, s := range p.Exam.ByCategory {
		if s.Tasks >= minCategory && (p.share(s) >= weakShare || float64(s.Right) < weakRight*float64(s.Tasks)) {
			weak = append(weak, s)
		}
	}
	return weak
}
