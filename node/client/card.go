package client

import (
	"context"

	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/registry"
)

// Enrol is Register for a request that may carry a newer card of a known agent.
// Such an agent keeps the keys that it has, so those made for it are discarded.
func (o Owner) Enrol(ctx context.Context, req registry.Request) (Registered, error) {
	out, err := o.Register(ctx, req)
	if err != nil || out.OwnerToken != "" {
		return out, err
	}
	unused, err := keys.LoadAgent("", out.AgentFile)
	if err != nil {
		return out, err
	}
	return Registered{Registered: out.Registered}, keys.Forget(o.Dir, unused.ID)
}
