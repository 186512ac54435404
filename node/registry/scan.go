package registry

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/agentcard"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/scan"
)

const scans = store.Table[lastScan]("agent-scan")

// lastScan is what an agent's scan credential stands for.
type lastScan struct {
	Fingerprint string            `json:"fingerprint"`
	Result      scan.Verdict      `json:"result"`
	Servers     map[string]string `json:"servers"` // fingerprints by URL
	Tools       map[string]string `json:"tools"`   // fingerprints by name, of the server behind the gateway
}

// Scanned is the answer to a scan.
type Scanned struct {
	Report       *ScanReport    `json:"report,omitzero" doc:"Left out, with credential, if no server on the agent's card is a URL."`
	Credential   jsontext.Value `json:"credential,omitzero"`
	Capabilities jsontext.Value `json:"capabilities,omitzero" doc:"For an agent with a card: the credential that compares it with what its servers list."`
}

// ScanReport is what the scanner found.
type ScanReport struct {
	Result      scan.Verdict   `json:"result"`
	Findings    []scan.Finding `json:"findings"`
	Tools       int            `json:"tools_count"`
	Fingerprint string         `json:"tools_fingerprint"`
	Changed     bool           `json:"changed_since_last_scan"`
}

// listing is one declared server with what it lists, unless err says why not.
type listing struct {
	agentcard.Server
	tools        []scan.Tool
	instructions string
	err          error
}

// inspection is the listings of all of an agent's servers.
type inspection struct {
	profile
	card     *heldCard
	listings []listing
	last     lastScan
}

// Scan lists the tools of the agent's servers, calling none, and certifies the result.
func (r *Registry) Scan(ctx context.Context, agent feeds.Agent) (out Scanned, err error) {
	defer r.turns.take(string(agent.ID))()
	in, err := r.inspect(ctx, agent)
	if err != nil {
		return out, err
	}
	if in.row.MCPURL != "" {
		hosted := in.listings[slices.IndexFunc(in.listings, func(l listing) bool { return l.URL == in.row.MCPURL })]
		if hosted.err != nil {
			return out, problem.New(http.StatusUnprocessableEntity, "not scanned: %s: %v", public(hosted.URL), hosted.err)
		}
		out.Report = new(report(in.listings))
		out.Report.Changed = in.last.Fingerprint != "" && in.last.Fingerprint != out.Report.Fingerprint
		out.Credential, err = r.replace(ctx, agent.ID, in.claims(*out.Report), scanValidity, func(tx *store.Tx) error {
			return errors.Join(scans.Put(tx, string(agent.ID), in.record(*out.Report, hosted)), proven.Put(tx, hosted.URL, agent.ID))
		})
	}
	if err == nil && in.card != nil {
		out.Capabilities, err = r.replace(ctx, agent.ID, attest(agent.DID, in.card.Card, in.listings), scanValidity, nil)
	}
	return out, err
}

// ScanURL lists and scans the tools at any URL, and certifies nothing.
func (r *Registry) ScanURL(ctx context.Context, address string) (ScanReport, error) {
	l := listing{Server: agentcard.Server{URL: address}}
	if l.err = r.list(ctx, &l); l.err != nil {
		return ScanReport{}, problem.New(http.StatusUnprocessableEntity, "not scanned: %v", l.err)
	}
	return report([]listing{l}), nil
}

func (r *Registry) inspect(ctx context.Context, agent feeds.Agent) (in inspection, err error) {
	if in.profile, err = r.profile(agent); err != nil {
		return in, err
	}
	card, hasCard, err1 := cards.Read(r.DB, string(agent.ID))
	last, _, err2 := scans.Read(r.DB, string(agent.ID))
	if in.last, err = last, errors.Join(err1, err2); err != nil {
		return in, err
	}
	servers := []agentcard.Server{{URL: in.row.MCPURL}}
	if hasCard {
		in.card, servers = &card, card.Card.Servers
	}
	// A card that gives no URL has no domain to prove, and nothing of it is called.
	if err := in.checkProven(); err != nil && (!hasCard || in.row.Site != "") {
		return in, err
	}
	in.listings = make([]listing, len(servers))
	var wg sync.WaitGroup
	for i, server := range servers {
		l := &in.listings[i]
		l.Server = server
		wg.Go(func() { l.err = r.listDeclared(ctx, in.row, l) })
	}
	wg.Wait()
	return in, nil
}

// listDeclared lists a server only on a host that the owner has proven.
func (r *Registry) listDeclared(ctx context.Context, row Registration, l *listing) error {
	if l.URL == "" {
		return errors.New("it is not a URL")
	}
	if origin(l.URL) != origin(row.Site) {
		if err := r.meet(ctx, row.challenge(l.URL)); err != nil {
			return err
		}
	}
	return r.list(ctx, l)
}

func (r *Registry) list(ctx context.Context, l *listing) error {
	if err := r.Egress.Check(l.URL); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, scanTime)
	defer cancel()
	server, err := upstream.Connect(ctx, upstream.Server{URL: l.URL, Client: r.Egress.Client})
	if err != nil {
		return err
	}
	defer server.Close()
	raw, err := server.Tools(ctx)
	if err == nil {
		l.tools, err = scan.ParseTools(raw)
	}
	l.instructions = server.Info.Instructions
	return err
}

func report(listings []listing) (r ScanReport) {
	var all []scan.Tool
	for _, l := range listings {
		all = append(all, l.tools...)
		r.Findings = append(r.Findings, scan.Text("instructions", l.instructions)...)
	}
	for _, tool := range scan.JudgeAll(all) {
		for _, finding := range tool.Findings {
			finding.Where = tool.Name + ": " + finding.Where
			r.Findings = append(r.Findings, finding)
		}
	}
	r.Result, r.Tools, r.Fingerprint = scan.Worst(r.Findings), len(all), scan.Fingerprint(all)
	return r
}

func (in inspection) claims(r ScanReport) trust.Scan {
	return trust.Scan{
		ID: in.DID, Endpoint: public(in.row.MCPURL), Result: string(r.Result),
		Findings: len(r.Findings), Tools: r.Tools, Fingerprint: r.Fingerprint,
	}
}

func (in inspection) record(r ScanReport, hosted listing) lastScan {
	last := lastScan{Fingerprint: r.Fingerprint, Result: r.Result, Servers: map[string]string{}, Tools: map[string]string{}}
	for _, l := range in.listings {
		if l.err == nil {
			last.Servers[l.URL] = scan.Fingerprint(l.tools)
		}
	}
	for _, tool := range slices.Backward(hosted.tools) { // of two with one name, the first counts
		last.Tools[tool.Name] = tool.Fingerprint()
	}
	return last
}

// Recheck lists an agent's servers again, and suspends its scan if they have changed.
func (r *Registry) Recheck(ctx context.Context, id did.SCID) error {
	agent, _, err := r.Own(string(id))
	if err != nil {
		return err
	}
	return r.recheck(ctx, agent, time.Now())
}

// recheck also renews a scan that still holds. A server that is away proves nothing either way.
func (r *Registry) recheck(ctx context.Context, agent feeds.Agent, now time.Time) error {
	defer r.turns.take(string(agent.ID))()
	set, err := r.issuedAbout(agent.ID)
	live := set.live(trust.TypeScan, trust.TypeCapabilities)
	if err != nil || len(live) == 0 {
		return err
	}
	in, err := r.inspect(ctx, agent)
	if err != nil {
		return err
	}
	found := report(in.listings)
	switch {
	case in.changed():
		return r.Issuer.Append(ctx, live.entries(feed.KindSuspend, "its tools changed after the scan")...)
	case found.Result == scan.Block && in.last.Result != scan.Block:
		return r.Issuer.Append(ctx, live.entries(feed.KindSuspend, "the scanner now blocks what its server says")...)
	case found.Fingerprint != in.last.Fingerprint && in.row.MCPURL != "":
		return nil
	}
	if live.of(trust.TypeScan).ageing(now) {
		err = r.extend(ctx, agent.ID, in.claims(found), scanValidity)
	}
	if in.card != nil && live.of(trust.TypeCapabilities).ageing(now) {
		err = errors.Join(err, r.extend(ctx, agent.ID, attest(agent.DID, in.card.Card, in.listings), scanValidity))
	}
	return err
}

func (in inspection) changed() bool {
	return slices.ContainsFunc(in.listings, func(l listing) bool {
		was, scanned := in.last.Servers[l.URL]
		return scanned && l.err == nil && was != scan.Fingerprint(l.tools)
	})
}

// Hosted returns the agent's server for the gateway. It fails unless the domain
// is proven and a clean scan is in force.
func (r *Registry) Hosted(agent feeds.Agent) (h expose.Hosted, err error) {
	p, err := r.profile(agent)
	if err != nil {
		return h, err
	}
	if h.Upstream, err = r.endpoint(p); err != nil {
		return h, err
	}
	last, _, err := scans.Read(r.DB, string(agent.ID))
	switch all := p.issued.of(trust.TypeScan); {
	case err != nil:
	case len(all) == 0:
		err = problem.New(http.StatusConflict, "the agent's tools have not been scanned")
	case len(all.live(trust.TypeScan)) == 0:
		err = problem.New(http.StatusConflict, "the agent's scan was suspended by its %s: its owner must have it scanned again", all[len(all)-1].facts.Suspended)
	case last.Result == scan.Block:
		err = problem.New(http.StatusConflict, "the scanner has blocked the agent's tools")
	default:
		h.Tools = last.Tools
	}
	if d, ok := newest[trust.Deprecation](p.issued); ok {
		h.Deprecation = &d
	}
	return h, err
}
