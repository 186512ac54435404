package api

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/node/family"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/settings"
)

type familyRoutes struct {
	*family.Family
	signed *rate.Limiter // requests that may carry no token
}

type routeInput struct {
	AgentRef
	Category string `query:"category" maxLength:"200"`
}

// MountFamilies adds descendants and their supervision.
func (a *API) MountFamilies(f *family.Family) {
	// An amount is a number or a string, and checks itself.
	a.Public.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[settings.Amount](), reflect.TypeFor[json.RawMessage]())
	routes, rounds := familyRoutes{f, rate.NewLimiter(100, 1000)}, rate.NewLimiter(1, 100)
	supervise := func(run func(context.Context, feeds.Agent) (family.View, error)) func(context.Context, *about[struct{}]) (family.View, error) {
		return forRootOwner(f.Registry, rounds, func(ctx context.Context, agent feeds.Agent, _ struct{}) (family.View, error) { return run(ctx, agent) })
	}
	Route(a.Public, "POST /v1/agents/{id}/children", "Hire a child (the parent's signature, or the owner's token)", routes.hire, Created)
	Route(a.Public, "GET /v1/agents/{id}/family", "Show an agent's ancestors, children and supervision (owner's token)", routes.view)
	Route(a.Public, "GET /v1/agents/{id}/route", "Say whether a child or the agent itself should do a category of work", routes.route)
	Route(a.Public, "POST /v1/agents/{id}/dismiss", "Revoke a descendant by an ancestor's signed order", routes.dismiss)
	Route(a.Public, "POST /v1/agents/{id}/round", "Hold a round of supervision now (the root's owner's token)", supervise(f.Round))
	Route(a.Public, "POST /v1/agents/{id}/release", "Trust a descendant again, or free a revoked one's place (the root's owner's token)", supervise(f.Release))
}

// open returns one of this node's agents to anyone, within an allowance.
func (routes familyRoutes) open(ctx context.Context, ref string) (feeds.Agent, error) {
	if err := allow(ctx, routes.signed); err != nil {
		return feeds.Agent{}, err
	}
	agent, _, err := routes.Registry.Own(ref)
	return agent, err
}

// ownsRoot fails unless the request is the operator's, or that of the owner of the whole family.
func ownsRoot(ctx context.Context, r *registry.Registry, agent feeds.Agent) error {
	_, err := owned(ctx, r, string(agent.Root()))
	return err
}

// forRootOwner is forOwner for what no descendant's own token may ask.
func forRootOwner[In, Out any](r *registry.Registry, allowance *rate.Limiter, run func(context.Context, feeds.Agent, In) (Out, error)) func(context.Context, *about[In]) (Out, error) {
	return forOwner(r, allowance, func(ctx context.Context, agent feeds.Agent, in In) (out Out, err error) {
		if err := ownsRoot(ctx, r, agent); err != nil {
			return out, err
		}
		return run(ctx, agent, in)
	})
}

func (routes familyRoutes) hire(ctx context.Context, in *agentInput[family.Request]) (family.Hired, error) {
	parent, err := routes.open(ctx, in.ID)
	if g := in.Body.Grant; err == nil && in.Body.Lineage == nil {
		_, err = owned(ctx, routes.Registry, in.ID)
	} else if err == nil && (g.Tools != nil || g.Rate != 0 || g.Budget != nil || g.Children != nil || g.Scope.Category != "") {
		err = problem.Field(http.StatusUnprocessableEntity, "lineage", "it holds the grant, so give none beside it")
	}
	if err != nil {
		return family.Hired{}, err
	}
	return routes.Hire(ctx, parent, in.Body, ownsRoot(ctx, routes.Registry, parent) == nil)
}

func (routes familyRoutes) view(ctx context.Context, in *AgentRef) (family.View, error) {
	agent, err := mandateRoutes{routes.Steward}.governed(ctx, in.ID)
	if err != nil {
		return family.View{}, err
	}
	return routes.View(ctx, agent)
}

func (routes familyRoutes) route(ctx context.Context, in *routeInput) (family.Worker, error) {
	agent, err := routes.open(ctx, in.ID)
	if err != nil {
		return family.Worker{}, err
	}
	return routes.Route(ctx, agent, in.Category)
}

func (routes familyRoutes) dismiss(ctx context.Context, in *agentInput[OrderRequest]) (lifecycle.Changed, error) {
	agent, err := routes.open(ctx, in.ID)
	if err != nil {
		return lifecycle.Changed{}, err
	}
	return routes.Dismiss(ctx, agent, in.Body.Order)
}
