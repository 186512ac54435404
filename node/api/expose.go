package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/node/hosting"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/scan"
)

// Exposed is a server that has been put behind the gateway.
type Exposed struct {
	Name  string        `json:"name"`
	URL   string        `json:"url"`
	Tools []scan.Report `json:"tools"`
}

// Allowed is a grant as it was stored.
type Allowed struct {
	admit.Grant
	URL      string   `json:"url"`
	Unlisted []string `json:"unlisted,omitempty" doc:"Granted tools that the server did not list when it was exposed."`
}

type exposeRoutes struct {
	gateway  *expose.Gateway
	registry *registry.Registry
}

// MountExpose adds the gateway, the operator's hold on it, and the test that goes through it.
func (a *API) MountExpose(g *expose.Gateway, r *registry.Registry) {
	routes := exposeRoutes{gateway: g, registry: r}
	a.Mux.Handle(expose.Pattern, g)
	Route(a.Admin, "GET /v1/admin/gateway", "List the exposed servers, the grants and the blocks",
		func(context.Context, *struct{}) (expose.State, error) { return g.State(), nil })
	Route(a.Admin, "POST /v1/admin/servers", "Put a tool server at /gw/NAME/mcp", routes.expose)
	Route(a.Admin, "DELETE /v1/admin/servers/{name}", "Take a server away, with its grants", routes.remove)
	Route(a.Admin, "POST /v1/admin/grants", "Let an agent, or an issuer's agents, call a server's tools", routes.allow)
	Route(a.Admin, "DELETE /v1/admin/grants/{name}/{id}", "Withdraw a grant", routes.disallow)
	Route(a.Admin, "POST /v1/admin/blocks", "Cut an agent or an issuer off from this gateway at once", routes.block)
	Route(a.Admin, "DELETE /v1/admin/blocks/{id}", "Lift a block", routes.unblock)
	Route(a.Public, "POST /v1/agents/{id}/test", "Have the node's tester call the agent through the gateway (owner's token)",
		forOwner(r, rate.NewLimiter(rate.Every(10*time.Second), 50), hosting.Tester{Registry: r, Gateway: g}.Run))
}

func exposeProblem(err error) error {
	switch {
	case errors.Is(err, expose.ErrNoServer), errors.Is(err, admit.ErrNoRule):
		return problem.New(http.StatusNotFound, "%v", err)
	case errors.Is(err, expose.ErrInvalid), errors.Is(err, admit.ErrTooMany):
		return problem.New(http.StatusUnprocessableEntity, "%v", err)
	}
	return err
}

// ServerRef is the input of a route about an exposed server.
type ServerRef struct {
	Name string `path:"name" maxLength:"1024"`
}

func (routes exposeRoutes) expose(ctx context.Context, in *Body[expose.Server]) (Exposed, error) {
	tools, err := routes.gateway.Expose(ctx, in.Body)
	return Exposed{Name: in.Body.Name, URL: routes.registry.Issuer.URL("gw", in.Body.Name, "mcp"), Tools: tools}, exposeProblem(err)
}

func (routes exposeRoutes) remove(ctx context.Context, in *ServerRef) (struct{}, error) {
	return struct{}{}, exposeProblem(routes.gateway.Remove(ctx, in.Name))
}

// server returns the name under which the gateway knows a server, which for an agent's is its id.
func (routes exposeRoutes) server(ref string) string {
	if agent, _, err := routes.registry.Own(ref); err == nil && !routes.gateway.Exposes(ref) {
		return string(agent.ID)
	}
	return ref
}

// identity lets the operator give one of the node's own agents by name.
func (routes exposeRoutes) identity(ref string) (string, error) {
	if _, err := did.ParseSCID(ref); err == nil || ref == "" {
		return ref, nil
	}
	agent, _, err := routes.registry.Find(ref)
	return agent.DID, err
}

func (routes exposeRoutes) scid(ref string) (did.SCID, error) {
	ref, err := routes.identity(ref)
	scid, _ := did.ParseSCID(ref) // identity has seen to that
	return scid, err
}

func (routes exposeRoutes) allow(ctx context.Context, in *Body[admit.Grant]) (out Allowed, err error) {
	out.Grant = in.Body
	out.Server = routes.server(out.Server)
	if out.Agent, err = routes.identity(out.Agent); err != nil {
		return out, err
	}
	if id, err := did.ParseSCID(out.Agent); err == nil && routes.registry.Issuer.Feeds.Mark(id).Size > 0 {
		return out, problem.Invalid("agent", "that is a node: give it as the issuer, to let its agents in")
	}
	out.URL = routes.registry.Issuer.URL("gw", out.Server, "mcp")
	out.Unlisted, err = routes.gateway.Allow(ctx, out.Grant)
	return out, exposeProblem(err)
}

type grantRef struct {
	ServerRef
	AgentRef
}

func (routes exposeRoutes) disallow(ctx context.Context, in *grantRef) (struct{}, error) {
	to, err := routes.scid(in.ID)
	if err == nil {
		err = routes.gateway.Disallow(ctx, routes.server(in.Name), to)
	}
	return struct{}{}, exposeProblem(err)
}

func (routes exposeRoutes) block(ctx context.Context, in *Body[admit.Block]) (b admit.Block, err error) {
	b = in.Body
	b.Since = time.Now().UTC().Truncate(time.Second)
	if b.Subject, err = routes.identity(b.Subject); err == nil {
		err = routes.gateway.Block(ctx, b)
	}
	return b, exposeProblem(err)
}

func (routes exposeRoutes) unblock(ctx context.Context, in *AgentRef) (struct{}, error) {
	subject, err := routes.scid(in.ID)
	if err == nil {
		err = routes.gateway.Unblock(ctx, subject)
	}
	return struct{}{}, exposeProblem(err)
}
