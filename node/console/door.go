package console

import (
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/surety-network/surety/node/api"
)

//go:embed web
var web embed.FS

// contentPolicy admits only the console's own files. With no Trusted Types policy
// allowed, the browser refuses to parse any string as markup or script.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// sessionRoutes are all that a session may call. Keys, backups and new links are not among them.
func sessionRoutes() []string {
	return []string{
		"GET " + viewsPath + "/",
		"POST /v1/admin/approvals/{id}",
		"GET /v1/admin/privacy", "POST /v1/admin/privacy/unfreeze",
		"GET /v1/admin/tools", "GET /v1/admin/tools/{server}", "POST /v1/admin/tools/{server}",
		"GET /v1/admin/journal/search", "GET /v1/admin/journal/verify",
		"GET /v1/agents/{id}/decisions", "POST /v1/agents/{id}/status",
		"GET /v1/jobs", "POST /v1/jobs/{job}/decision",
		"GET /v1/orchestrators",
		"GET /v1/experience", "GET /v1/experience/peers",
	}
}

// door serves the console's files, and passes a signed-in browser's calls on as the operator's.
//
// A session is a bearer token in the page's own storage. A cookie would not do,
// since browsers send those to every port of a host.
type door struct {
	node            http.Handler // takes every request for the operator's
	public          *url.URL     // set if other machines may come in, at this address
	codes, sessions *tickets
}

func newDoor(node http.Handler) *door {
	return &door{node: node, codes: newTickets(codeLifetime), sessions: newTickets(sessionLifetime)}
}

func (d *door) mount(on *http.ServeMux) {
	files, _ := fs.Sub(web, "web") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusFound))
	mux.Handle("GET /console/", http.StripPrefix("/console", http.FileServerFS(files)))
	mux.HandleFunc("POST /console/session", d.signIn)
	mux.HandleFunc("DELETE /console/session", func(_ http.ResponseWriter, r *http.Request) { d.sessions.take(bearer(r)) })
	for _, route := range sessionRoutes() {
		mux.Handle(strings.Replace(route, " ", " /console/api", 1), http.StripPrefix("/console/api", http.HandlerFunc(d.forward)))
	}
	guarded := d.guard(mux)
	on.Handle("GET /{$}", guarded)
	on.Handle("/console/", guarded)
}

func (d *door) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		protect(w, contentPolicy)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		switch site := r.Header.Get("Sec-Fetch-Site"); {
		case d.public == nil && !api.FromThisMachine(r):
			http.Error(w, "The console is served only to the node's own machine, unless the node runs with --remote-admin.", http.StatusForbidden)
		case !d.knows(r.Host):
			http.Error(w, "The console answers only at an IP address, at localhost or, with --remote-admin, at the node's --public-url.", http.StatusForbidden)
		case strings.HasSuffix(site, "-site") && r.Header.Get("Sec-Fetch-Dest") != "document":
			http.Error(w, "Other pages may link to the console, and not use it.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func protect(w http.ResponseWriter, policy string) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
}

// knows refuses any name that a stranger's DNS could point here.
func (d *door) knows(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	_, err := netip.ParseAddr(name)
	return err == nil || strings.EqualFold(name, "localhost") || d.public != nil && strings.EqualFold(name, d.public.Hostname())
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (d *door) signIn(w http.ResponseWriter, r *http.Request) {
	if !d.codes.take(bearer(r)) {
		http.Error(w, "This link has been used, or has expired.", http.StatusUnauthorized)
		return
	}
	_, _ = w.Write([]byte(d.sessions.issue())) // the browser has gone
}

func (d *door) forward(w http.ResponseWriter, r *http.Request) {
	if !d.sessions.valid(bearer(r)) {
		http.Error(w, "This browser is not signed in.", http.StatusUnauthorized)
		return
	}
	r = r.Clone(r.Context())
	r.Header.Del("Authorization")
	d.node.ServeHTTP(w, r)
}

// tickets are secrets that expire. They live only in memory, so whatever takes
// the port after this process learns nothing of use from a page that is still open.
type tickets struct {
	lifetime time.Duration
	mu       sync.Mutex
	expiry   *lru.LRU[[sha256.Size]byte, time.Time] // by hash, so that the time of a lookup tells nothing
}

func newTickets(lifetime time.Duration) *tickets {
	expiry, _ := lru.NewLRU[[sha256.Size]byte, time.Time](maxTickets, nil) // it fails only on a size below 1
	return &tickets{lifetime: lifetime, expiry: expiry}
}

func (t *tickets) issue() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	secret := rand.Text()
	t.expiry.Add(sha256.Sum256([]byte(secret)), time.Now().Add(t.lifetime))
	return secret
}

func (t *tickets) valid(secret string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	expires, _ := t.expiry.Get(sha256.Sum256([]byte(secret)))
	return time.Now().Before(expires)
}

// take ends a ticket, and reports to one caller at most that it was valid.
func (t *tickets) take(secret string) bool {
	valid := t.valid(secret)
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.expiry.Remove(sha256.Sum256([]byte(secret))) && valid
}
