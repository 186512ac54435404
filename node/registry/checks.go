package registry

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/scan"
	"github.com/surety-network/surety/trust/vc"
)

const (
	challengePath  = "/.well-known/xonta-challenge.txt"
	maxChallenge   = 64 << 10
	domainValidity = 90 * day
	scanValidity   = 30 * day
	scanTime       = time.Minute
)

// Challenge is what an owner must serve to prove a domain.
type Challenge struct {
	URL     string `json:"url"`
	Content string `json:"content" doc:"One line of the file. The file may hold the lines of several agents."`
}

func (row Registration) challenge() *Challenge {
	endpoint, err := url.Parse(row.MCPURL)
	if err != nil || row.Challenge == "" {
		return nil
	}
	at := url.URL{Scheme: endpoint.Scheme, Host: endpoint.Host, Path: challengePath}
	return &Challenge{URL: at.String(), Content: row.Challenge}
}

// served returns the registration of a live agent that has a server.
func (r *Registry) served(agent feeds.Agent) (Registration, error) {
	_, facts, err := r.Issuer.Feeds.Agent(agent.ID)
	if err != nil {
		return Registration{}, err
	}
	if facts.Revoked != nil {
		return Registration{}, problem.New(http.StatusConflict, "the agent is revoked, which is final; register a new one")
	}
	row, err := r.Registration(agent.ID)
	if err == nil && row.MCPURL == "" {
		err = problem.New(http.StatusUnprocessableEntity, "the agent has no mcp_url, so it has no domain to prove and no tools to scan")
	}
	return row, err
}

// DomainChecked is the answer to a domain check that passed.
type DomainChecked struct {
	OK         bool           `json:"ok"`
	Credential jsontext.Value `json:"credential"`
}

// CheckDomain fetches the agent's challenge and certifies its domain.
func (r *Registry) CheckDomain(ctx context.Context, agent feeds.Agent) (DomainChecked, error) {
	row, err := r.served(agent)
	if err != nil {
		return DomainChecked{}, err
	}
	challenge := row.challenge()
	body, err := r.Egress.Fetch(ctx, challenge.URL, maxChallenge)
	if err == nil && !bytes.Contains(body, []byte(challenge.Content)) {
		err = errors.New("the file does not hold that line")
	}
	if err != nil {
		return DomainChecked{}, problem.New(http.StatusUnprocessableEntity, "serve the line %s at %s, then try again: %v", challenge.Content, challenge.URL, err)
	}
	endpoint, _ := url.Parse(row.MCPURL) // it parsed at registration
	claims := trust.DomainControl{ID: agent.DID, Host: endpoint.Host, Endpoint: row.MCPURL}
	credential, err := r.replace(ctx, agent, claims, domainValidity, nil)
	return DomainChecked{OK: true, Credential: credential}, err
}

// Scanned is the answer to a scan.
type Scanned struct {
	Report     ScanReport     `json:"report"`
	Credential jsontext.Value `json:"credential"`
}

// ScanReport is what the scanner found.
type ScanReport struct {
	Result      scan.Verdict   `json:"result"`
	Findings    []scan.Finding `json:"findings"`
	Tools       int            `json:"tools_count"`
	Fingerprint string         `json:"tools_fingerprint"`
	Changed     bool           `json:"changed_since_last_scan"`
}

// Scan lists the tools of the agent's server, calling none, and certifies the result.
func (r *Registry) Scan(ctx context.Context, agent feeds.Agent) (Scanned, error) {
	row, err := r.served(agent)
	if err != nil {
		return Scanned{}, err
	}
	if proofs, err := r.live(agent, trust.TypeDomainControl); err != nil {
		return Scanned{}, err
	} else if len(proofs) == 0 {
		return Scanned{}, problem.New(http.StatusConflict, "prove the agent's domain first, with domain-check: nothing on its server is called before that")
	}
	report, err := r.inspect(ctx, row.MCPURL)
	if err != nil {
		return Scanned{}, problem.New(http.StatusUnprocessableEntity, "not scanned: %s: %v", row.MCPURL, err)
	}
	report.Changed = row.Fingerprint != "" && row.Fingerprint != report.Fingerprint
	claims := trust.Scan{
		ID: agent.DID, Endpoint: row.MCPURL, Result: string(report.Result),
		Findings: len(report.Findings), Tools: report.Tools, Fingerprint: report.Fingerprint,
	}
	credential, err := r.replace(ctx, agent, claims, scanValidity, func(row *Registration) { row.Fingerprint = report.Fingerprint })
	return Scanned{Report: report, Credential: credential}, err
}

func (r *Registry) inspect(ctx context.Context, endpoint string) (ScanReport, error) {
	ctx, cancel := context.WithTimeout(ctx, scanTime)
	defer cancel()
	server, err := upstream.Connect(ctx, upstream.Server{URL: endpoint, Client: r.Egress.Client})
	if err != nil {
		return ScanReport{}, err
	}
	defer server.Close()
	raw, err := server.Tools(ctx)
	if err != nil {
		return ScanReport{}, err
	}
	tools, err := scan.ParseTools(raw)
	if err != nil {
		return ScanReport{}, err
	}
	report := ScanReport{Findings: scan.Text("instructions", server.Info.Instructions), Tools: len(tools), Fingerprint: scan.Fingerprint(tools)}
	for _, tool := range scan.JudgeAll(tools) {
		for _, finding := range tool.Findings {
			finding.Where = tool.Name + ": " + finding.Where
			report.Findings = append(report.Findings, finding)
		}
	}
	report.Result = scan.Worst(report.Findings)
	return report, nil
}

// replace issues a credential and revokes the earlier ones of its type.
func (r *Registry) replace(ctx context.Context, agent feeds.Agent, claims vc.Claims, validity time.Duration, change func(*Registration)) (credential []byte, err error) {
	earlier, err := r.live(agent, claims.CredentialType())
	if err != nil {
		return nil, err
	}
	var revocations []feed.Entry
	for _, c := range earlier {
		revocations = append(revocations, feed.Entry{Kind: feed.KindRevoke, Subject: string(c.CID), Reason: "replaced by a newer check"})
	}
	err = r.Issuer.Update(ctx, func(tx *store.Tx) error {
		if credential, err = r.Issuer.Issue(tx, agent.ID, claims, validity, revocations...); err != nil || change == nil {
			return err
		}
		row, _, err := registrations.Get(tx, string(agent.ID))
		change(&row)
		return errors.Join(err, registrations.Put(tx, string(agent.ID), row))
	})
	return credential, err
}

// live returns the agent's unrevoked credentials of one type from this node.
func (r *Registry) live(agent feeds.Agent, credentialType string) (live []trust.Exhibit, err error) {
	now := time.Now()
	exhibits, err := r.Issuer.Feeds.Exhibits(agent.Issuer, agent.ID, now)
	for _, e := range exhibits {
		if c, err := vc.Verify(e.Data, e.Issuer, &e.Index, now); err == nil && c.Type() == credentialType && e.Facts.Revoked == nil {
			live = append(live, e)
		}
	}
	return live, err
}
