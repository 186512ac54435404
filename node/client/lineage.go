package client

import (
	"context"
	"errors"
	"time"

	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/family"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/mandate"
)

// Hired is a new child with its files.
type Hired struct {
	family.Hired
	Files
}

// As returns an agent's signing key and its home node. The agent's own file is enough.
func (o Owner) As(ctx context.Context, ref string) (keys.Agent, *Client, error) {
	agent, err := o.Signer(ctx, ref)
	if err != nil {
		return agent, nil, err
	}
	home, _, err := o.Home(string(agent.ID))
	return agent, home, err
}

// Hire makes a child's keys, signs its lineage as its parent, and registers it at the parent's home.
func (o Owner) Hire(ctx context.Context, parentRef string, req family.Request) (out Hired, err error) {
	parent, home, err := o.As(ctx, parentRef)
	if err != nil {
		return out, err
	}
	health, err := Get[api.Health](ctx, home, "/health")
	if err != nil {
		return out, err
	}
	owner, signed := keys.Owner{Name: req.Name, Seed: keys.New()}, family.Request{Name: req.Name, MCPURL: req.MCPURL}
	if home.Remote {
		owner.Node = home.URL
	}
	child, err := keys.Seed(owner.Seed).Create(health.DID, time.Now())
	if err == nil {
		signed.DIDLog = string(child.Bytes())
		signed.Lineage, err = req.Sign(child.DID(), parent.ID, parent.Key, time.Now(), mandate.Days(req.Days))
	}
	if err == nil {
		out.Files, err = o.save(child, owner) // first, so that a lost answer cannot lose the keys
	}
	if err != nil {
		return out, err
	}
	out.Hired, err = Post[family.Hired](ctx, home, AgentPath(string(parent.ID), "children"), signed)
	if _, refused := errors.AsType[*Problem](err); refused {
		return out, errors.Join(err, keys.Forget(o.Dir, child.SCID))
	} else if err == nil {
		owner.Name, owner.Token = out.Name, out.OwnerToken
		_, err = o.save(child, owner)
	}
	return out, err
}

// Dismiss revokes a descendant in the name of one of its ancestors.
func (o Owner) Dismiss(ctx context.Context, ancestorRef, childRef, reason string) (lifecycle.Changed, error) {
	ancestor, home, err := o.As(ctx, ancestorRef)
	if err != nil {
		return lifecycle.Changed{}, err
	}
	child, err := Post[api.Verified](ctx, home, "/v1/verify", api.VerifyRequest{Agent: childRef})
	if err != nil {
		return lifecycle.Changed{}, err
	}
	order, err := feed.Order{Agent: did.SCID(child.Agent.ID), Action: feed.End, Reason: reason}.Sign(ancestor.Key, time.Now())
	if err != nil {
		return lifecycle.Changed{}, err
	}
	return Post[lifecycle.Changed](ctx, home, AgentPath(child.Agent.ID, "dismiss"), api.OrderRequest{Order: order})
}

// Family returns an agent in its family.
func (o Owner) Family(ctx context.Context, ref string) (family.View, error) {
	home, id, err := o.Home(ref)
	if err != nil {
		return family.View{}, err
	}
	return Get[family.View](ctx, home, AgentPath(id, "family"))
}

// Supervise posts to one of a descendant's routes as the owner of its root.
func (o Owner) Supervise(ctx context.Context, ref, route string) (family.View, error) {
	v, err := o.Family(ctx, ref)
	if err != nil {
		return v, err
	}
	home, _, err := o.Home(string(append(v.Ancestors, v.Agent)[0].ID))
	if err != nil {
		return v, err
	}
	return Post[family.View](ctx, home, AgentPath(string(v.Agent.ID), route), nil)
}
