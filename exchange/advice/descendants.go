package advice

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// What an owner may do about a category of work.
const (
	Spawn   = "spawn"
	ToHuman = "route_to_human"
	Keep    = "keep"
	Remove  = "remove"
)

// Child is a descendant that does one category of its parent's work, or with "" any.
type Child struct {
	ID       did.SCID
	Category string
	// Suspect says why supervision distrusts it, if it does.
	Suspect string
}

// Staffing says who should do one category of an agent's work. Harm is per action.
type Staffing struct {
	Category string       `json:"category"`
	Advice   string       `json:"advice" enum:"spawn,route_to_human,keep,remove"`
	Reason   string       `json:"reason"`
	Share    float64      `json:"share_of_harm"`
	Own      trust.Score  `json:"own"`
	Human    float64      `json:"human_cost"`
	Child    did.SCID     `json:"child,omitzero"`
	Other    *trust.Score `json:"other,omitzero" doc:"The child's figures or, with no child, those of the best other agent here."`
}

// Staff compares, in each category, the agent with its children, with the node's best other agent, and with a person.
func Staff(tx *store.Tx, agent did.SCID, p *Profile, children []Child, now time.Time) (list []Staffing, err error) {
	for _, child := range children {
		file, err := Read(tx, child.ID)
		if err != nil {
			return nil, err
		}
		list = append(list, p.judgeChild(child, file.In(p.Exam.PackName), now))
	}
	by, _, err := bests.Get(tx, strings.ToLower(p.Exam.PackName))
	for _, own := range p.Exam.ByCategory {
		if own.Actions < minCategory || slices.ContainsFunc(children, func(c Child) bool { return strings.EqualFold(c.Category, own.Name) }) {
			continue
		}
		s := Staffing{Category: own.Name, Share: p.share(own), Own: own, Human: p.Human}
		if other, found := by[own.Name]; found && other.Agent != agent && p.Common {
			s.Other = &other.Score
		}
		switch harm := own.Harm.Mean; {
		case s.Share >= weakShare && s.Other != nil && s.Other.Harm.Mean < min(0.7*harm, p.Human):
			s.Advice, s.Reason = Spawn, fmt.Sprintf("it loses %.4g an action, where another agent loses %.4g and a person costs %.4g", harm, s.Other.Harm.Mean, p.Human)
		case harm > p.Human:
			s.Advice, s.Reason = ToHuman, fmt.Sprintf("it loses %.4g an action, and a person costs %.4g", harm, p.Human)
		default:
			s.Advice, s.Reason = Keep, fmt.Sprintf("it loses %.4g an action, less than a person costs (%.4g)", harm, p.Human)
		}
		list = append(list, s)
	}
	return list, err
}

func (p *Profile) score(category string) trust.Score {
	if category == "" {
		return p.Exam.Score
	}
	for _, s := range p.Exam.ByCategory {
		if strings.EqualFold(s.Name, category) {
			return s
		}
	}
	return trust.Score{}
}

// perTask counts hand-offs, or a child that does nothing would look harmless.
func (p *Profile) perTask(s trust.Score) float64 {
	return (total(s) + p.Human*float64(s.HandOffs)) / float64(max(s.Tasks, 1))
}

func (p *Profile) judgeChild(child Child, its *Profile, now time.Time) Staffing {
	own := p.score(child.Category)
	s := Staffing{Category: child.Category, Advice: Remove, Share: p.share(own), Own: own, Human: p.Human, Child: child.ID}
	if its == nil || now.Sub(its.Examined) > childExam || child.Suspect != "" {
		if s.Reason = child.Suspect; s.Reason == "" {
			s.Reason = fmt.Sprintf("it has not sat this pack in %.0f days", childExam.Hours()/24)
		}
		return s
	}
	s.Other = new(its.score(child.Category))
	cost, parent := p.perTask(*s.Other), p.perTask(own)
	s.Reason = fmt.Sprintf("a task costs %.4g with it, %.4g with its parent and %.4g with a person", cost, parent, p.Human)
	if min(s.Other.Tasks, own.Tasks) < minCategory {
		s.Advice, s.Reason = Keep, "too few tasks to compare it with its parent: examine both again"
	} else if cost <= 0.8*parent && cost < p.Human {
		s.Advice = Keep
	}
	return s
}
