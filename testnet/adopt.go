package testnet

import (
	"context"
	"net/http"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/testnet/demo"
)

// Adopt registers a demo agent that is being served at a URL, and proves its domain.
func (n *Node) Adopt(ctx context.Context, name, url string, served *demo.Agent) (*Agent, error) {
	agent, err := n.Register(ctx, name, url+"/mcp")
	if err != nil {
		return nil, err
	}
	served.Prove(agent.Challenge.Content)
	_, err = n.Admin.Raw(ctx, http.MethodPost, client.AgentPath(string(agent.ID), "domain-check"), nil)
	return agent, err
}
