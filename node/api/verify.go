package api

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/verifier"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// VerifyRequest asks for a verdict.
type VerifyRequest struct {
	Agent  string        `json:"agent" minLength:"1" maxLength:"1024" doc:"The id or DID of an agent of any node."`
	Policy *trust.Policy `json:"policy,omitzero" doc:"Default: this node's, which trusts only itself."`
}

// Subject names an agent, always with its issuer.
type Subject struct {
	ID     did.SCID `json:"id"`
	DID    string   `json:"did,omitzero"`
	Name   string   `json:"name,omitzero"`
	Issuer string   `json:"issuer,omitzero" doc:"The DID of its home node."`
}

// Verified is a verdict on an agent.
type Verified struct {
	Agent      Subject `json:"agent"`
	Registered bool    `json:"registered"`
	trust.Verdict
}

// Passport is the credentials about one agent.
type Passport struct {
	Subject
	trust.Standing
	Credentials []jsontext.Value `json:"credentials" doc:"Those that are neither expired nor withdrawn, as signed."`
}

type verifyRoutes struct {
	registry *registry.Registry
	verifier *verifier.Verifier
}

// MountVerify adds passports, verdicts and DID logs.
func (a *API) MountVerify(r *registry.Registry, v *verifier.Verifier) {
	routes := verifyRoutes{registry: r, verifier: v}
	Route(a.Public, "POST /v1/verify", "Judge an agent of any node by a policy", routes.verify)
	Route(a.Public, "GET /v1/agents/{id}/passport", "Get an agent's credentials", routes.passport)
	a.Mux.HandleFunc("GET /.well-known/did.jsonl", serveLog(func(*http.Request) (*did.Identity, error) { return r.Issuer.Identity() }))
	a.Mux.HandleFunc("GET /agents/{id}/did.jsonl", serveLog(func(req *http.Request) (*did.Identity, error) {
		agent, _, err := r.Own(req.PathValue("id"))
		if err != nil {
			return nil, err
		}
		return r.Issuer.Feeds.AgentLog(agent)
	}))
}

func (routes verifyRoutes) verify(ctx context.Context, in *Body[VerifyRequest]) (Verified, error) {
	if in.Body.Policy != nil {
		if err := in.Body.Policy.Check(); err != nil {
			return Verified{}, problem.Invalid("policy", "%v", err)
		}
	}
	agent, _, err := routes.registry.Find(in.Body.Agent)
	if err != nil {
		return Verified{}, err
	}
	agent, verdict, err := routes.verifier.Verify(ctx, agent.ID, in.Body.Policy)
	return Verified{Agent: routes.subject(agent), Registered: agent.DID != "", Verdict: verdict}, err
}

func (routes verifyRoutes) passport(ctx context.Context, in *AgentRef) (Passport, error) {
	agent, facts, err := routes.registry.Find(in.ID)
	if err != nil {
		return Passport{}, err
	}
	if !facts.Listed {
		return Passport{}, problem.New(http.StatusNotFound, "no feed held here records agent %s", agent.ID)
	}
	_, evidence, err := routes.verifier.Gather(ctx, agent.ID, routes.verifier.Policy)
	if err != nil {
		return Passport{}, err
	}
	p := Passport{Subject: routes.subject(agent)}
	for _, e := range evidence.Credentials {
		if jsontext.Value(e.Data).IsValid() && e.Facts.Revoked == nil && e.Facts.Suspended == nil {
			p.Credentials = append(p.Credentials, e.Data)
		}
	}
	_, p.Standing, err = routes.verifier.Standing(agent.ID)
	return p, err
}

func (routes verifyRoutes) subject(agent feeds.Agent) Subject {
	s := Subject{ID: agent.ID, DID: agent.DID, Name: agent.Name}
	if issuer, _ := routes.registry.Issuer.Feeds.Identity(agent.Issuer); issuer != nil {
		s.Issuer = issuer.DID()
	}
	return s
}

func serveLog(find func(*http.Request) (*did.Identity, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, err := find(r)
		if err != nil {
			writeProblem(w, asProblem(r.Context(), err))
			return
		}
		w.Header().Set("Content-Type", "text/jsonl")
		_, _ = w.Write(id.Bytes()) // the client has gone
	}
}
