package registry

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Certified is the answer to a request that issues one credential.
type Certified struct {
	Credential jsontext.Value `json:"credential,omitzero" doc:"Left out after a withdrawal."`
}

// OwnerCheck is an administrator's word on who owns an agent.
type OwnerCheck struct {
	Identifier string `json:"identifier" minLength:"1" maxLength:"500" doc:"Such as a tax or company number. Only its HMAC is kept."`
	Country    string `json:"country" maxLength:"10" doc:"ISO 3166-1 alpha-2."`
	Kind       string `json:"kind" pattern:"^[A-Za-z][A-Za-z _-]{0,39}$" doc:"Such as person or company."`
}

// VerifyOwner certifies the owner of an agent of any node.
func (r *Registry) VerifyOwner(ctx context.Context, agent feeds.Agent, c OwnerCheck) (Certified, error) {
	country, err := trust.Country(c.Country)
	if err != nil {
		return Certified{}, problem.Invalid("country", "%v", err)
	}
	// One owner is one HMAC however its number is spaced or punctuated.
	identifier := strings.NewReplacer(" ", "", "-", "").Replace(fold(c.Identifier))
	if identifier == "" {
		return Certified{}, problem.Invalid("identifier", "it is blank")
	}
	key := did.Derive(r.Custody, "owner-hmac")
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte(country + "/" + identifier))
	claims := trust.OwnerVerified{ID: agent.DID, Country: country, Kind: fold(c.Kind), HMAC: hex.EncodeToString(mac.Sum(nil))}
	credential, err := r.Certify(ctx, agent, claims, statementValidity)
	return Certified{credential}, err
}

// Deprecation is an owner's word that an agent is to be retired.
type Deprecation struct {
	Sunset    string `json:"sunset,omitzero" maxLength:"40" doc:"With deprecated: a date such as 2030-01-31, or an RFC 3339 time."`
	Successor string `json:"successor,omitzero" maxLength:"1024" doc:"With deprecated: the id, DID or name of the agent to use in its place."`
	Withdraw  bool   `json:"withdraw,omitzero" doc:"With deprecated: take that back."`
}

// Deprecate publishes or withdraws a deprecation. The agent's status stays as it is.
func (r *Registry) Deprecate(ctx context.Context, agent feeds.Agent, d Deprecation) (err error) {
	claims := trust.Deprecation{ID: agent.DID}
	if d.Withdraw {
		return r.withdraw(ctx, agent.ID, claims)
	}
	if claims.Sunset, err = time.Parse(time.DateOnly, d.Sunset); err != nil && d.Sunset != "" {
		if claims.Sunset, err = time.Parse(time.RFC3339, d.Sunset); err != nil {
			return problem.Invalid("sunset", "write a date such as 2030-01-31, or a time such as 2030-01-31T12:00:00Z")
		}
	}
	if d.Successor != "" {
		successor, _, err := r.Find(d.Successor)
		if err != nil || successor.ID == agent.ID || r.checkLive(successor.ID) != nil {
			return problem.Invalid("successor", "it must be another agent that this node knows, and that is not revoked")
		}
		claims.Successor = successor.DID
	}
	_, err = r.Certify(ctx, agent, claims, max(time.Until(claims.Sunset), statementValidity))
	return err
}

// Introduction is an operator's word that another node is a sound issuer.
type Introduction struct {
	Node     string   `json:"node" maxLength:"1024" doc:"Its id or DID."`
	Scope    []string `json:"scope,omitzero" maxItems:"64" doc:"Types of credential, or *."`
	Withdraw bool     `json:"withdraw,omitzero"`
}

// Introduce publishes or withdraws an introduction. It counts only where a
// policy names this node as an introducer.
func (r *Registry) Introduce(ctx context.Context, i Introduction) (out Certified, err error) {
	f := r.Issuer.Feeds
	scid, err := did.ParseSCID(i.Node)
	if err != nil {
		return out, problem.Invalid("node", "%v", err)
	}
	if i.Withdraw {
		return out, r.withdraw(ctx, f.Self(), trust.Introduction{ID: string(scid)})
	}
	node, err := f.Identity(scid)
	switch {
	case err != nil:
		return out, err
	case node == nil || scid == f.Self():
		return out, problem.Field(http.StatusNotFound, "node", "it must be another node whose feed is held here")
	case len(i.Scope) == 0 || len(strings.Join(i.Scope, "")) > maxNamed:
		return out, problem.Invalid("scope", "name the types of credential for which it is introduced, or %s", trust.AnyType)
	}
	defer r.turns.take(string(f.Self()))()
	out.Credential, err = r.replace(ctx, f.Self(), trust.Introduction{ID: node.DID(), Scope: i.Scope}, statementValidity, nil)
	return out, err
}
