package api

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/verifier"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// AgentRef is the input of a route under /v1/agents/ID.
type AgentRef struct {
	ID string `path:"id" maxLength:"1024" doc:"The agent's id or DID, or its name on this node."`
}

// AgentRow is one of the node's agents.
type AgentRow struct {
	ID   did.SCID `json:"id"`
	DID  string   `json:"did"`
	Name string   `json:"name"`
	trust.Standing
}

// AgentPage is a page of the node's agents.
type AgentPage struct {
	Agents []AgentRow `json:"agents"`
	Next   string     `json:"next,omitzero" doc:"Pass as after for the next page."`
}

type agentRoutes struct {
	registry *registry.Registry
	verifier *verifier.Verifier
	open     *rate.Limiter // registrations without a token
	checks   *rate.Limiter // checks that owners ask for, each of which fetches and signs
}

// MountAgents adds registration and the checks that earn credentials.
func (a *API) MountAgents(r *registry.Registry, v *verifier.Verifier) {
	routes := agentRoutes{registry: r, verifier: v, open: rate.NewLimiter(rate.Every(time.Second), 200), checks: rate.NewLimiter(5, 200)}
	Route(a.Public, "POST /v1/agents", "Register an agent (admin or registration token)", routes.register, Created)
	Route(a.Admin, "GET /v1/agents", "List this node's agents", routes.list)
	Route(a.Public, "POST /v1/agents/{id}/domain-check", "Prove the agent's domain (owner's token)", check(routes, r.CheckDomain))
	Route(a.Public, "POST /v1/agents/{id}/scan", "Scan the agent's MCP server (owner's token)", check(routes, r.Scan))
}

func (routes agentRoutes) register(ctx context.Context, in *Body[registry.Request]) (registry.Registered, error) {
	who := caller(ctx)
	switch tokens := who.api.tokens; {
	case who.admin || who.holds(tokens.Registration):
	case !tokens.OpenRegistration:
		return registry.Registered{}, who.refuse("this node's admin or registration token")
	case !routes.open.Allow():
		return registry.Registered{}, errBusy
	}
	return routes.registry.Register(ctx, in.Body)
}

var errBusy = problem.New(http.StatusTooManyRequests, "this node has had too many such requests; try again in a minute")

func check[Out any](routes agentRoutes, run func(context.Context, feeds.Agent) (Out, error)) func(context.Context, *AgentRef) (Out, error) {
	return func(ctx context.Context, in *AgentRef) (out Out, err error) {
		agent, err := owned(ctx, routes.registry, in.ID)
		if err != nil {
			return out, err
		}
		if !caller(ctx).admin && !routes.checks.Allow() {
			return out, errBusy
		}
		return run(ctx, agent)
	}
}

// owned returns one of this node's agents, if the request is its owner's or the operator's.
func owned(ctx context.Context, r *registry.Registry, ref string) (feeds.Agent, error) {
	agent, _, err := r.Own(ref)
	who := caller(ctx)
	if err != nil || who.admin {
		return agent, err
	}
	ok, err := r.OwnedBy(agent.ID, who.token)
	if err == nil && !ok {
		err = who.refuse("the agent's owner_token")
	}
	return agent, err
}

type listInput struct {
	After string `query:"after" maxLength:"200"`
	Limit int    `query:"limit" minimum:"1" maximum:"1000" default:"200"`
}

func (routes agentRoutes) list(_ context.Context, in *listInput) (page AgentPage, err error) {
	ids, err := routes.registry.List(in.After, in.Limit)
	for _, id := range ids {
		agent, standing, err := routes.verifier.Standing(id)
		if err != nil {
			return page, err
		}
		if agent.Name != "" { // a recovery may have cut it from the feed
			page.Agents = append(page.Agents, AgentRow{ID: id, DID: agent.DID, Name: agent.Name, Standing: standing})
		}
	}
	if len(ids) == in.Limit && len(page.Agents) > 0 {
		page.Next = page.Agents[len(page.Agents)-1].Name
	}
	return page, err
}
