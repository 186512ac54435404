package testnet

import (
	"context"
	"path/filepath"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/family"
	"github.com/surety-network/surety/trust/mandate"
)

// Hire has the agent sign for a child, as `surety child hire` does. One that is only a client has no mcpURL.
func (a *Agent) Hire(ctx context.Context, name, mcpURL string, grant mandate.Grant) (*Agent, error) {
	hired, err := a.keyHolder().Hire(ctx, a.AgentFile, family.Request{Name: name, MCPURL: mcpURL, Grant: grant})
	if err != nil {
		return nil, err
	}
	child := &Agent{Registered: client.Registered{Registered: hired.Registered, Files: hired.Files}, Home: a.Home}
	return child, child.load()
}

// Round has a descendant's home hold a round of supervision now.
func (a *Agent) Round(ctx context.Context) (family.View, error) {
	return client.Post[family.View](ctx, a.Home.Admin, client.AgentPath(string(a.ID), "round"), nil)
}

// Family returns the agent in its family, as its home sees it.
func (a *Agent) Family(ctx context.Context) (family.View, error) {
	return a.keyHolder().Family(ctx, string(a.ID))
}

func (a *Agent) keyHolder() client.Owner {
	return client.Owner{Dir: filepath.Join(a.Home.cluster.Dir, "owner"), Node: a.Home.Admin}
}
