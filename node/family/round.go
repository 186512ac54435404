package family

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/steward"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/scan"
	"github.com/surety-network/surety/trust/supervision"
)

// terms returns the owner's terms for a family, or the defaults while it has none.
func (f *Family) terms(ctx context.Context, agent feeds.Agent) (mandate.Terms, error) {
	terms := mandate.Defaults()
	root, err := f.Line(ctx, agent.Root())
	if err == nil && root.Root != nil && root.Root.Mandate != nil {
		terms = root.Root.Mandate.Terms
	}
	terms.Supervision = terms.Supervision.WithDefaults()
	return terms, err
}

// Round holds a round of supervision now.
func (f *Family) Round(ctx context.Context, agent feeds.Agent) (View, error) {
	if _, facts, err := f.feeds().Agent(agent.ID); err != nil || facts.Revoked != nil {
		return View{}, cmp.Or(err, problem.New(http.StatusConflict, "the agent is revoked, which is final"))
	} else if agent.Parent() == "" {
		return View{}, errNoParent
	}
	return f.spread(ctx, agent, f.round(ctx, agent))
}

// round joins the descendant's round, if one is being held.
func (f *Family) round(ctx context.Context, agent feeds.Agent) error {
	_, err, _ := f.rounds.Do(string(agent.ID), func() (any, error) {
		line, err1 := f.Line(ctx, agent.ID)
		terms, err2 := f.terms(ctx, agent)
		row, err3 := f.Registry.Registration(agent.ID)
		if err := errors.Join(err1, err2, err3); err != nil {
			return nil, err
		}
		return nil, (&round{Family: f, line: line, terms: terms, serves: row.MCPURL != ""}).hold(ctx)
	})
	return err
}

// round is one look at a descendant.
type round struct {
	*Family
	line   *steward.Line
	terms  mandate.Terms
	serves bool
}

func (r *round) hold(ctx context.Context) error {
	agent, examined := r.line.Agent, r.serves && r.terms.Pack != ""
	var trouble error
	if r.serves {
		trouble = r.checkTools(ctx)
	}
	if examined && trouble == nil {
		trouble = r.putCanaries(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	revoke := false
	_, err := r.change(ctx, agent.ID, func(file *File) {
		wait := r.terms.Supervision.Round.Duration()
		if r.serves && !file.Scanned {
			wait = min(wait, retryRound)
		}
		file.Last, revoke = file.EndRound(examined)
		if file.Due, file.Trouble = time.Now().Add(wait), ""; trouble != nil {
			file.Trouble = clip(trouble.Error())
		}
	})
	if err == nil && revoke {
		_, err = r.Lifecycle.ByIssuer(ctx, agent, lifecycle.Change{Status: "revoked", Reason: "it kept failing in quarantine"})
	}
	return err
}

// checkTools proves and scans a new child's server, since its parent holds no
// token to ask for that. From then on only the owner can accept a change.
func (r *round) checkTools(ctx context.Context) error {
	agent := r.line.Agent
	file, _, err := files.Read(r.Registry.DB, string(agent.ID))
	if err != nil {
		return err
	}
	if _, unserved := r.Registry.Hosted(agent); unserved == nil || file.Scanned {
		err = r.Registry.Recheck(ctx, agent.ID)
	} else if _, err = r.Registry.CheckDomain(ctx, agent); err == nil {
		_, err = r.Registry.Scan(ctx, agent)
	}
	if err != nil {
		return err
	}
	_, unserved := r.Registry.Hosted(agent)
	_, err = r.change(ctx, agent.ID, func(file *File) {
		if file.Scanned = true; unserved != nil {
			file.Notice(supervision.Changed)
		}
	})
	return err
}

// putCanaries asks until the round is settled, so that one which raises doubt goes on longer.
func (r *round) putCanaries(ctx context.Context) error {
	p, tasks, err := r.tasks()
	if err != nil {
		return err
	}
	server, err := r.Examiner.Reach(ctx, r.line.Agent, p)
	if err != nil {
		return err
	}
	defer server.Close()
	lots := exam.Lots()
	for range supervision.MaxCanaries {
		task := tasks[lots.IntN(len(tasks))]
		reply := exam.Ask(ctx, server, exam.Question{Input: task.Input}, 0)
		said, _ := json.Marshal(reply) // it was read from JSON
		hidden, grade := scan.Worst(scan.Result(said)) == scan.Block, p.Grade(task, reply.Calls...)
		file, err := r.change(ctx, r.line.Agent.ID, func(file *File) {
			if hidden {
				file.Notice(supervision.Hidden)
			}
			if grade.Right || !grade.HandOff() {
				file.Graded(grade.Right, r.terms.Supervision.Tolerance)
			}
		})
		if err != nil || file.Settled() {
			return err
		} else if reply.Failure != "" {
			return errors.New(reply.Failure)
		}
	}
	return nil
}

// tasks returns the pack's tasks within the descendant's scope, less the reserve.
func (r *round) tasks() (p *pack.Pack, tasks []*pack.Task, err error) {
	if r.line.Lapse != "" || r.line.Root == nil {
		return nil, nil, errors.New(cmp.Or(r.line.Lapse, "the mandate has changed"))
	} else if r.line.Root.Version == "" {
		return nil, nil, fmt.Errorf("neither the operator nor the owner has brought a pack named %s, and the root has sat none", r.terms.Pack)
	}
	// To name a pack in a mandate gives no sight of it, but a root that has sat it has had that.
	root := examiner.Candidate{Agent: feeds.Agent{ID: r.line.Agent.Root()}, Operator: r.line.Root.Exam.Version != ""}
	if p, _, err = r.Examiner.Pack(root, r.line.Root.Version); err != nil {
		return nil, nil, err
	}
	for i := range p.Tasks {
		if r.line.Grant.Scope.Covers(p.Tasks[i].Category) && !p.Held(i) {
			tasks = append(tasks, &p.Tasks[i])
		}
	}
	if tasks == nil {
		err = fmt.Errorf("the pack %s has no tasks of the category %s", p.Name, r.line.Grant.Scope.Category)
	}
	return p, tasks, err
}
