package lifecycle

import (
	"context"

	"github.com/surety-network/surety/store/feeds"
)

// Spread has peers take what the feed now says of one of this node's agents.
func (l *Lifecycle) Spread(ctx context.Context, agent feeds.Agent) (Changed, error) {
	return l.confirm(ctx, string(agent.ID), agent.Issuer, l.agentFacts(agent.ID))
}
