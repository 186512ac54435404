// Package survey goes through the remote servers of an MCP registry. Each gets
// one connection and one listing, and no tool is called. The counts may be
// published; the details name servers, and are kept apart.
package survey

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/gateway/check"
	"github.com/surety-network/surety/gateway/egress"
	"github.com/surety-network/surety/gateway/resolve"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/scan"
)

// Config says which registry to survey, and how gently.
type Config struct {
	Registry string
	// Details is the file that takes the findings, and holds the last survey's to compare with.
	Details string
	// Sample is how many servers to visit, or 0 for all.
	Sample       int
	Concurrency  int
	Timeout      time.Duration // for each server
	AllowPrivate bool
	Log          *slog.Logger
}

// Status is how a visit went.
type Status string

// The statuses.
const (
	Reachable    Status = "reachable"
	Unauthorized Status = "needs_authorisation"
	Unreachable  Status = "unreachable"
	Skipped      Status = "skipped"
)

// Server is what is known of one server.
type Server struct {
	Name    string    `json:"name"`
	Version string    `json:"version"` // in the registry
	URL     string    `json:"url"`
	Visited time.Time `json:"visited,omitzero"`
	Status  Status    `json:"status"`
	Cause   string    `json:"cause,omitzero"`
	DID     string    `json:"did,omitzero"`

	Tools    int            `json:"tools,omitzero"`
	Verdict  scan.Verdict   `json:"verdict,omitzero"`
	Findings []scan.Finding `json:"findings,omitempty"`
	// Listed is the last listing that succeeded, in this survey or an earlier one.
	Listed *Listed `json:"listed,omitzero"`
	// Changed is set if the tools differ from those of an earlier survey, under the same version.
	Changed bool `json:"changed_without_new_version,omitzero"`

	compared bool
}

// Listed ties a server's tools to the version under which it offered them.
type Listed struct {
	Version     string `json:"version"`
	Fingerprint string `json:"fingerprint"`
}

// Run surveys a registry, writes the details and returns the counts.
func Run(ctx context.Context, cfg Config) (Counts, error) {
	if cfg.Concurrency < 1 || cfg.Timeout <= 0 || cfg.Sample < 0 {
		return Counts{}, errors.New("the concurrency and the time-out must be above 0, and the sample not below")
	}
	known, err := readDetails(cfg.Details)
	if err != nil {
		return Counts{}, err
	}
	listings, err := list(ctx, cfg.Registry)
	if err != nil {
		return Counts{}, fmt.Errorf("read the registry: %w", err)
	}
	servers := remotes(listings)
	counts := Counts{Listed: len(listings), Remote: len(servers), Rules: map[string]int{}}
	servers = sample(servers, cfg.Sample)
	cfg.Log.Info("visiting servers", "count", len(servers))

	v := &visitor{Config: cfg, client: egress.New(cfg.AllowPrivate)}
	defer v.client.CloseIdleConnections()
	var group errgroup.Group
	group.SetLimit(cfg.Concurrency)
	for i := 0; i < len(servers) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			v.visit(ctx, &servers[i], known[servers[i].URL].Listed)
			return nil
		})
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return Counts{}, err
	}
	for _, s := range servers {
		known[s.URL] = s
	}
	counts.add(servers)
	return counts, writeDetails(cfg.Details, known)
}

// sample picks servers by a hash, which favours no name and picks the same ones next time.
func sample(servers []Server, n int) []Server {
	if n == 0 || n >= len(servers) {
		return servers
	}
	slices.SortFunc(servers, func(a, b Server) int {
		x, y := sha256.Sum256([]byte(a.URL)), sha256.Sum256([]byte(b.URL))
		return bytes.Compare(x[:], y[:])
	})
	return servers[:n]
}

type visitor struct {
	Config
	client *egress.Client
	dids   sync.Map // of origins to functions that look their DID up once
}

func (v *visitor) visit(ctx context.Context, s *Server, before *Listed) {
	s.Listed, s.Visited = before, time.Now().UTC().Truncate(time.Second)
	if s.Status == Skipped {
		return
	} else if err := v.client.Check(s.URL); err != nil {
		s.fail(Skipped, err)
		return
	}
	switch report, err := v.scan(ctx, s.URL); {
	case errors.Is(err, egress.ErrPrivate):
		s.fail(Skipped, err)
		return
	case errors.Is(err, upstream.ErrUnauthorized):
		s.fail(Unauthorized, err)
	case err != nil:
		s.fail(Unreachable, err)
		return
	default:
		s.record(report)
	}
	s.DID = v.did(ctx, s.URL)
}

func (v *visitor) scan(ctx context.Context, address string) (check.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, v.Timeout)
	defer cancel()
	client, err := upstream.Connect(ctx, upstream.Server{URL: address, Client: v.client.Streaming()})
	if err != nil {
		return check.Report{}, err
	}
	defer client.Close()
	return check.Tools(ctx, client)
}

func (s *Server) fail(status Status, err error) {
	cause := err.Error()
	s.Status, s.Cause = status, strings.ToValidUTF8(cause[:min(len(cause), maxCause)], "")
}

func (s *Server) record(r check.Report) {
	s.Status, s.Tools, s.Verdict, s.Findings = Reachable, len(r.Tools), r.Verdict, r.Findings
	for _, tool := range r.Tools {
		for _, f := range tool.Findings {
			if f.Where = tool.Name + "." + f.Where; len(s.Findings) < maxFindings {
				s.Findings = append(s.Findings, f)
			}
		}
	}
	s.compared = s.Listed != nil && strings.HasPrefix(s.Listed.Fingerprint, scan.PinVersion+":")
	s.Changed = s.compared && s.Listed.Version == s.Version && s.Listed.Fingerprint != r.Fingerprint
	s.Listed = &Listed{s.Version, r.Fingerprint}
}

// did returns the DID that a server's host publishes for itself, or "". A file that names another host is none.
func (v *visitor) did(ctx context.Context, address string) string {
	u, _ := url.Parse(address) // it has been connected to
	origin := &url.URL{Scheme: u.Scheme, Host: u.Host}
	lookUp, _ := v.dids.LoadOrStore(origin.String(), sync.OnceValue(func() string {
		ctx, cancel := context.WithTimeout(ctx, v.Timeout)
		defer cancel()
		web := "did:web:" + strings.ReplaceAll(u.Host, ":", "%3A")
		if _, err := resolve.New(v.client, nil).DID(ctx, web); err == nil {
			return web
		}
		at := origin.JoinPath(".well-known", "did.jsonl").String()
		lines, _ := v.client.Fetch(ctx, at, maxLog) // nothing is no log
		if log, err := did.VerifyLog(lines, nil, time.Now()); err == nil {
			if home, err := did.URL(log.DID()); err == nil && home.String() == at {
				return log.DID()
			}
		}
		return ""
	}))
	return lookUp.(func() string)()
}
