package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/proof"
)

// Owner acts for agents whose keys are in a data folder. The keys never leave it.
type Owner struct {
	Dir  string
	Node *Client
}

// Files is where an agent's keys were written.
type Files struct {
	AgentFile string `json:"agent_file"`
	OwnerFile string `json:"owner_file"`
}

// Registered is a new agent with its files.
type Registered struct {
	registry.Registered
	Files
}

// Register makes an agent's keys and registers it at the node.
func (o Owner) Register(ctx context.Context, req registry.Request) (out Registered, err error) {
	home, err := Get[api.Health](ctx, o.Node, "/health")
	if err != nil {
		return out, err
	}
	seed := keys.New()
	id, err := keys.Seed(seed).Create(home.DID, time.Now())
	if err != nil {
		return out, err
	}
	// The keys are on disk before the node hears of them, so a lost answer cannot lose them.
	owner := keys.Owner{Name: req.Name, Seed: seed}
	if o.Node.Remote {
		owner.Node = o.Node.URL
	}
	if out.Files, err = o.save(id, owner); err != nil {
		return out, err
	}
	req.DIDLog = string(id.Bytes())
	if out.Registered, err = Post[registry.Registered](ctx, o.Node, "/v1/agents", req); err != nil {
		if _, refused := errors.AsType[*Problem](err); refused {
			err = errors.Join(err, keys.Forget(o.Dir, id.SCID))
		}
		return out, err
	}
	owner.Name, owner.Token = out.Name, out.OwnerToken
	_, err = o.save(id, owner)
	return out, err
}

// save writes the current keys of id, which owner's seed derives.
func (o Owner) save(id *did.Identity, owner keys.Owner) (Files, error) {
	agent, derived, ok := keys.Seed(owner.Seed).Secrets(id, owner.Name)
	if !ok {
		return Files{}, did.ErrWrongSeed
	}
	owner.ID, owner.Control = derived.ID, derived.Control
	return o.write(agent, owner)
}

func (o Owner) write(agent keys.Agent, owner keys.Owner) (files Files, err error) {
	if files.OwnerFile, err = owner.Save(o.Dir); err == nil {
		files.AgentFile, err = agent.Save(o.Dir)
	}
	return files, err
}

// Export writes to the folder the keys that the node keeps for an agent, so
// that its owner can end it through any node.
func (o Owner) Export(ctx context.Context, ref string) (Files, error) {
	kept, err := Get[api.AgentKeys](ctx, o.Node, AgentPath(ref, "keys"))
	if err != nil {
		return Files{}, err
	}
	// A node's answer must not replace keys that were made here.
	if held, _ := keys.LoadOwner(o.Dir, string(kept.Owner.ID)); held.Seed != (proof.SecretKey{}) || kept.Agent.ID != kept.Owner.ID {
		return Files{}, errors.New("the node answered with the id of an agent whose keys it cannot have")
	}
	if o.Node.Remote {
		kept.Owner.Node = o.Node.URL
	}
	return o.write(kept.Agent, kept.Owner)
}

// Signer returns an agent's signing key: from its file or else from the node, which may keep it.
func (o Owner) Signer(ctx context.Context, ref string) (keys.Agent, error) {
	agent, err := keys.LoadAgent(o.Dir, ref)
	if !errors.Is(err, keys.ErrNoFile) {
		return agent, err
	}
	kept, asked := Get[api.AgentKeys](ctx, o.Node, AgentPath(ref, "keys"))
	if asked != nil {
		return agent, fmt.Errorf("%w, and its node gives none: %w", err, asked)
	}
	return kept.Agent, nil
}

// Home returns the node to ask about an agent, with its owner's token if the
// folder has that, and how that node knows the agent.
func (o Owner) Home(ref string) (*Client, string, error) {
	owner, err := keys.LoadOwner(o.Dir, ref)
	switch {
	case errors.Is(err, keys.ErrNoFile):
		return o.Node, ref, nil
	case err != nil:
		return nil, "", err
	case o.Node.Token != "" || !o.Node.Remote && owner.Node == "":
		return o.Node, string(owner.ID), nil
	case o.Node.Remote && o.Node.URL != owner.Node:
		return o.Node, string(owner.ID), nil // the token is for its home alone
	}
	return Remote(owner.Node, owner.Token), string(owner.ID), nil
}

// SetStatus changes an agent's or a credential's status. With the owner's file
// it signs an order, which any node takes. Otherwise, or as the issuer, it asks
// the agent's home node.
func (o Owner) SetStatus(ctx context.Context, ref string, c lifecycle.Change, asIssuer bool) (lifecycle.Changed, error) {
	if canon.CID(ref).Valid() {
		return Post[lifecycle.Changed](ctx, o.Node, "/v1/admin/credentials/"+ref+"/status", c)
	}
	owner, err := keys.LoadOwner(o.Dir, ref)
	if asIssuer || errors.Is(err, keys.ErrNoFile) {
		return Post[lifecycle.Changed](ctx, o.Node, AgentPath(ref, "status"), c)
	} else if err != nil {
		return lifecycle.Changed{}, err
	}
	now := time.Now()
	text, err := feed.Order{Agent: owner.ID, Action: c.Action(), Number: lifecycle.OrderNumber(now), Reason: c.Reason}.Sign(owner.Control, now)
	if err != nil {
		return lifecycle.Changed{}, err
	}
	order := api.OrderRequest{Order: text}
	if o.Node.Remote || owner.Node == "" {
		return Post[lifecycle.Changed](ctx, o.Node, "/v1/orders", order)
	}
	limited, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	changed, err := Post[lifecycle.Changed](limited, Remote(owner.Node, ""), "/v1/orders", order)
	if _, refused := errors.AsType[*Problem](err); err == nil || refused {
		return changed, err
	}
	// Its home is away, but this folder's node may follow it.
	changed, here := Post[lifecycle.Changed](ctx, o.Node, "/v1/orders", order)
	if here != nil {
		return changed, fmt.Errorf("%w\ngive --node URL: any node that follows the agent's home takes the order", err)
	}
	return changed, nil
}

// Rotate gives an agent a new signing key and, to recover from theft, its owner
// a new control key and token. The files in the folder are brought up to date.
func (o Owner) Rotate(ctx context.Context, ref string, recovery bool) (lifecycle.Rotated, error) {
	home, id, err := o.Home(ref)
	if err != nil {
		return lifecycle.Rotated{}, err
	}
	owner, noFile := keys.LoadOwner(o.Dir, ref)
	if owner.Seed == (proof.SecretKey{}) {
		out, err := Post[lifecycle.Rotated](ctx, home, AgentPath(id, "rotate"), lifecycle.AgentRotation{Recover: recovery})
		if err != nil || noFile != nil {
			return out, err
		}
		if out.OwnerToken != "" && home.Remote {
			home = Remote(home.URL, out.OwnerToken)
		}
		_, err = Owner{Dir: o.Dir, Node: home}.Export(ctx, id)
		return out, err
	}
	log, err := home.Raw(ctx, http.MethodGet, "/agents/"+id+"/did.jsonl", nil)
	if err != nil {
		return lifecycle.Rotated{}, err
	}
	next, err := did.VerifyIdentity(log, time.Now())
	if err == nil {
		next, err = keys.Seed(owner.Seed).Rotate(next, recovery, time.Now())
	}
	if err != nil {
		return lifecycle.Rotated{}, err
	}
	out, err := Post[lifecycle.Rotated](ctx, home, AgentPath(id, "rotate"), lifecycle.AgentRotation{DIDLog: string(next.Bytes())})
	if err != nil {
		return out, err
	}
	if out.OwnerToken != "" {
		owner.Token = out.OwnerToken
	}
	_, err = o.save(next, owner)
	return out, err
}
