package trust

// The types of credential about an agent.
const (
	TypeRegistration  = "AgentRegistration"
	TypeDomainControl = "AgentDomainControl"
	TypeOwnerVerified = "AgentOwnerVerified"
	TypeScan          = "AgentMcpScan"
	TypeReputation    = "AgentReputation"
)

// Registration says that an agent is registered at its issuer under a name.
type Registration struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// DomainControl says that an agent's owner served a challenge on its endpoint's host.
type DomainControl struct {
	ID       string `json:"id"`
	Host     string `json:"host"`
	Endpoint string `json:"endpoint"`
}

// Scan says what the issuer's scanner found in the tools of an agent's MCP server.
type Scan struct {
	ID          string `json:"id"`
	Endpoint    string `json:"endpoint"`
	Result      string `json:"result"` // the worst verdict: ok, warn or block
	Findings    int    `json:"findings"`
	Tools       int    `json:"tools_count"`
	Fingerprint string `json:"tools_fingerprint"`
}

// CredentialType implements vc.Claims.
func (Registration) CredentialType() string { return TypeRegistration }

// CredentialType implements vc.Claims.
func (DomainControl) CredentialType() string { return TypeDomainControl }

// CredentialType implements vc.Claims.
func (Scan) CredentialType() string { return TypeScan }
