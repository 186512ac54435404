package client

import (
	"context"
	"strings"
	"time"

	"github.com/surety-network/surety/exchange/rulebook"
	"github.com/surety-network/surety/node/lab"
)

// Propose signs rules as a descendant, and hands them to its home node.
func (o Owner) Propose(ctx context.Context, ref string, rules []rulebook.Rule) (lab.Taken, error) {
	child, home, err := o.As(ctx, ref)
	if err != nil {
		return lab.Taken{}, err
	}
	agent, _, _ := strings.Cut(child.KeyID, "#")
	signed, err := rulebook.Propose(rules, agent, child.Key, time.Now())
	if err != nil {
		return lab.Taken{}, err
	}
	return Post[lab.Taken](ctx, home, AgentPath(string(child.ID), "proposals"), lab.Offer{Signed: signed})
}
