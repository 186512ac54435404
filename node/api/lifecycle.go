package api

import (
	"context"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/canon"
)

// OrderRequest carries an owner's signed order.
type OrderRequest struct {
	Order string `json:"order" maxLength:"4096" doc:"The order's JSON, as text."`
}

// AgentKeys is the keys of an agent that was registered with a token alone.
type AgentKeys struct {
	Agent keys.Agent `json:"agent"`
	Owner keys.Owner `json:"owner"`
}

type lifecycleRoutes struct {
	*lifecycle.Lifecycle
	deprecations *rate.Limiter // by owners
	signed       *rate.Limiter // requests that carry no token, and prove themselves
}

// MountLifecycle adds revocation, suspension, warnings and changes of key.
func (a *API) MountLifecycle(l *lifecycle.Lifecycle) {
	routes := lifecycleRoutes{Lifecycle: l, signed: rate.NewLimiter(200, 2000), deprecations: rate.NewLimiter(1, 100)}
	Route(a.Public, "POST /v1/agents/{id}/status", "Revoke, suspend, reinstate or deprecate an agent (owner's or admin token)", routes.status)
	Route(a.Public, "POST /v1/orders", "End, suspend or resume an agent of any node by its owner's signed order", routes.order)
	Route(a.Public, "GET /v1/agents/{id}/keys", "Get the keys that this node keeps for an agent (owner's token)", routes.keys)
	Route(a.Public, "POST /v1/agents/{id}/rotate", "Change an agent's keys (owner's token, or a signed DID log)", routes.rotate)
	Route(a.Admin, "POST /v1/admin/credentials/{cid}/status", "Revoke, suspend or reinstate one credential", routes.credential)
	Route(a.Admin, "POST /v1/admin/warnings", "Publish or withdraw a warning",
		func(ctx context.Context, in *Body[lifecycle.Warning]) (p2p.Holders, error) {
			return l.Warn(ctx, in.Body)
		})
	Route(a.Admin, "POST /v1/admin/rotate", "Change this node's signing key",
		func(ctx context.Context, in *Body[lifecycle.NodeRotation]) (lifecycle.Rotated, error) {
			return l.RotateNode(ctx, in.Body)
		})
}

type statusInput struct {
	AgentRef
	Body struct {
		Status string `json:"status" enum:"revoked,suspended,active,deprecated" doc:"revoked is final. active lifts a suspension by the same party. deprecated only tells callers."`
		Reason string `json:"reason,omitzero" maxLength:"200" doc:"Public: it goes to every node."`
		registry.Deprecation
	}
}

func (routes lifecycleRoutes) status(ctx context.Context, in *statusInput) (lifecycle.Changed, error) {
	agent, err := owned(ctx, routes.Registry, in.ID)
	if err != nil {
		return lifecycle.Changed{}, err
	}
	switch change := (lifecycle.Change{Status: in.Body.Status, Reason: in.Body.Reason}); {
	case change.Status == "deprecated":
		return routes.deprecate(ctx, agent, in.Body.Deprecation)
	case caller(ctx).admin:
		return routes.ByIssuer(ctx, agent, change)
	default:
		return routes.ByToken(ctx, agent, change)
	}
}

func (routes lifecycleRoutes) deprecate(ctx context.Context, agent feeds.Agent, d registry.Deprecation) (lifecycle.Changed, error) {
	if err := allow(ctx, routes.deprecations); err != nil {
		return lifecycle.Changed{}, err
	}
	if err := routes.Registry.Deprecate(ctx, agent, d); err != nil {
		return lifecycle.Changed{}, err
	}
	return routes.Spread(ctx, agent)
}

func (routes lifecycleRoutes) order(ctx context.Context, in *Body[OrderRequest]) (lifecycle.Changed, error) {
	if !caller(ctx).admin && !routes.signed.Allow() {
		return lifecycle.Changed{}, errBusy
	}
	return routes.Order(ctx, in.Body.Order)
}

func (routes lifecycleRoutes) keys(ctx context.Context, in *AgentRef) (out AgentKeys, err error) {
	agent, err := owned(ctx, routes.Registry, in.ID)
	if err == nil {
		out.Agent, out.Owner, err = routes.Secrets(agent)
	}
	return out, err
}

func (routes lifecycleRoutes) rotate(ctx context.Context, in *about[lifecycle.AgentRotation]) (lifecycle.Rotated, error) {
	agent, _, err := routes.Registry.Own(in.ID)
	if in.body().DIDLog == "" {
		agent, err = owned(ctx, routes.Registry, in.ID)
	} else if err == nil && !caller(ctx).admin && !routes.signed.Allow() {
		err = errBusy
	}
	if err != nil {
		return lifecycle.Rotated{}, err
	}
	return routes.RotateAgent(ctx, agent, in.body())
}

type credentialInput struct {
	CID  string `path:"cid" maxLength:"100"`
	Body lifecycle.Change
}

func (routes lifecycleRoutes) credential(ctx context.Context, in *credentialInput) (lifecycle.Changed, error) {
	return routes.Credential(ctx, canon.CID(in.CID), in.Body)
}
