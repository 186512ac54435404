package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/node/listing"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// Health is the state of the node.
type Health struct {
	DID string   `json:"did"`
	ID  did.SCID `json:"id"`
	URL string   `json:"url"`
	p2p.Presence
	listing.State
	feeds.Usage
	OnDemand bool   `json:"on_demand,omitzero" doc:"A command or a gate started the node, and it is off the network."`
	FeedSize uint64 `json:"feed_size"`
	Hold     string `json:"hold,omitzero" doc:"Why the node signs nothing, and what to do."`
}

// Orchestrators is a page of the directory.
type Orchestrators struct {
	Orchestrators []directory.Listing `json:"orchestrators"`
	Total         int                 `json:"total" doc:"Nodes that match, on all pages."`
}

// FeedPage is a page of the node's own feed.
type FeedPage struct {
	Head    string      `json:"head"`
	Size    uint64      `json:"size"`
	Entries []FeedEntry `json:"entries"`
}

// FeedEntry is an entry with its place.
type FeedEntry struct {
	Index uint64 `json:"index"`
	feed.Entry
}

type networkRoutes struct{ *listing.Listing }

// MountNetwork adds the node's health, card and feed, and the directory.
func (a *API) MountNetwork(l *listing.Listing) {
	routes := networkRoutes{l}
	Route(a.Public, "GET /health", "Get the node's identity, addresses and state", routes.health)
	Route(a.Public, "GET /.well-known/xonta-orchestrator.json", "Get the node's signed card", routes.card)
	Route(a.Public, "GET /v1/orchestrators", "List the nodes whose cards this node holds", routes.list)
	Route(a.Public, "GET /v1/orchestrators/{id}", "Get one node's listing", routes.get)
	Route(a.Admin, "GET /v1/admin/feed", "Read the node's own feed", routes.feed)
	Route(a.Admin, "POST /v1/admin/search", "Find nodes in Kademlia by category or task pack", routes.search)
	Route(a.Admin, "POST /v1/admin/leave", "Withdraw the node's card and leave the network",
		func(ctx context.Context, _ *struct{}) (p2p.Holders, error) { return l.Leave(ctx) })
}

func (routes networkRoutes) health(context.Context, *struct{}) (Health, error) {
	id, err := routes.Issuer.Identity()
	if err != nil {
		return Health{}, err
	}
	f := routes.Issuer.Feeds
	h := Health{
		DID: id.DID(), ID: id.SCID, URL: routes.Issuer.URL(), FeedSize: f.Mark(id.SCID).Size,
		Presence: routes.Network.Presence(), State: routes.State(), OnDemand: routes.Network.Offline(), Usage: f.Usage(),
	}
	_, _, err = routes.Issuer.Signer()
	if hold, ok := errors.AsType[feeds.Hold](err); ok {
		h.Hold, err = hold.Error(), nil
	}
	return h, err
}

func (routes networkRoutes) card(context.Context, *struct{}) (jsontext.Value, error) {
	card, _, err := routes.Issuer.Feeds.Card(routes.Issuer.Feeds.Self())
	if card == nil && err == nil {
		err = problem.New(http.StatusNotFound, "this node publishes no card")
	}
	return card, err
}

type directoryInput struct {
	directory.Filter
	From  int `query:"from" minimum:"0" doc:"How many to pass over."`
	Limit int `query:"limit" minimum:"1" maximum:"1000" default:"1000"`
}

func (routes networkRoutes) list(_ context.Context, in *directoryInput) (Orchestrators, error) {
	routes.Cards.Hurry()
	list, err := routes.Cards.List(in.Filter, time.Now())
	rest := list[min(in.From, len(list)):]
	return Orchestrators{rest[:min(in.Limit, len(rest))], len(list)}, err
}

type nodeRef struct {
	ID string `path:"id" maxLength:"1024" doc:"The node's id or DID."`
}

func (routes networkRoutes) get(_ context.Context, in *nodeRef) (directory.Listing, error) {
	node, _ := did.ParseSCID(in.ID) // what is no id has no card
	l, listed, err := routes.Cards.Get(node, time.Now())
	if err == nil && !listed {
		err = problem.New(http.StatusNotFound, "this node holds no valid card of %.100q", in.ID)
	}
	return l, err
}

// search lists only the nodes that Kademlia found and whose signed cards agree.
func (routes networkRoutes) search(ctx context.Context, in *Body[directory.Filter]) (Orchestrators, error) {
	if in.Body.Category == "" && in.Body.Pack == "" {
		return Orchestrators{}, problem.Invalid("category", "give a category or a field_version to search for")
	}
	found, err := routes.Network.Search(ctx, in.Body.Topic())
	if err != nil {
		return Orchestrators{}, err
	}
	routes.Cards.Hurry()
	list, err := routes.Cards.List(in.Body, time.Now())
	list = slices.DeleteFunc(list, func(l directory.Listing) bool { return !slices.Contains(found, l.ID) })
	return Orchestrators{list, len(list)}, err
}

type feedInput struct {
	From  uint64 `query:"from"`
	Limit int    `query:"limit" minimum:"1" maximum:"1000" default:"200"`
}

func (routes networkRoutes) feed(_ context.Context, in *feedInput) (FeedPage, error) {
	f := routes.Issuer.Feeds
	head, _ := f.Head(f.Self())
	page := FeedPage{Head: head.Note, Size: head.Size}
	err := f.Entries(f.Self(), in.From, func(index uint64, e feed.Entry) bool {
		page.Entries = append(page.Entries, FeedEntry{Index: index, Entry: e})
		return len(page.Entries) < in.Limit
	})
	return page, err
}
