// Package console is the node's web console, and the public passport page and
// badge of each agent. The console is the static files in web/, which call the
// admin API through a door. This package adds to that API only the views that
// join several parts of the node, or that page what another route gives whole.
package console

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"net/url"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/verifier"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
)

const (
	viewsPath = "/v1/admin/console"
	// LinksPath is where the operator gets a Link.
	LinksPath = viewsPath + "/links"
)

// Config is the parts of a node that the console shows.
type Config struct {
	Name        string
	URL         string // the node's public one
	Address     string // HOST:PORT of its plain HTTP, if it has any
	RemoteAdmin bool

	Registry  *registry.Registry
	Verifier  *verifier.Verifier
	Keeper    *gateway.Keeper
	Governor  *govern.Governor
	Network   *p2p.Network
	Directory *directory.Directory
	Log       *slog.Logger
}

type views struct {
	Config
	feeds *feeds.Feeds
	door  *door
}

// Mount adds the console, its views and the public pages to a node's API.
func Mount(a *api.API, cfg Config) {
	v := &views{Config: cfg, feeds: cfg.Registry.Issuer.Feeds, door: newDoor(a.Handler(true))}
	if cfg.RemoteAdmin {
		v.door.public, _ = url.Parse(cfg.URL) // the node has checked it
	}
	v.door.mount(a.Mux)
	newPages(v).mount(a.Mux)
	api.Route(a.Admin, "POST "+LinksPath, "Get a link that signs one browser in to the console", v.link, api.Created)
	api.Route(a.Admin, "GET "+viewsPath+"/summary", "Count what needs the operator", v.summary)
	api.Route(a.Admin, "GET "+viewsPath+"/approvals", "Get a page of the calls that wait, with their arguments as text", v.approvals)
	api.Route(a.Admin, "GET "+viewsPath+"/agents", "Get a page of agents with their budgets and alarms", v.agents)
	api.Route(a.Admin, "GET "+viewsPath+"/agents/{id}", "Get an agent's checks and mandate", v.agent)
	api.Route(a.Admin, "GET "+viewsPath+"/agents/{id}/family", "Get an agent's ancestors and a page of its descendants", v.family)
	api.Route(a.Admin, "GET "+viewsPath+"/network", "Get a page of the nodes whose feeds are held, with their freshness", v.network)
	api.Route(a.Admin, "GET /v1/admin/journal/search", "Search the journal, newest first", v.search)
}

// Link signs one browser in. Only one of its URLs can be used.
type Link struct {
	Code      string `json:"code"`
	URL       string `json:"url,omitzero" doc:"For the node's own machine. Left out if the node has no HTTP port on loopback."`
	RemoteURL string `json:"remote_url,omitzero" doc:"For other machines, if the node runs with --remote-admin."`
}

// At returns the link's URL at one of the node's addresses. Browsers do not send a fragment, so no log holds the code.
func (l Link) At(base string) string { return base + "/console/#code=" + l.Code }

func (v *views) link(context.Context, *struct{}) (Link, error) {
	l := Link{Code: v.door.codes.issue()}
	if at, err := netip.ParseAddrPort(v.Address); err == nil && at.Addr().IsLoopback() {
		l.URL = l.At("http://" + v.Address)
	}
	if v.RemoteAdmin {
		l.RemoteURL = l.At(v.URL)
	}
	return l, nil
}

// Summary is what every screen shows.
type Summary struct {
	Name      string   `json:"name,omitzero"`
	ID        did.SCID `json:"id"`
	URL       string   `json:"url"`
	OnDemand  bool     `json:"on_demand,omitzero"`
	Hold      string   `json:"hold,omitzero" doc:"Why the node signs nothing, and what to do."`
	Approvals int      `json:"approvals" doc:"Calls that wait for a person."`
	Tools     int      `json:"tools" doc:"New and changed tools that wait for review."`
	Alarms    int      `json:"alarms" doc:"Counted up to 100."`
	Peers     int      `json:"peers"`
}

func (v *views) summary(context.Context, *struct{}) (Summary, error) {
	s := Summary{
		Name: v.Name, ID: v.feeds.Self(), URL: v.URL, OnDemand: v.Network.Offline(),
		Approvals: v.Keeper.Pending(), Tools: v.Keeper.Book.Waiting(), Peers: v.Network.Presence().Peers,
	}
	_, _, err := v.Registry.Issuer.Signer()
	if hold, ok := errors.AsType[feeds.Hold](err); ok {
		s.Hold = hold.Error()
	}
	alarmed, err := v.Governor.Alarms("", maxCounted)
	s.Alarms = len(alarmed)
	return s, err
}

// Caller is an agent as the console names it. A name means nothing without its issuer.
type Caller struct {
	ID     did.SCID `json:"id"`
	Name   string   `json:"name"`
	Issuer did.SCID `json:"issuer,omitzero" doc:"Left out for this node."`
}

// callers names agents, by the id or DID that a row has for each.
type callers map[string]Caller

// name adds an agent, if a feed records it. Otherwise its rows show the bare id.
func (v *views) name(known callers, ref string) {
	id, err := did.ParseSCID(ref)
	if _, named := known[ref]; named || err != nil {
		return
	}
	if agent, facts, err := v.feeds.Agent(id); err == nil && facts.Listed {
		known[ref] = v.caller(agent)
	}
}

func (v *views) caller(agent feeds.Agent) Caller {
	c := Caller{ID: agent.ID, Name: agent.Name}
	if agent.Issuer != v.feeds.Self() {
		c.Issuer = agent.Issuer
	}
	return c
}
