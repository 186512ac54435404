package api

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/node/spend"
)

type spendRoutes struct {
	*spend.Books
	allowance *rate.Limiter
}

// MountSpend adds receipts, agents' claims, and the statement that reconciles them.
func (a *API) MountSpend(b *spend.Books, g *expose.Gateway) {
	routes := spendRoutes{b, rate.NewLimiter(100, 1000)}
	Route(a.Public, "POST /v1/receipts", "File receipts that executors have signed", routes.file)
	Route(a.signable(g), "POST /v1/agents/{id}/spend-claims", "Report the agent's payments (its signature, or the owner's token)", routes.claim)
	Route(a.Public, "GET /v1/agents/{id}/spend", "Show what an agent and its descendants paid, and on whose word", routes.statement)
}

func (routes spendRoutes) file(ctx context.Context, in *Body[spend.Batch]) (spend.Filed, error) {
	// Each signature takes time to check, so a full batch costs as much as a hundred requests.
	if !caller(ctx).admin && !routes.allowance.AllowN(time.Now(), 1+min(100, len(in.Body.Receipts)/10)) {
		return spend.Filed{}, errBusy
	}
	return routes.File(ctx, in.Body)
}

func (routes spendRoutes) claim(ctx context.Context, in *agentInput[spend.Report]) (spend.Statement, error) {
	agent, _, err := routes.Registry.Own(in.ID)
	if err == nil && signer(ctx) != agent.ID {
		_, err = owned(ctx, routes.Registry, in.ID)
	}
	if err == nil {
		err = routes.Claim(agent.ID, in.Body)
	}
	if err != nil {
		return spend.Statement{}, err
	}
	return routes.Statement(agent, false, time.Now())
}

func (routes spendRoutes) statement(ctx context.Context, in *AgentRef) (spend.Statement, error) {
	agent, _, err := routes.Registry.Own(in.ID)
	if err == nil {
		err = allow(ctx, routes.allowance)
	}
	if err != nil {
		return spend.Statement{}, err
	}
	_, stranger := owned(ctx, routes.Registry, in.ID)
	return routes.Statement(agent, stranger == nil, time.Now())
}
