package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/link"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/node/problem"
)

type gateRoutes struct{ *gateway.Keeper }

// MountGate adds the wrappers' link, the approval queue, the pins and the journal.
func (a *API) MountGate(k *gateway.Keeper) {
	routes := gateRoutes{k}
	a.Mux.Handle("GET "+link.Path, adminOnly(link.Handler(k)))

	Route(a.Admin, "GET /v1/admin/approvals", "List the calls that wait for a person, and the allowances",
		func(_ context.Context, in *queueInput) (gateway.Queue, error) {
			return k.QueuePage(in.After, in.AllowancesAfter, in.Limit)
		})
	Route(a.Admin, "GET /v1/admin/approvals/{id}", "Get a request with its arguments", routes.request)
	Route(a.Admin, "POST /v1/admin/approvals/{id}", "Approve or deny a request, or end an allowance", routes.decide)

	Route(a.Admin, "GET /v1/admin/tools", "List the servers whose tools are pinned", routes.servers)
	Route(a.Admin, "GET /v1/admin/tools/{server}", "Get a server's tools, findings and changes", routes.server)
	Route(a.Admin, "POST /v1/admin/tools/{server}", "Accept changes, overrule the scanner, correct a class or lift a freeze", routes.review)

	a.mountJournal(k.Journal)
}

func adminOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := RequireAdmin(r.Context()); err != nil {
			writeProblem(w, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// gateProblem gives the gateway's own errors their status.
func gateProblem(err error) error {
	switch {
	case errors.Is(err, approvals.ErrNotFound), errors.Is(err, pins.ErrNotFound), errors.Is(err, journal.ErrNoEntry):
		return problem.New(http.StatusNotFound, "%v", err)
	case errors.Is(err, gateway.ErrStrict), errors.Is(err, pins.ErrStale):
		return problem.New(http.StatusConflict, "%v", err)
	case errors.Is(err, pins.ErrInvalid):
		return problem.New(http.StatusUnprocessableEntity, "%v", err)
	}
	return err
}

// Stretch is the input of a route that gives a page of a list.
type Stretch struct {
	After string `query:"after" maxLength:"1024" doc:"The next of the page before."`
	Limit int    `query:"limit" minimum:"1" maximum:"1000" default:"200"`
}

type queueInput struct {
	Stretch
	AllowancesAfter string `query:"allowances_after" maxLength:"200"`
}

// Decision is a person's word on a request.
type Decision struct {
	Verdict gateway.Verdict `json:"verdict" enum:"approved,denied"`
	More    int             `json:"more,omitzero" minimum:"0" doc:"Also allow so many further calls of the tool."`
	Always  bool            `json:"always,omitzero" doc:"Allow the tool until its definition changes."`
	Note    string          `json:"note,omitzero" maxLength:"1000" doc:"With a denial: what the agent is told."`
}

// RequestRef is the input of a route about one request.
type RequestRef struct {
	ID string `path:"id" maxLength:"64"`
}

type decideInput struct {
	RequestRef
	Body Decision
}

func (routes gateRoutes) request(_ context.Context, in *RequestRef) (approvals.Request, error) {
	r, err := routes.Request(in.ID)
	return r, gateProblem(err)
}

func (routes gateRoutes) decide(_ context.Context, in *decideInput) (Decision, error) {
	d := in.Body
	return d, gateProblem(routes.Decide(gateway.Word{ID: in.ID, Verdict: d.Verdict, More: d.More, Always: d.Always, Note: d.Note, Via: "by the operator"}))
}

// PinnedServers is a page of the servers that gates have seen.
type PinnedServers struct {
	Servers []pins.Summary `json:"servers" doc:"Those that wait for review or are frozen first, and then by name."`
	Next    string         `json:"next,omitzero" doc:"Pass as after for the next page."`
}

// Reviewed is what a review did.
type Reviewed struct {
	Notes []pins.Note `json:"notes"`
}

// PinnedRef is the input of a route about one pinned server.
type PinnedRef struct {
	Server string `path:"server" maxLength:"200" doc:"Its name, or enough of the start of it."`
}

type reviewInput struct {
	PinnedRef
	Body pins.Review
}

func (routes gateRoutes) servers(_ context.Context, in *Stretch) (page PinnedServers, err error) {
	page.Servers, page.Next, err = routes.Book.Page(in.After, in.Limit)
	return page, err
}

func (routes gateRoutes) server(_ context.Context, in *PinnedRef) (pins.View, error) {
	s, err := routes.Book.Find(in.Server)
	if err != nil {
		return pins.View{}, gateProblem(err)
	}
	return s.View(), nil
}

func (routes gateRoutes) review(_ context.Context, in *reviewInput) (Reviewed, error) {
	notes, err := routes.Review(in.Server, in.Body.Apply)
	return Reviewed{Notes: notes}, gateProblem(err)
}
