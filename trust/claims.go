package trust

import (
	"time"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/vc"
)

// The types of credential that a node issues.
const (
	TypeRegistration  = "AgentRegistration"
	TypeDomainControl = "AgentDomainControl"
	TypeOwnerVerified = "AgentOwnerVerified"
	TypeScan          = "AgentMcpScan"
	TypeCapabilities  = "AgentCapabilities"
	TypeReputation    = "AgentReputation"
	TypeEvaluation    = "AgentEvaluation"
	TypeDeprecation   = "AgentDeprecation"
	TypeIntroduction  = "IssuerIntroduction"
)

// Registration says that an agent is registered at its issuer under a name.
// Each change of the agent's key replaces it.
type Registration struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	KeyID string `json:"key_id"`
}

// Replaces reports whether an earlier registration names another key.
func (r Registration) Replaces(earlier vc.Verified) bool {
	before, _ := vc.Read[Registration](earlier) // a malformed one names no key
	return before.KeyID != r.KeyID
}

// DomainControl says that an agent's owner served a challenge on its endpoint's host.
type DomainControl struct {
	ID       string `json:"id"`
	Host     string `json:"host"`
	Endpoint string `json:"endpoint"`
}

// OwnerVerified says that the issuer's administrator has checked who owns an agent.
type OwnerVerified struct {
	ID      string `json:"id"`
	Country string `json:"country"` // ISO 3166-1 alpha-2
	Kind    string `json:"kind"`
	// HMAC is of the owner's identifier, under a secret of the issuer. It links
	// one owner's agents at that issuer, and reveals nothing else.
	HMAC string `json:"owner_hmac"`
}

// Scan says what the issuer's scanner found in the tools of an agent's MCP servers.
type Scan struct {
	ID          string `json:"id"`
	Endpoint    string `json:"endpoint"`
	Result      string `json:"result"` // the worst verdict: ok, warn or block
	Findings    int    `json:"findings"`
	Tools       int    `json:"tools_count"`
	Fingerprint string `json:"tools_fingerprint"`
}

// Capabilities says how an agent's card compares with what its servers list.
type Capabilities struct {
	ID      string        `json:"id"`
	Card    canon.CID     `json:"card" doc:"CID of the card as it was received."`
	Match   bool          `json:"match" doc:"Every declared tool was found as declared."`
	Servers []ServerCheck `json:"servers"`
	// The declared tools, by what became of them. They are unattested if they
	// may be on a server that was not listed.
	Attested   []string `json:"attested"`
	Differing  []string `json:"differing,omitempty"`
	Missing    []string `json:"missing,omitempty"`
	Unattested []string `json:"unattested,omitempty"`
}

// ServerCheck is what became of one declared server.
type ServerCheck struct {
	Server      string `json:"server"`
	Attested    bool   `json:"attested"`
	Fingerprint string `json:"tools_fingerprint,omitzero"`
	Reason      string `json:"reason,omitzero" doc:"Why its tools were not listed."`
}

// Reputation sums up recent calls to an agent's server through the issuer's
// gateway, by signed callers that are not its owner's.
type Reputation struct {
	ID         string    `json:"id"`
	Registered time.Time `json:"registered"`
	Calls      int64     `json:"calls"`
	Errors     int64     `json:"errors"`
	P50        float64   `json:"latency_p50_ms"`
	P95        float64   `json:"latency_p95_ms"`
	Uncounted  int64     `json:"uncounted_calls" doc:"Those of the owner's agents and of the tester."`
}

// Evaluation is how an agent's server did in the issuer's test.
type Evaluation struct {
	ID          string `json:"id"`
	Suite       string `json:"suite"`
	Tester      string `json:"tester"`
	Tasks       int    `json:"tasks"`
	Passed      int    `json:"passed"`
	Fingerprint string `json:"tools_fingerprint"`
}

// Deprecation says that an agent's owner means to retire it. It changes no status.
type Deprecation struct {
	ID        string    `json:"id"`
	Sunset    time.Time `json:"sunset,omitzero"`
	Successor string    `json:"successor,omitzero" doc:"The DID of the agent to use in its place."`
}

// Introduction says that the issuer vouches for another node as an issuer of
// some types of credential. The issuer's feed files it under the issuer itself.
type Introduction struct {
	ID    string   `json:"id"`
	Scope []string `json:"scope"`
}

// Replaces reports whether an earlier introduction is of the same node.
func (i Introduction) Replaces(earlier vc.Verified) bool { return Same(i.ID, earlier.Subject()) }

// CredentialType implements vc.Claims.
func (Registration) CredentialType() string { return TypeRegistration }

// CredentialType implements vc.Claims.
func (DomainControl) CredentialType() string { return TypeDomainControl }

// CredentialType implements vc.Claims.
func (OwnerVerified) CredentialType() string { return TypeOwnerVerified }

// CredentialType implements vc.Claims.
func (Scan) CredentialType() string { return TypeScan }

// CredentialType implements vc.Claims.
func (Capabilities) CredentialType() string { return TypeCapabilities }

// CredentialType implements vc.Claims.
func (Reputation) CredentialType() string { return TypeReputation }

// CredentialType implements vc.Claims.
func (Evaluation) CredentialType() string { return TypeEvaluation }

// CredentialType implements vc.Claims.
func (Deprecation) CredentialType() string { return TypeDeprecation }

// CredentialType implements vc.Claims.
func (Introduction) CredentialType() string { return TypeIntroduction }
