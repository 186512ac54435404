package expose

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/gateway/relay"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Host is what a gateway asks of its node about the node's own agents, each of
// whose servers goes by the agent's id.
type Host interface {
	Hosts(agent admit.Agent) bool
	// Server fails with an *admit.Refusal if the agent's server may not be called now.
	Server(id did.SCID) (Hosted, error)
	// Recheck suspends the agent's scan if its tools have changed.
	Recheck(ctx context.Context, id did.SCID) error
	// Counter returns what is to be told of each of a caller's calls to an agent.
	Counter(id, caller did.SCID) func(latency time.Duration, failed bool)
	IsTester(caller did.SCID) bool
}

// Hosted is an agent's server.
type Hosted struct {
	Upstream    upstream.Server
	Tools       map[string]string // the fingerprints of the scanned tools, by name
	Deprecation *trust.Deprecation
}

// announce tells callers of a deprecation, by RFC 8594.
func (h Hosted) announce(header http.Header) {
	if d := h.Deprecation; d != nil && !d.Sunset.IsZero() {
		header.Set("Sunset", d.Sunset.UTC().Format(http.TimeFormat))
	}
	if d := h.Deprecation; d != nil && d.Successor != "" {
		header.Set("Link", fmt.Sprintf(`<%s>; rel="successor-version"`, d.Successor))
	}
}

func (g *Gateway) serves(name string) bool {
	if id := did.SCID(name); id.Valid() {
		agent, err := g.find(id)
		return err == nil && g.cfg.Host.Hosts(agent)
	}
	return g.exposed(name) != nil
}

func (g *Gateway) hosted(name string) (Hosted, *admit.Refusal) {
	agent, err := g.find(did.SCID(name))
	switch {
	case errors.Is(err, admit.ErrUnknown):
		return Hosted{}, noServer(name)
	case err != nil:
		return Hosted{}, unavailable(err)
	case g.rules.Blocked(agent.ID):
		return Hosted{}, admit.Refuse(admit.Blocked, "this gateway's operator has blocked the agent that you call")
	case agent.Standing.Status != trust.Good:
		return Hosted{}, admit.Refuse(admit.Withheld, "the agent that you call is %s: %s", agent.Standing.Status, agent.Standing.Reason)
	}
	h, err := g.cfg.Host.Server(agent.ID)
	if err != nil {
		return h, unavailable(err)
	}
	return h, nil
}

// scanned makes an agent's scan, in place of first use and the operator's
// review, the source of its pins.
type scanned struct {
	gateway.Node
	g        *Gateway
	server   string
	rechecks *rate.Limiter
}

func (g *Gateway) holdToScan(node gateway.Node, server string) gateway.Node {
	return scanned{Node: node, g: g, server: server, rechecks: rate.NewLimiter(1, 2)}
}

// Offer takes a listing that differs from the scan only as a hint, since servers
// may list by their client's abilities. The node's own look decides.
func (s scanned) Offer(ctx context.Context, listing pins.Listing) (gateway.News, error) {
	if listing.Tools == nil {
		return s.Node.Offer(ctx, listing)
	}
	h, refusal := s.g.hosted(s.server)
	if refusal != nil {
		return gateway.News{}, refusal
	}
	listed := len(listing.Tools)
	listing.Tools, listing.Unsettled = maps.Clone(listing.Tools), nil
	maps.DeleteFunc(listing.Tools, func(name string, d pins.Definition) bool { return h.Tools[name] != d.Fingerprint })
	if kept := len(listing.Tools); (kept < listed || kept < len(h.Tools)) && s.rechecks.Allow() {
		if err := s.g.cfg.Host.Recheck(ctx, did.SCID(s.server)); err != nil {
			s.g.cfg.Log.Info("could not recheck an agent's tools", "agent", s.server, "cause", err)
		}
	}
	if len(listing.Tools) == 0 && listed > 0 {
		return gateway.News{}, errors.New("none of the server's tools is as it was scanned")
	}
	if err := s.g.repin(s.server, func(server *pins.Server) ([]pins.Note, error) {
		maps.DeleteFunc(server.Tools, func(name string, t pins.Tool) bool { return h.Tools[name] != t.Pinned.Fingerprint })
		for name, d := range listing.Tools {
			server.Tools[name] = pins.Tool{Pinned: d, Corrected: server.Tools[name].Corrected}
		}
		return nil, nil
	}); err != nil {
		return gateway.News{}, err
	}
	return s.Node.Offer(ctx, listing)
}

// repin edits a server's pins, if it has any.
func (g *Gateway) repin(name string, edit func(*pins.Server) ([]pins.Note, error)) (err error) {
	if len(g.cfg.Keeper.Book.Server(name).Tools) > 0 {
		_, err = g.cfg.Keeper.Review(name, edit)
	}
	return err
}

// counted times the tool calls of a session.
type counted struct {
	relay.Hooks
	count func(latency time.Duration, failed bool)
	began sync.Map // by *relay.Call
}

func (g *Gateway) counting(hooks func(*relay.Session) relay.Hooks, at route) func(*relay.Session) relay.Hooks {
	return func(s *relay.Session) relay.Hooks {
		return &counted{Hooks: hooks(s), count: g.cfg.Host.Counter(did.SCID(at.server), at.agent)}
	}
}

func (h *counted) Request(c *relay.Call) relay.Decision {
	if c.Request.Method == mcp.MethodCallTool && c.Origin == nil {
		h.began.Store(c, time.Now())
	}
	return h.Hooks.Request(c)
}

// Done leaves out what is no doing of the server's: a call that the gateway
// refused, that its caller cancelled, or whose arguments were wrong.
func (h *counted) Done(c *relay.Call, o relay.Outcome) {
	if began, ok := h.began.LoadAndDelete(c); ok {
		latency := time.Since(began.(time.Time))
		switch {
		case o.Fate == relay.Responded:
			if refusal, ok := errors.AsType[*mcp.Error](o.Response.Err()); !ok || refusal.Code != mcp.CodeInvalidParams {
				h.count(latency, o.Response.IsError || o.Response.Error != nil)
			}
		case errors.Is(o.Err, upstream.ErrUnreachable) && !errors.Is(o.Err, upstream.ErrExpired):
			h.count(latency, true)
		}
	}
	h.Hooks.Done(c, o)
}
