package registry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/settings"
)

const (
	challengePath = "/.well-known/xonta-challenge.txt"
	// proven holds, by URL or alias, the agent that proved it last.
	proven = store.Table[did.SCID]("agent-url")
)

var (
	errNoServer = problem.New(http.StatusUnprocessableEntity, "the agent has no mcp_url, so it has no domain to prove and no tools to scan")
	errUnproven = problem.New(http.StatusConflict, "prove the agent's domain first, with domain-check: nothing on its server is called before that")
)

// Challenge is what an owner must serve to prove a domain.
type Challenge struct {
	URL     string `json:"url"`
	Content string `json:"content" doc:"One line of the file. The file may hold the lines of several agents."`
}

// challenge returns the proof of the origin of a URL that has been checked.
func (row Registration) challenge(of string) Challenge {
	return Challenge{URL: origin(of) + challengePath, Content: row.Challenge}
}

func origin(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + strings.ToLower(u.Host)
}

// public leaves out of a URL the places where secrets turn up.
func public(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	u.User, u.RawQuery = nil, ""
	return u.String()
}

func (r *Registry) meet(ctx context.Context, c Challenge) error {
	body, err := r.Egress.Fetch(ctx, c.URL, maxChallenge)
	if err == nil {
		body, err = settings.Text(body)
	}
	if err == nil && !bytes.Contains(body, []byte(c.Content)) {
		err = errors.New("the file does not hold that line")
	}
	if err != nil {
		return fmt.Errorf("serve the line %s at %s, then try again: %w", c.Content, c.URL, err)
	}
	return nil
}

// profile is all that this node holds of one of its agents.
type profile struct {
	feeds.Agent
	row    Registration
	issued issuedSet
}

// profile fails for an agent that is revoked.
func (r *Registry) profile(agent feeds.Agent) (p profile, err error) {
	if err := r.checkLive(agent.ID); err != nil {
		return p, err
	}
	row, err1 := r.Registration(agent.ID)
	set, err2 := r.issuedAbout(agent.ID)
	return profile{Agent: agent, row: row, issued: set}, errors.Join(err1, err2)
}

// checkProven says why nothing on the agent's servers may be called.
func (p profile) checkProven() error {
	if p.row.Site == "" {
		return errNoServer
	}
	if len(p.issued.live(trust.TypeDomainControl)) == 0 {
		return errUnproven
	}
	return nil
}

// Endpoint returns how to reach the server of an agent whose domain is proven.
func (r *Registry) Endpoint(agent feeds.Agent) (upstream.Server, error) {
	p, err := r.profile(agent)
	if err != nil {
		return upstream.Server{}, err
	}
	return r.endpoint(p)
}

func (r *Registry) endpoint(p profile) (upstream.Server, error) {
	err := p.checkProven()
	switch {
	case err != nil:
	case p.row.MCPURL == "":
		err = errNoServer
	case origin(p.row.MCPURL) != origin(p.row.Site) && len(p.issued.of(trust.TypeScan)) == 0:
		err = problem.New(http.StatusConflict, "the agent's server is on another host than the one proven: a scan proves that one too")
	}
	return upstream.Server{URL: p.row.MCPURL, Client: r.Egress.Streaming()}, err
}

// DomainChecked is the answer to a domain check that passed.
type DomainChecked struct {
	OK         bool           `json:"ok"`
	Credential jsontext.Value `json:"credential"`
}

// CheckDomain fetches the agent's challenge and certifies its domain.
func (r *Registry) CheckDomain(ctx context.Context, agent feeds.Agent) (DomainChecked, error) {
	defer r.turns.take(string(agent.ID))()
	p, err := r.profile(agent)
	if err != nil {
		return DomainChecked{}, err
	}
	if p.row.Site == "" {
		return DomainChecked{}, errNoServer
	}
	if err := r.meet(ctx, p.row.challenge(p.row.Site)); err != nil {
		return DomainChecked{}, problem.New(http.StatusUnprocessableEntity, "%v", err)
	}
	credential, err := r.replace(ctx, agent.ID, p.domain(), domainValidity, func(tx *store.Tx) error {
		row, _, err := registrations.Get(tx, string(agent.ID))
		if !row.Watched {
			row.Watched = true
			err = errors.Join(err, registrations.Put(tx, string(agent.ID), row), rechecks.add(tx, agent.ID, time.Now()))
		}
		if row.Alias != "" {
			err = errors.Join(err, proven.Put(tx, row.Alias, agent.ID))
		}
		return errors.Join(err, proven.Put(tx, row.Site, agent.ID))
	})
	return DomainChecked{OK: true, Credential: credential}, err
}

func (p profile) domain() trust.DomainControl {
	_, host, _ := strings.Cut(origin(p.row.Site), "://")
	return trust.DomainControl{ID: p.DID, Host: host, Endpoint: public(p.row.Site)}
}
