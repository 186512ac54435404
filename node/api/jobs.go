package api

import (
	"context"
	stdjson "encoding/json"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/node/jobs"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/job"
	"github.com/surety-network/surety/trust/settings"
)

type signerKey struct{}

// signable returns a place for routes that an agent may sign as it signs its calls, and whose sums may be numbers or strings.
func (a *API) signable(g *expose.Gateway) huma.API {
	a.Public.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[settings.Amount](), reflect.TypeFor[stdjson.RawMessage]())
	group := huma.NewGroup(a.Public)
	group.UseMiddleware(func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		if r.Header.Get("Signature") == "" {
			next(ctx)
		} else if agent, refusal := g.Signer(r, MaxBody); refusal != nil {
			refusal.WriteProblem(w)
		} else {
			next(huma.WithValue(ctx, signerKey{}, agent))
		}
	})
	return group
}

// signer returns the agent that signed the request, or "".
func signer(ctx context.Context) did.SCID {
	agent, _ := ctx.Value(signerKey{}).(did.SCID)
	return agent
}

// JobRef is the input of a route under /v1/jobs/ID.
type JobRef struct {
	Job string `path:"job" maxLength:"100"`
}

type jobInput[T any] struct {
	JobRef
	Body T
}

type jobOrder struct {
	job.Terms
	Window int `json:"window,omitzero" hidden:"true"` // Xonta's; the tests here need none
}

// JobQuery asks for a page of jobs.
type JobQuery struct {
	After string `query:"after" maxLength:"100"`
	Limit int    `query:"limit" minimum:"1" maximum:"200" default:"50"`
}

type agentJobsInput struct {
	AgentRef
	JobQuery
}

// role is who may call a job's route, besides the owner and the operator.
type role int

const (
	worker role = 1 << iota
	checker
)

type jobRoutes struct{ *jobs.Desk }

// MountJobs adds bulk jobs and audits.
func (a *API) MountJobs(d *jobs.Desk, g *expose.Gateway) {
	routes, on := jobRoutes{d}, a.signable(g)
	Route(a.Public, "POST /v1/agents/{id}/jobs", "Start a bulk job, or an audit of a knowledge base (owner's token)", routes.start, Created)
	Route(a.Public, "GET /v1/agents/{id}/jobs", "List an agent's jobs (owner's token)", routes.list)
	Route(a.Admin, "GET /v1/jobs", "List all jobs", func(_ context.Context, in *JobQuery) (jobs.Page, error) { return d.List("", in.After, in.Limit) })
	Route(on, "GET /v1/jobs/{job}", "Show a job and its forecast (agent, checker or owner)", readJob(routes, worker|checker, d.Status))
	Route(on, "POST /v1/jobs/{job}/progress", "Report rows (agent or owner)", changeJob(routes, worker, d.Report))
	Route(on, "GET /v1/jobs/{job}/sample", "List the rows that were drawn for checking (checker or owner)", readJob(routes, checker, d.Sample))
	Route(on, "POST /v1/jobs/{job}/verify", "Say what the checks found (checker or owner)", changeJob(routes, checker, d.Verify))
	Route(on, "POST /v1/jobs/{job}/decision", "Continue a job within bounds, or end it (owner alone)", changeJob(routes, 0, d.Decide))
}

func (routes jobRoutes) start(ctx context.Context, in *agentInput[jobOrder]) (jobs.Started, error) {
	agent, err := owned(ctx, routes.Registry, in.ID)
	if err != nil {
		return jobs.Started{}, err
	}
	return routes.Start(agent, in.Body.Terms)
}

func (routes jobRoutes) list(ctx context.Context, in *agentJobsInput) (jobs.Page, error) {
	agent, err := owned(ctx, routes.Registry, in.ID)
	if err != nil {
		return jobs.Page{}, err
	}
	return routes.List(agent.ID, in.After, in.Limit)
}

func (routes jobRoutes) permit(ctx context.Context, id string, roles role) error {
	p, err := routes.Parties(id)
	if err != nil {
		return err
	}
	works, err := routes.Works(p, caller(ctx).token, signer(ctx))
	checks := p.Checker != "" && signer(ctx) == p.Checker
	switch {
	case err != nil || works && roles&worker != 0 || checks && roles&checker != 0:
		return err
	case works:
		return problem.New(http.StatusForbidden, "an agent can neither check its own job nor decide on it")
	case signer(ctx) != "":
		return problem.New(http.StatusForbidden, "the agent that signed has no such part in this job")
	}
	_, err = owned(ctx, routes.Registry, string(p.Agent))
	return err
}

func readJob[Out any](routes jobRoutes, roles role, read func(string) (Out, error)) func(context.Context, *JobRef) (Out, error) {
	return func(ctx context.Context, in *JobRef) (out Out, err error) {
		if err := routes.permit(ctx, in.Job, roles); err != nil {
			return out, err
		}
		return read(in.Job)
	}
}

func changeJob[In any](routes jobRoutes, roles role, change func(string, In) (jobs.Status, error)) func(context.Context, *jobInput[In]) (jobs.Status, error) {
	return func(ctx context.Context, in *jobInput[In]) (jobs.Status, error) {
		if err := routes.permit(ctx, in.Job, roles); err != nil {
			return jobs.Status{}, err
		}
		return change(in.Job, in.Body)
	}
}
