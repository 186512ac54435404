package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/surety-network/surety/node/problem"
)

// Tokens is who may do what over TCP. On the socket in the data folder, every caller is the operator.
type Tokens struct {
	Admin        string
	Registration string // may register agents; "" for none
	// OpenRegistration lets anyone register agents.
	OpenRegistration bool
}

type accessKey struct{}

type access struct {
	api   *API
	admin bool
	token string
}

// Handler serves the API. Local is true for the socket in the data folder.
func (a *API) Handler(local bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who := access{api: a}
		if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			who.token = strings.TrimSpace(token)
		}
		who.admin = local || who.holds(a.tokens.Admin)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if _, pattern := a.Mux.Handler(r); pattern == "" {
			w = unrouted{ResponseWriter: w, request: r}
		}
		a.Mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), accessKey{}, who)))
	})
}

func caller(ctx context.Context) access { return ctx.Value(accessKey{}).(access) }

func (who access) holds(token string) bool {
	if token == "" || who.token == "" {
		return false
	}
	given, want := sha256.Sum256([]byte(who.token)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(given[:], want[:]) == 1
}

// refuse says which token was needed.
func (who access) refuse(needed string) error {
	if who.token == "" {
		return problem.New(http.StatusUnauthorized, "send %s in the header Authorization: Bearer TOKEN", needed)
	}
	return problem.New(http.StatusUnauthorized, "the bearer token is not %s", needed)
}

// RequireAdmin returns a problem unless the request is the operator's.
func RequireAdmin(ctx context.Context) error {
	if who := caller(ctx); !who.admin {
		return who.refuse("the admin token (admin.token in the node's data folder)")
	}
	return nil
}
