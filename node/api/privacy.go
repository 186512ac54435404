package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/gateway/sends"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/privacy"
	"github.com/surety-network/surety/trust/proof"
)

type privacyRoutes struct {
	*sends.Stage
	registry *registry.Registry
	signer   func() (*did.Identity, proof.Signer, error)
}

// MountPrivacy adds honeytokens, freezes, and the verdict on an agent's labels.
func (a *API) MountPrivacy(s *sends.Stage, r *registry.Registry, signer func() (*did.Identity, proof.Signer, error)) {
	routes := privacyRoutes{s, r, signer}
	Route(a.Admin, "GET /v1/admin/privacy", "Get the open windows, the freezes and their causes",
		func(_ context.Context, in *privacyInput) (sends.Status, error) {
			return s.Status(time.Now(), in.Recent)
		})
	Route(a.Admin, "POST /v1/admin/privacy/unfreeze", "Lift a privacy freeze",
		func(_ context.Context, in *Body[Unfreeze]) (Unfreeze, error) {
			return in.Body, privacyProblem(s.Unfreeze(in.Body.Caller, time.Now()))
		})
	Route(a.Admin, "POST /v1/admin/privacy/counters", "Sign this node's counters for an agent", routes.sign)

	Route(a.Admin, "POST /v1/admin/honeytokens", "Make a honeytoken", func(_ context.Context, in *Body[BaitRequest]) (sends.Honeytoken, error) {
		h, err := s.NewHoneytoken(in.Body.Kind, in.Body.Note, time.Now())
		return h, privacyProblem(err)
	}, Created)
	Route(a.Admin, "GET /v1/admin/honeytokens", "List the honeytokens, without their values", routes.honeytokens)
	Route(a.Admin, "DELETE /v1/admin/honeytokens/{id}", "Stop watching for a honeytoken", func(ctx context.Context, in *RequestRef) (Honeytokens, error) {
		if err := s.RemoveHoneytoken(in.ID); err != nil {
			return Honeytokens{}, privacyProblem(err)
		}
		return routes.honeytokens(ctx, nil)
	})

	Route(a.Public, "GET /v1/agents/{id}/privacy", "Judge whether an agent labels its sends honestly", routes.honesty)
	Route(a.Public, "POST /v1/agents/{id}/privacy-report", "Hand in a gateway's signed counters (owner's token)", forOwner(r, rate.NewLimiter(5, 200), routes.take))
	Route(a.Admin, "DELETE /v1/admin/agents/{id}/privacy", "Forget an agent's counters", func(_ context.Context, in *AgentRef) (sends.Honesty, error) {
		agent, _, err := r.Find(in.ID)
		if err == nil {
			err = s.Forgive(agent.ID, time.Now())
		}
		if err != nil {
			return sends.Honesty{}, err
		}
		return s.Honesty(agent.ID)
	})
}

type privacyInput struct {
	Recent int `query:"recent" minimum:"0" maximum:"500" default:"50" doc:"How many of the latest causes to give."`
}

// Unfreeze names whose freeze is to end.
type Unfreeze struct {
	Caller string `json:"caller,omitzero" maxLength:"64" doc:"A remote caller's id. Left out, the owner's own gates."`
}

// BaitRequest asks for a honeytoken.
type BaitRequest struct {
	Kind string `json:"kind" enum:"key,aws,password,email,card,id"`
	Note string `json:"note,omitzero" maxLength:"200" doc:"Where it is planted."`
}

// Honeytokens is all that a node watches for.
type Honeytokens struct {
	Honeytokens []sends.Honeytoken `json:"honeytokens"`
}

// CountersRequest names the agent whose counters are to be signed.
type CountersRequest struct {
	Agent string `json:"agent" maxLength:"1024" doc:"Its DID."`
	Plain bool   `json:"plain_gates,omitzero" doc:"Sign, as the agent's, the counters of the gates that run without --as."`
}

func privacyProblem(err error) error {
	switch {
	case errors.Is(err, sends.ErrNotFound):
		return problem.New(http.StatusNotFound, "%v", err)
	case errors.Is(err, sends.ErrFull):
		return problem.New(http.StatusConflict, "%v", err)
	}
	return err
}

func (routes privacyRoutes) honeytokens(context.Context, *struct{}) (Honeytokens, error) {
	all, err := routes.Honeytokens()
	return Honeytokens{all}, err
}

func (routes privacyRoutes) sign(_ context.Context, in *Body[CountersRequest]) (privacy.Report, error) {
	agent, err := did.ParseSCID(in.Body.Agent)
	if err != nil {
		return privacy.Report{}, problem.Invalid("agent", "want an agent's DID")
	} else if in.Body.Plain {
		agent = ""
	}
	counters, err := routes.Counted(agent)
	if err != nil {
		return privacy.Report{}, err
	}
	node, signer, err := routes.signer()
	if err != nil {
		return privacy.Report{}, err
	}
	return counters.Sign(in.Body.Agent, node, signer, time.Now())
}

// honesty answers only for this node's own agents. What a partner's agent did here is not the public's business.
func (routes privacyRoutes) honesty(ctx context.Context, in *AgentRef) (sends.Honesty, error) {
	find := routes.registry.Own
	if caller(ctx).admin {
		find = routes.registry.Find
	}
	agent, _, err := find(in.ID)
	if err != nil {
		return sends.Honesty{}, err
	}
	return routes.Honesty(agent.ID)
}

func (routes privacyRoutes) take(_ context.Context, agent feeds.Agent, report privacy.Report) (sends.Honesty, error) {
	gateway, counters, err := report.Verify(agent.ID, time.Now())
	if err != nil {
		return sends.Honesty{}, problem.New(http.StatusUnprocessableEntity, "%v", err)
	}
	if gateway == agent.Issuer {
		return sends.Honesty{}, problem.New(http.StatusConflict, "this node counts for its own agents by itself: run their gates with --as")
	}
	if err := routes.Take(agent.ID, gateway, counters); err != nil {
		return sends.Honesty{}, privacyProblem(err)
	}
	return routes.Honesty(agent.ID)
}
