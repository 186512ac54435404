// Package api is the node's HTTP interface. Its OpenAPI document is served at
// /openapi.json, and every error is an RFC 9457 problem.
package api

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/node/metrics"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/settings"
)

// MaxBody bounds the body of a request.
const MaxBody = 1 << 20

// API is the routes of one node.
type API struct {
	// Mux takes the routes that are not JSON, such as the gateway's.
	Mux *http.ServeMux
	// Public takes routes that anyone may call, or that check a token themselves.
	Public huma.API
	// Admin takes routes for the operator alone.
	Admin huma.API
	// Metrics takes the figures that /metrics serves.
	Metrics *metrics.Metrics

	tokens Tokens
	log    *slog.Logger
}

// New returns an API with no routes.
func New(tokens Tokens, log *slog.Logger) *API {
	a := &API{Mux: http.NewServeMux(), Metrics: metrics.New(), tokens: tokens, log: log}
	format := huma.Format{Marshal: marshal, Unmarshal: unmarshal}
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[stdjson.RawMessage]())
	a.Public = humago.New(a.Mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "Surety", Version: "1"},
			Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
				"admin": {Type: "http", Scheme: "bearer", Description: "The token in admin.token, in the node's data folder."},
				"token": {Type: "http", Scheme: "bearer", Description: "An owner's token, the registration token or the admin's, where a route asks for one."},
			}},
			Security: []map[string][]string{{}, {"token": {}}},
		},
		OpenAPIPath:   "/openapi",
		Formats:       map[string]huma.Format{"application/json": format, "json": format},
		DefaultFormat: "application/json",
		Transformers:  []huma.Transformer{nameFaults},
	})
	// curl -d labels JSON as a form. Nothing here is authorised by cookie, so the label decides nothing.
	a.Public.UseMiddleware(func(ctx huma.Context, next func(huma.Context)) {
		r, _ := humago.Unwrap(ctx)
		r.Header.Set("Content-Type", "application/json")
		next(ctx)
	})
	admin := huma.NewGroup(a.Public)
	admin.UseSimpleModifier(func(op *huma.Operation) { op.Security = []map[string][]string{{"admin": {}}} })
	admin.UseMiddleware(func(ctx huma.Context, next func(huma.Context)) {
		if err := RequireAdmin(ctx.Context()); err != nil {
			_, w := humago.Unwrap(ctx)
			writeProblem(w, err)
			return
		}
		next(ctx)
	})
	a.Admin = admin
	return a
}

// schemaName includes the package, since several have a Request or a Change.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Name() == "" {
		return huma.DefaultSchemaNamer(t, hint)
	}
	return path.Base(t.PkgPath()) + "." + huma.DefaultSchemaNamer(t, hint)
}

// marshal replaces invalid Unicode, which a problem may quote from the request.
func marshal(w io.Writer, v any) error {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = w.Write(append(data, '\n'))
	}
	return err
}

// unmarshal takes a body that was saved with a byte order mark.
func unmarshal(data []byte, v any) error {
	data, err := settings.Text(data)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// Body is the input of a route that takes nothing but a JSON body.
type Body[T any] struct{ Body T }

// Route adds a JSON route to a.Public or a.Admin. The pattern is as in "POST /v1/verify".
func Route[In, Out any](on huma.API, pattern, summary string, handle func(context.Context, *In) (Out, error), options ...func(*huma.Operation)) {
	method, route, _ := strings.Cut(pattern, " ")
	op := huma.Operation{
		Method: method, Path: route, Summary: summary, MaxBodyBytes: MaxBody,
		OperationID: huma.GenerateOperationID(method, route, new(struct{})),
	}
	for _, option := range options {
		option(&op)
	}
	huma.Register(on, op, func(ctx context.Context, in *In) (*Body[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, asProblem(ctx, err)
		}
		return &Body[Out]{Body: out}, nil
	})
}

// Created makes a route answer 201.
func Created(op *huma.Operation) { op.DefaultStatus = http.StatusCreated }

// asProblem shows the cause of a fault to the operator alone, as it may name files.
func asProblem(ctx context.Context, err error) error {
	if known, ok := errors.AsType[huma.StatusError](err); ok && known.GetStatus() == http.StatusTooManyRequests {
		return huma.ErrorWithHeaders(known, http.Header{"Retry-After": {"60"}})
	} else if ok {
		return known
	}
	if hold, ok := errors.AsType[feeds.Hold](err); ok {
		return problem.New(http.StatusServiceUnavailable, "%v", hold)
	}
	status, detail := http.StatusInternalServerError, "the node could not do this; its log has the cause"
	if errors.Is(err, store.ErrDiskFull) {
		status, detail = http.StatusInsufficientStorage, store.ErrDiskFull.Error()
	}
	who := caller(ctx)
	if ctx.Err() == nil {
		who.api.log.Error("a request failed", "cause", err)
	}
	if who.admin {
		detail = err.Error()
	}
	return problem.New(status, "%s", detail)
}

func writeProblem(w http.ResponseWriter, err error) {
	p, ok := errors.AsType[huma.StatusError](err)
	if !ok {
		p = huma.NewError(http.StatusInternalServerError, "")
	}
	if p.GetStatus() == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.GetStatus())
	_ = marshal(w, p) // the client has gone
}

// unrouted turns the mux's own plain-text 404 and 405 into problems.
type unrouted struct {
	http.ResponseWriter
	request *http.Request
}

func (u unrouted) WriteHeader(status int) {
	detail := fmt.Sprintf("no route for %s %.200q; /openapi.json lists the routes", u.request.Method, u.request.URL.Path)
	writeProblem(u.ResponseWriter, problem.New(status, "%s", detail))
}

func (unrouted) Write(text []byte) (int, error) { return len(text), nil }
