package steward

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
)

func (s *Steward) setRate(agent did.SCID, perSecond float64) {
	if s.rates.Delete(agent); perSecond > 0 {
		s.rates.Store(agent, perSecond)
	}
}

// putCanaries draws each canary's moment at random, so that an agent cannot tell it by the clock.
func (s *Steward) putCanaries(ctx context.Context) error {
	err := s.Registry.DB.View(func(tx *store.Tx) error {
		return filings.Scan(tx, "", "", func(agent string, f filing) bool {
			if f.CanariesPerSecond > 0 {
				s.rates.LoadOrStore(did.SCID(agent), f.CanariesPerSecond)
			}
			return true
		})
	})
	var group errgroup.Group
	group.SetLimit(canariesAtOnce)
	for ticks := time.Tick(tick); err == nil; {
		select {
		case <-ctx.Done():
			return group.Wait()
		case <-ticks:
		}
		for agent, rate := range s.rates.Range {
			due := rate.(float64)*tick.Seconds() + rand.Float64()
			if due >= 1 {
				group.TryGo(func() error { return s.putDue(ctx, agent.(did.SCID), min(int(due), MaxCanaries)) })
			}
		}
	}
	return err
}

func (s *Steward) putDue(ctx context.Context, id did.SCID, tasks int) error {
	agent, facts, err := s.feeds.Agent(id)
	if facts.Revoked != nil {
		s.setRate(id, 0)
	} else if err == nil {
		_, err = s.Canaries(ctx, agent, tasks)
	}
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("could not put a canary", "agent", agent.Name, "cause", err)
	}
	return nil
}

// Canaried is how an agent did on some canaries.
type Canaried struct {
	Tasks    int `json:"tasks"`
	Wrong    int `json:"wrong"`
	HandOffs int `json:"hand_offs"`
}

// Canaries puts tasks of the mandate's pack to an agent's server, one at a time, and grades them.
func (s *Steward) Canaries(ctx context.Context, agent feeds.Agent, tasks int) (out Canaried, err error) {
	papers, err := s.papers(ctx, agent.ID)
	if err != nil || papers == nil || papers.Version == "" {
		return out, cmp.Or(err, problem.New(http.StatusConflict, "the agent has no mandate in force that names a pack of this node's"))
	}
	// To name a pack in a mandate gives no sight of it, but an agent that has sat it has had that.
	p, _, err := s.Examiner.Pack(examiner.Candidate{Agent: agent, Operator: papers.Exam.Version != ""}, papers.Version)
	if err != nil {
		return out, err
	}
	for ; out.Tasks < tasks; out.Tasks++ {
		task, err := s.Examiner.Hall.Canary(string(agent.ID), p)
		if err != nil {
			return out, err
		}
		grade, err := s.Examiner.Ask(ctx, agent, p, task)
		if err != nil {
			return out, err
		}
		if grade.HandOff() {
			out.HandOffs++
			continue
		} else if !grade.Right {
			out.Wrong++
		}
		if err := s.Governor.Canary(ctx, agent.ID, papers.Version, grade.Action, grade.Amount, grade.Harm); err != nil {
			return out, err
		}
	}
	return out, nil
}
