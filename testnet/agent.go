package testnet

import (
	"context"
	"net/http"
	"path/filepath"
	"time"

	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// Agent is an agent whose owner holds its keys, as after `surety agent register`.
type Agent struct {
	client.Registered
	Home  *Node
	Key   keys.Agent
	Owner keys.Owner
}

// Register adds an agent to the node. One that is only a client has no mcpURL.
func (n *Node) Register(ctx context.Context, name, mcpURL string) (*Agent, error) {
	owner := client.Owner{Dir: filepath.Join(n.cluster.Dir, "owner"), Node: n.Admin}
	registered, err := owner.Register(ctx, registry.Request{Name: name, MCPURL: mcpURL})
	if err != nil {
		return nil, err
	}
	a := &Agent{Registered: registered, Home: n}
	return a, a.load()
}

func (a *Agent) load() (err error) {
	if a.Key, err = keys.LoadAgent("", a.AgentFile); err == nil {
		a.Owner, err = keys.LoadOwner("", a.OwnerFile)
	}
	return err
}

// Signing returns a transport that signs requests as the agent.
func (a *Agent) Signing() http.RoundTripper {
	return &httpsig.Transport{KeyID: a.Key.KeyID, Key: a.Key.Key.Ed25519()}
}

// Rotate changes the agent's keys, as `surety key rotate` or `recover` does.
func (a *Agent) Rotate(ctx context.Context, recovery bool) error {
	owner := client.Owner{Dir: filepath.Join(a.Home.cluster.Dir, "owner"), Node: a.Home.Admin}
	if _, err := owner.Rotate(ctx, string(a.ID), recovery); err != nil {
		return err
	}
	return a.load()
}

// Sign returns an order of the agent's owner.
func (a *Agent) Sign(action feed.Action) (string, error) {
	now := time.Now()
	return feed.Order{Agent: a.ID, Action: action, Number: lifecycle.OrderNumber(now)}.Sign(a.Owner.Control, now)
}

// Order hands the node an owner's order, with no token.
func (n *Node) Order(ctx context.Context, order string) (lifecycle.Changed, error) {
	return client.Post[lifecycle.Changed](ctx, n.Client(""), "/v1/orders", api.OrderRequest{Order: order})
}

// SetStatus has the node, as the issuer, make an agent revoked, suspended or active.
func (n *Node) SetStatus(ctx context.Context, agent did.SCID, status string) (lifecycle.Changed, error) {
	return client.Post[lifecycle.Changed](ctx, n.Admin, client.AgentPath(string(agent), "status"), lifecycle.Change{Status: status})
}

// Verify asks the node, with no token, to judge an agent by a policy or with nil by its own.
func (n *Node) Verify(ctx context.Context, agent did.SCID, policy *trust.Policy) (api.Verified, error) {
	return client.Post[api.Verified](ctx, n.Client(""), "/v1/verify", api.VerifyRequest{Agent: string(agent), Policy: policy})
}

// Trusting returns the policy that believes these nodes.
func Trusting(nodes ...*Node) *trust.Policy {
	p := &trust.Policy{TrustedIssuers: map[string][]string{}}
	for _, n := range nodes {
		p.TrustedIssuers[trust.AnyType] = append(p.TrustedIssuers[trust.AnyType], string(n.ID))
	}
	return p
}
