package api

import (
	"context"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/lab"
	"github.com/surety-network/surety/store/feeds"
)

// MountProposals adds descendants' proposals, and the owner's merge.
func (a *API) MountProposals(l lab.Lab) {
	signed, trials := rate.NewLimiter(10, 200), rate.NewLimiter(0.1, 20)
	Route(a.Public, "POST /v1/agents/{id}/proposals", "Propose rules, by a descendant's signature",
		func(ctx context.Context, in *agentInput[lab.Offer]) (lab.Taken, error) {
			agent, _, err := l.Registry.Own(in.ID)
			if err == nil {
				err = allow(ctx, signed)
			}
			if err != nil {
				return lab.Taken{}, err
			}
			return l.Propose(ctx, agent, in.Body)
		}, Created)
	Route(a.Public, "POST /v1/agents/{id}/merge", "Try the descendants' proposals, and certify their shares (the root's owner's token)",
		forRootOwner(l.Registry, trials, func(ctx context.Context, agent feeds.Agent, req lab.Request) (lab.Merge, error) {
			return l.Try(ctx, examiner.Candidate{Agent: agent, Operator: caller(ctx).admin}, req)
		}))
	Route(a.Public, "POST /v1/agents/{id}/merge/apply", "Add a merge's accepted rules to the agent's (the root's owner's token)",
		forRootOwner(l.Registry, signed, func(_ context.Context, agent feeds.Agent, approval lab.Approval) (lab.Book, error) {
			return l.Apply(agent, approval)
		}))
	Route(a.Public, "GET /v1/agents/{id}/rules", "Get the rules that have been applied (owner's token)",
		func(ctx context.Context, in *AgentRef) (lab.Book, error) {
			agent, err := owned(ctx, l.Registry, in.ID)
			if err != nil {
				return lab.Book{}, err
			}
			return l.Book(agent)
		})
}
