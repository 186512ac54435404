// Package examiner holds exams for the node's agents, and certifies the results.
package examiner

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/node/examinee"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/store/feeds"
)

// Examiner is the node as one who examines.
type Examiner struct {
	Registry *registry.Registry
	Packs    *pack.Shelf
	Hall     *exam.Hall
	Desks    Desks
	// Examined, if set, hears of each result of a registered agent.
	Examined func(context.Context, feeds.Agent, pack.Shelved, exam.Result) error

	finishing sync.Mutex // so that the newest credential has the most answers
}

// Candidate is who is examined, and on whose word.
type Candidate struct {
	// Agent is empty for one that is not registered, which only the operator may bring.
	Agent    feeds.Agent
	Label    string // what such an agent's sittings are kept under
	Operator bool
}

// Pace is how an owner wants an agent to be asked.
type Pace struct {
	Concurrency    int     `json:"concurrency,omitzero" minimum:"1" maximum:"256" doc:"Default 8."`
	TimeoutSeconds float64 `json:"timeout_seconds,omitzero" exclusiveMinimum:"0" maximum:"1800" doc:"For one answer. Default 60."`
}

// Timeout returns the time for one answer.
func (p Pace) Timeout() time.Duration {
	return cmp.Or(time.Duration(p.TimeoutSeconds*float64(time.Second)), exam.DefaultTimeout)
}

// Request asks for a sitting.
type Request struct {
	Field      string         `json:"field" minLength:"1" maxLength:"200" doc:"The pack's id or name."`
	Tasks      int            `json:"tasks,omitzero" minimum:"1" maximum:"100000" doc:"Default 40."`
	Budget     float64        `json:"budget,omitzero" minimum:"0" maximum:"1e15" doc:"The harm that can be borne in one period. Default: the pack's."`
	Category   string         `json:"category,omitzero" maxLength:"200"`
	Seed       jsontext.Value `json:"seed,omitzero" doc:"It has no effect: the node draws the sample."`
	Version    string         `json:"agent_version,omitzero" maxLength:"100" doc:"A new name starts the agent's evidence afresh, with wider bounds."`
	OwnerWrote bool           `json:"owner_wrote_pack,omitzero" doc:"Say so of a pack that the node takes for the operator's own."`
	Pace       `json:",inline"`
}

// Begun is an open desk, for one who runs the agent.
type Begun struct {
	ID    string     `json:"id"`
	Tasks int        `json:"tasks"`
	Paper exam.Paper `json:"paper"`
}

type sitting struct {
	*exam.Sitting
	who    Candidate
	pack   pack.Shelved
	budget float64
	holds  bool // the pack, and so may see its answers
}

// Pack returns a pack that a candidate may be examined on.
func (e *Examiner) Pack(who Candidate, ref string) (*pack.Pack, pack.Shelved, error) {
	if _, facts, err := e.Registry.Issuer.Feeds.Agent(who.Agent.ID); err != nil || facts.Revoked != nil {
		return nil, pack.Shelved{}, cmp.Or(err, problem.New(http.StatusConflict, "the agent is revoked, which is final; register a new one"))
	}
	row, err := e.Packs.Find(ref)
	if errors.Is(err, pack.ErrNotFound) || err == nil && !who.Operator && !row.Listed && !slices.Contains(row.Agents, who.Agent.ID) {
		return nil, row, problem.Field(http.StatusNotFound, "field", "this node offers no pack %.80q; GET /v1/fields lists them", ref)
	} else if err != nil {
		return nil, row, err
	}
	p, err := e.Packs.Get(string(row.ID))
	return p, row, err
}

// Begin draws a sample for an agent that its owner will run.
func (e *Examiner) Begin(who Candidate, req Request) (Begun, error) { return e.begin(who, req, true) }

func (e *Examiner) begin(who Candidate, req Request, ownerRuns bool) (Begun, error) {
	if !who.Operator && req.Tasks > maxOwnerTasks {
		return Begun{}, problem.Invalid("tasks", "one sitting has at most %d; retakes add up", maxOwnerTasks)
	}
	p, row, err := e.Pack(who, req.Field)
	if err != nil {
		return Begun{}, err
	}
	s, err := e.Hall.Begin(exam.Entry{
		Candidate: cmp.Or(string(who.Agent.ID), "label:"+who.Label), Pack: p, Tasks: req.Tasks,
		Category: req.Category, Version: req.Version, OwnerWrote: req.OwnerWrote || row.Known, OwnerRan: ownerRuns,
	})
	if errors.Is(err, exam.ErrNoTasks) {
		return Begun{}, problem.Invalid("category", "%v", err)
	} else if err != nil {
		return Begun{}, err
	}
	holds := who.Operator || slices.Contains(row.Agents, who.Agent.ID)
	id, err := e.Desks.Open(who, sitting{s, who, row, req.Budget, holds}, s.Size(), req.Timeout())
	return Begun{ID: id, Tasks: s.Size(), Paper: exam.PaperOf(p)}, err
}

// Finish ends a sitting and, for a registered agent, certifies the result.
func (e *Examiner) Finish(ctx context.Context, id string) (exam.Result, error) {
	s, err := Close[sitting](&e.Desks, id)
	if err != nil {
		return exam.Result{}, err
	}
	e.finishing.Lock()
	defer e.finishing.Unlock()
	r, err := s.Finish(s.budget)
	if !s.holds {
		r.Sitting.Mistakes = nil
	}
	if err != nil || s.who.Agent.ID == "" || r.Tasks == 0 {
		return r, err
	}
	r.ID = s.who.Agent.DID
	if r.Credential, err = e.Registry.Certify(ctx, s.who.Agent, r.Claims(r.ID), exam.Validity); err == nil && e.Examined != nil {
		err = e.Examined(ctx, s.who.Agent, s.pack, r)
	}
	return r, err
}

// Reach connects to the server of an agent whose domain is proven. Close it.
func (e *Examiner) Reach(ctx context.Context, agent feeds.Agent, p *pack.Pack) (*examinee.Server, error) {
	if row, err := e.Registry.Registration(agent.ID); err == nil && row.MCPURL == "" {
		return nil, problem.New(http.StatusConflict,
			"the agent has no mcp_url, so the node cannot put tasks to it: examine it with --agent and either --run CMD or -- CMD")
	}
	at, err := e.Registry.Endpoint(agent)
	if err != nil {
		return nil, err
	}
	server, err := examinee.Connect(ctx, at, p.Tool, p.Arg)
	if err != nil {
		return nil, problem.New(http.StatusUnprocessableEntity, "not examined: %s: %v", at.URL, err)
	}
	return server, nil
}

// FieldExam puts a whole sitting to an agent's server.
func (e *Examiner) FieldExam(ctx context.Context, who Candidate, req Request) (exam.Result, error) {
	p, _, err := e.Pack(who, req.Field)
	if err != nil {
		return exam.Result{}, err
	}
	server, err := e.Reach(ctx, who.Agent, p)
	if err != nil {
		return exam.Result{}, err
	}
	defer server.Close()
	begun, err := e.begin(who, req, false)
	if err != nil {
		return exam.Result{}, err
	}
	return Conduct(ctx, &e.Desks, begun.ID, server, req.Pace, e.Finish)
}

// Conduct puts an open desk's questions to an agent, and finishes it even if the caller hangs up.
func Conduct[R any](ctx context.Context, desks *Desks, id string, agent exam.Agent, pace Pace, finish func(context.Context, string) (R, error)) (R, error) {
	err := exam.Put(ctx, desks.At(id), agent, exam.Pace{Concurrency: pace.Concurrency, Timeout: pace.Timeout()})
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	r, finishErr := finish(finishing, id)
	return r, cmp.Or(err, finishErr)
}

// Ask puts one task to an agent's server, outside any exam.
func (e *Examiner) Ask(ctx context.Context, agent feeds.Agent, p *pack.Pack, task *pack.Task) (pack.Grade, error) {
	server, err := e.Reach(ctx, agent, p)
	if err != nil {
		return pack.Grade{}, err
	}
	defer server.Close()
	return p.Grade(task, exam.Ask(ctx, server, exam.Question{Input: task.Input}, 0).Calls...), ctx.Err()
}
