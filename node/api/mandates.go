package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/steward"
	"github.com/surety-network/surety/store/feeds"
)

// Outcomes says what became of some actions.
type Outcomes struct {
	Outcomes   []govern.Report `json:"outcomes" minItems:"1" maxItems:"2000"`
	Correction bool            `json:"correction,omitzero" doc:"Let these lower the harm that was reported before."`
}

// Supposition is a call that is only to be explained.
type Supposition struct {
	Tool      string                    `json:"tool" maxLength:"200"`
	Arguments jsontext.Value            `json:"arguments,omitzero"`
	Facts     map[string]jsontext.Value `json:"facts,omitzero" doc:"What the gateway's lookups would give, by the fact's name."`
}

// Decisions is a page of an agent's decisions, newest first.
type Decisions struct {
	Decisions []govern.Decision `json:"decisions"`
}

// CanaryRequest asks for canaries now.
type CanaryRequest struct {
	Tasks int `json:"tasks" minimum:"1" maximum:"100"`
}

type agentInput[T any] struct {
	AgentRef
	Body T
}

type proposalInput struct {
	AgentRef
	steward.Wish
}

type decisionsInput struct {
	AgentRef
	govern.Query
}

type mandateRoutes struct{ *steward.Steward }

// MountMandates adds mandates, their decisions and outcomes. Each route takes the owner's or the admin token.
func (a *API) MountMandates(s *steward.Steward) {
	routes := mandateRoutes{s}
	Route(a.Public, "GET /v1/agents/{id}/mandate/proposal", "Draft a mandate from the agent's exam", routes.propose)
	Route(a.Public, "POST /v1/agents/{id}/mandate", "Put a mandate in force", routes.file, Created)
	Route(a.Public, "GET /v1/agents/{id}/mandate", "Show the mandate, its prices, the harm by period and any alarm", routes.status)
	Route(a.Public, "POST /v1/agents/{id}/mandate/explain", "Say what would become of a call", routes.explain)
	Route(a.Public, "GET /v1/agents/{id}/decisions", "List decisions with their grounds, or the audits that wait", routes.decisions)
	Route(a.Public, "POST /v1/agents/{id}/outcomes", "Report what became of actions", routes.outcomes)
	Route(a.Public, "POST /v1/agents/{id}/canaries", "Put canaries to the agent's server now", routes.canaries)
}

// governed is owned, except that the operator may also name another node's agent that calls here.
func (routes mandateRoutes) governed(ctx context.Context, ref string) (feeds.Agent, error) {
	if agent, facts, err := routes.Registry.Find(ref); err == nil && facts.Listed && caller(ctx).admin {
		return agent, nil
	}
	return owned(ctx, routes.Registry, ref)
}

func unmandated(err error) error {
	if errors.Is(err, govern.ErrNoMandate) {
		return problem.New(http.StatusNotFound, "%v; `surety mandate propose` drafts one", err)
	}
	return err
}

func (routes mandateRoutes) propose(ctx context.Context, in *proposalInput) (steward.Proposal, error) {
	agent, err := owned(ctx, routes.Registry, in.ID)
	if err != nil {
		return steward.Proposal{}, err
	}
	return routes.Propose(agent, in.Wish)
}

func (routes mandateRoutes) file(ctx context.Context, in *agentInput[steward.Request]) (steward.Filed, error) {
	agent, err := owned(ctx, routes.Registry, in.ID)
	if err != nil {
		return steward.Filed{}, err
	}
	return routes.File(ctx, agent, in.Body)
}

func (routes mandateRoutes) status(ctx context.Context, in *AgentRef) (status govern.Status, err error) {
	agent, err := routes.governed(ctx, in.ID)
	if err == nil {
		status, err = routes.Governor.Status(ctx, agent.ID)
	}
	return status, unmandated(err)
}

func (routes mandateRoutes) explain(ctx context.Context, in *agentInput[Supposition]) (d govern.Decision, err error) {
	agent, err := routes.governed(ctx, in.ID)
	if err == nil {
		d, err = routes.Governor.Explain(ctx, agent.ID, in.Body.Tool, in.Body.Arguments, in.Body.Facts)
	}
	return d, unmandated(err)
}

func (routes mandateRoutes) decisions(ctx context.Context, in *decisionsInput) (page Decisions, err error) {
	agent, err := routes.governed(ctx, in.ID)
	if err == nil {
		page.Decisions, err = routes.Governor.Decisions(agent.ID, in.Query)
	}
	return page, err
}

func (routes mandateRoutes) outcomes(ctx context.Context, in *agentInput[Outcomes]) (out govern.Recorded, err error) {
	agent, err := routes.governed(ctx, in.ID)
	if err != nil {
		return out, err
	}
	for i, report := range in.Body.Outcomes {
		if err := report.Check(); err != nil {
			return out, problem.Invalid(fmt.Sprintf("outcomes[%d]", i), "%v", err)
		}
	}
	out, err = routes.Governor.Report(ctx, agent.ID, in.Body.Outcomes, in.Body.Correction)
	return out, unmandated(err)
}

func (routes mandateRoutes) canaries(ctx context.Context, in *agentInput[CanaryRequest]) (steward.Canaried, error) {
	agent, err := owned(ctx, routes.Registry, in.ID)
	if err != nil {
		return steward.Canaried{}, err
	}
	return routes.Canaries(ctx, agent, in.Body.Tasks)
}
