package api

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/surety-network/surety/node/problem"
)

// Tokens is who may do what over TCP. On the socket in the data folder, every caller is the operator.
type Tokens struct {
	Admin        string
	Registration string // may register agents; "" for none
	// OpenRegistration lets anyone register agents.
	OpenRegistration bool
	// RemoteAdmin takes the admin token from other machines too.
	RemoteAdmin bool
}

type accessKey struct{}

type access struct {
	api   *API
	admin bool
	afar  bool // it has the admin token, and may not use it from where it is
	token string
}

// Handler serves the API. Local is true for the socket in the data folder.
func (a *API) Handler(local bool) http.Handler {
	timed := a.Metrics.Time(a.Mux, func(r *http.Request) string { return r.Pattern })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who := access{api: a}
		if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			who.token = strings.TrimSpace(token)
		}
		if who.admin = local; !local && who.holds(a.tokens.Admin) {
			who.admin = a.tokens.RemoteAdmin || FromThisMachine(r)
			who.afar = !who.admin
		}
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if _, pattern := a.Mux.Handler(r); pattern == "" {
			w = unrouted{ResponseWriter: w, request: r}
		}
		timed.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), accessKey{}, who)))
	})
}

// FromThisMachine reports whether a request came over loopback, and not through
// a proxy there that says so.
func FromThisMachine(r *http.Request) bool {
	from, err := netip.ParseAddrPort(r.RemoteAddr)
	proxied := slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"}, func(name string) bool { return r.Header.Get(name) != "" })
	return err == nil && from.Addr().Unmap().IsLoopback() && !proxied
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
	if who.afar {
		return problem.New(http.StatusForbidden, "the admin token works only on the node's own machine, unless the node runs with --remote-admin")
	}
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
