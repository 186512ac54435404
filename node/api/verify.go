package api

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/time/rate"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/verifier"
	"github.com/surety-network/surety/trust"
)

// VerifyRequest asks for a verdict.
type VerifyRequest struct {
	Agent       string           `json:"agent" minLength:"1" maxLength:"2000" doc:"The id or DID of an agent of any node, the name, proven URL or did:web of one of this node's, or the DID of an agent of no node."`
	Policy      *trust.Policy    `json:"policy,omitzero" doc:"Default: this node's, which trusts only itself unless its operator gave one."`
	Credentials []jsontext.Value `json:"credentials,omitempty" maxItems:"20" doc:"Credentials that no feed records, such as those of did:web and did:key issuers."`
}

// Verified is a verdict on an agent.
type Verified struct {
	trust.Report
	Registered bool `json:"registered" doc:"A feed held here records the agent."`
}

// Passport is the credentials about one agent.
type Passport struct {
	trust.Subject
	trust.Standing
	Credentials []jsontext.Value `json:"credentials" doc:"Those of any issuer that are neither expired nor withdrawn, as signed."`
}

// ExportRequest asks for a passport's file.
type ExportRequest struct {
	Policy *trust.Policy `json:"policy,omitzero" doc:"The verifier's, if it names witnesses or introducers, whose word is then included."`
}

type verifyRoutes struct {
	registry *registry.Registry
	verifier *verifier.Verifier
	heavy    *rate.Limiter // requests without a token that look into every feed, or sign
}

// MountVerify adds verdicts and passports, also as MCP tools.
func (a *API) MountVerify(r *registry.Registry, v *verifier.Verifier) {
	routes := verifyRoutes{registry: r, verifier: v, heavy: rate.NewLimiter(100, 1000)}
	Route(a.Public, "POST /v1/verify", "Judge an agent of any node by a policy",
		func(ctx context.Context, in *Body[VerifyRequest]) (Verified, error) {
			return routes.verify(ctx, in.Body)
		})
	Route(a.Public, "GET /v1/agents/{id}/passport", "Get an agent's credentials", routes.passport)
	Route(a.Public, "GET /v1/agents/{id}/export", "Get an agent's passport as one file that verifies offline",
		func(ctx context.Context, in *AgentRef) (trust.Passport, error) {
			return routes.export(ctx, &about[ExportRequest]{AgentRef: *in})
		})
	Route(a.Public, "POST /v1/agents/{id}/export", "Get that file with what a policy will ask for", routes.export)
	a.mountTools(routes)
}

func checkPolicy(p *trust.Policy) error {
	if p == nil {
		return nil
	}
	if err := p.Check(); err != nil {
		return problem.Invalid("policy", "%v", err)
	}
	return nil
}

func (routes verifyRoutes) verify(ctx context.Context, req VerifyRequest) (out Verified, err error) {
	if err := checkPolicy(req.Policy); err != nil {
		return out, err
	}
	if len(req.Credentials) > verifier.MaxPresented {
		return out, problem.Invalid("credentials", "give at most %d", verifier.MaxPresented)
	}
	if !strings.HasPrefix(req.Agent, "did:") || strings.HasPrefix(req.Agent, "did:webvh:") {
		agent, _, err := routes.registry.Find(req.Agent)
		if err != nil {
			return out, err
		}
		req.Agent = string(agent.ID)
	} else if id, err := routes.registry.FindAlias(req.Agent); err != nil {
		return out, err
	} else if id != "" {
		req.Agent = string(id)
	}
	out.Report, err = routes.verifier.Verify(ctx, req.Agent, req.Policy, req.Credentials...)
	out.Registered = out.Agent.KeyID != ""
	return out, err
}

// allow spends from an allowance, unless the request is the operator's.
func allow(ctx context.Context, allowance *rate.Limiter) error {
	if !caller(ctx).admin && !allowance.Allow() {
		return errBusy
	}
	return nil
}

// allowHeavy charges a request by the number of feeds that it will look into.
func (routes verifyRoutes) allowHeavy(ctx context.Context) error {
	const feedsPerToken = 100
	cost := min(1+routes.registry.Issuer.Feeds.Usage().Feeds/feedsPerToken, routes.heavy.Burst())
	if !caller(ctx).admin && !routes.heavy.AllowN(time.Now(), cost) {
		return errBusy
	}
	return nil
}

type passportInput struct {
	AgentRef
	Stock bool `query:"stock" doc:"Give copies of this node's credentials under its did:web or did:key, for verifiers that lack did:webvh."`
}

func (routes verifyRoutes) passport(ctx context.Context, in *passportInput) (p Passport, err error) {
	if err := routes.allowHeavy(ctx); err != nil {
		return p, err
	}
	agent, _, err := routes.registry.Find(in.ID)
	if err != nil {
		return p, err
	}
	if p.Credentials, err = routes.verifier.Credentials(ctx, agent.ID, in.Stock); err != nil {
		return p, err
	}
	agent, p.Standing, err = routes.verifier.Standing(agent.ID)
	p.Subject = routes.verifier.Subject(agent)
	return p, err
}

func (routes verifyRoutes) export(ctx context.Context, in *about[ExportRequest]) (p trust.Passport, err error) {
	if err := cmp.Or(checkPolicy(in.body().Policy), routes.allowHeavy(ctx)); err != nil {
		return p, err
	}
	agent, _, err := routes.registry.Find(in.ID)
	if err == nil && agent.Issuer == routes.registry.Issuer.Feeds.Self() {
		err = routes.registry.Reregister(ctx, agent.ID)
	}
	if err != nil {
		return p, err
	}
	return routes.verifier.Export(ctx, agent.ID, in.body().Policy)
}
