package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/time/rate"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/verifier"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/settings"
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
	checks   *rate.Limiter // what owners ask for, each of which signs and may fetch
}

// MountAgents adds registration and the checks that earn credentials.
func (a *API) MountAgents(r *registry.Registry, v *verifier.Verifier) {
	routes := agentRoutes{registry: r, verifier: v, open: rate.NewLimiter(rate.Every(time.Second), 200), checks: rate.NewLimiter(5, 200)}
	Route(a.Public, "POST /v1/agents", "Register an agent, by name or by a signed card (admin or registration token)", routes.register, Created)
	Route(a.Admin, "GET /v1/agents", "List this node's agents", routes.list)
	Route(a.Public, "POST /v1/agents/{id}/domain-check", "Prove the agent's domain (owner's token)", check(routes, r.CheckDomain))
	Route(a.Public, "POST /v1/agents/{id}/scan", "Scan the agent's MCP servers and attest its card (owner's token)", check(routes, r.Scan))
	Route(a.Public, "POST /v1/agents/{id}/reputation", "Certify the agent's traffic at the gateway (owner's token)", check(routes, r.Reputation))
	Route(a.Admin, "POST /v1/admin/agents/{id}/owner-verified", "Certify who owns an agent of any node", routes.verifyOwner)
	Route(a.Admin, "POST /v1/admin/introductions", "Introduce another node as an issuer, or withdraw that",
		func(ctx context.Context, in *Body[registry.Introduction]) (registry.Certified, error) {
			return r.Introduce(ctx, in.Body)
		})
}

// registration is a request, or else a card, whose members are its own.
type registration struct {
	_ struct{} `additionalProperties:"true"`
	registry.Request
	// These are Xonta's, and have no effect.
	SLA    jsontext.Value `json:"sla_ms,omitzero" hidden:"true"`
	Level  jsontext.Value `json:"level,omitzero" hidden:"true"`
	Signed jsontext.Value `json:"require_signed_callers,omitzero" hidden:"true"`
}

type registerInput struct {
	Body    registration
	RawBody []byte
}

func (in *registerInput) request() (registry.Request, error) {
	text, err := settings.Text(in.RawBody)
	var members map[string]jsontext.Value
	if err = errors.Join(err, json.Unmarshal(text, &members)); err != nil {
		return registry.Request{}, problem.New(http.StatusBadRequest, "%v", err)
	}
	if members["agent"] != nil || members["signatures"] != nil {
		return registry.Request{Card: append(jsontext.Value(nil), text...)}, nil
	}
	if bad, ok := errors.AsType[*json.SemanticError](json.Unmarshal(text, new(registration), json.RejectUnknownMembers(true))); ok {
		return registry.Request{}, noSuchField(bad.JSONPointer.LastToken())
	}
	return in.Body.Request, nil
}

func noSuchField(name string) error {
	if name == "owner_did" || name == "owner_public_key" { // Xonta's
		return problem.Invalid(name, "an owner's key must be in the agent's DID log: leave this out and use the owner_token, or keep your own keys with `surety agent register --node URL`")
	}
	return problem.Invalid(name, "no such field: a registration has name, mcp_url, owner and did, and a card needs its signature")
}

func (routes agentRoutes) register(ctx context.Context, in *registerInput) (registry.Registered, error) {
	who := caller(ctx)
	switch tokens := who.api.tokens; {
	case who.admin || who.holds(tokens.Registration):
	case !tokens.OpenRegistration:
		return registry.Registered{}, who.refuse("this node's admin or registration token")
	case !routes.open.Allow():
		return registry.Registered{}, errBusy
	}
	req, err := in.request()
	if err != nil {
		return registry.Registered{}, err
	}
	return routes.registry.Register(ctx, req)
}

var errBusy = problem.New(http.StatusTooManyRequests, "this node has had too many such requests; try again in a minute")

// about is the input of a route under /v1/agents/ID whose body may be left out.
type about[T any] struct {
	AgentRef
	Body *T
}

func (in about[T]) body() T { return *cmp.Or(in.Body, new(T)) }

// forOwner makes a route for an agent's owner, within an allowance, or for the operator.
func forOwner[In, Out any](r *registry.Registry, allowance *rate.Limiter, run func(context.Context, feeds.Agent, In) (Out, error)) func(context.Context, *about[In]) (Out, error) {
	return func(ctx context.Context, in *about[In]) (out Out, err error) {
		agent, err := owned(ctx, r, in.ID)
		if err == nil {
			err = allow(ctx, allowance)
		}
		if err != nil {
			return out, err
		}
		return run(ctx, agent, in.body())
	}
}

// check is forOwner for a route that takes no body.
func check[Out any](routes agentRoutes, run func(context.Context, feeds.Agent) (Out, error)) func(context.Context, *AgentRef) (Out, error) {
	handle := forOwner(routes.registry, routes.checks, func(ctx context.Context, agent feeds.Agent, _ struct{}) (Out, error) { return run(ctx, agent) })
	return func(ctx context.Context, in *AgentRef) (Out, error) {
		return handle(ctx, &about[struct{}]{AgentRef: *in})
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

type ownerInput struct {
	AgentRef
	Body registry.OwnerCheck
}

func (routes agentRoutes) verifyOwner(ctx context.Context, in *ownerInput) (registry.Certified, error) {
	agent, _, err := routes.registry.Find(in.ID)
	if err != nil {
		return registry.Certified{}, err
	}
	return routes.registry.VerifyOwner(ctx, agent, in.Body)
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
