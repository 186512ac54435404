// Package oauth signs the gate in to a remote MCP server with credentials of
// its own, by the authorisation code flow with PKCE. Gates that share a data
// folder share the token, and the person signs in once.
package oauth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/surety-network/surety/gateway/egress"
	"github.com/surety-network/surety/gateway/upstream"
)

// Config describes the sign-in to one server.
type Config struct {
	URL string // the MCP endpoint
	Dir string // the folder for token files

	// ClientID and ClientSecret are for an authorisation server with which clients
	// cannot register themselves. Its redirect URI is http://127.0.0.1:Port/callback.
	ClientID, ClientSecret string
	Port                   int // zero for any

	// AllowPrivate lets a public server name an authorisation server at a private address.
	AllowPrivate bool
	// Open shows the person the sign-in page. If nil, their browser does.
	Open func(url string) error
	Log  *slog.Logger
}

// A Transport adds the token to requests. When the server challenges one, it
// renews the token and repeats the request. Until then it does nothing.
type Transport struct {
	config  Config
	base    http.RoundTripper
	client  *http.Client // for the authorisation server
	file    tokenFile
	running sync.WaitGroup

	mu      sync.Mutex
	loaded  bool
	token   *oauth2.Token
	renewal *renewal // under way, or nil
}

// A renewal is one attempt to get a better token, shared by all requests that need it.
type renewal struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
	page   string // where to sign in, once known; guarded by Transport.mu
}

// NewTransport wraps base. Call Close when done.
func NewTransport(config Config, base http.RoundTripper) *Transport {
	if config.Open == nil {
		config.Open = OpenBrowser
	}
	return &Transport{config: config, base: base, client: authClient(config), file: fileFor(config)}
}

// authClient returns the client for addresses that the server names. Those are
// a stranger's word, unless the user's own network is in play: the server is
// local, or a proxy decides what can be reached.
func authClient(config Config) *http.Client {
	guarded := egress.New(false)
	if req, err := http.NewRequest(http.MethodGet, config.URL, nil); err == nil {
		proxy, _ := http.ProxyFromEnvironment(req)
		if config.AllowPrivate || proxy != nil || guarded.Check("https://"+req.URL.Host) != nil || req.URL.Hostname() == "localhost" {
			return &http.Client{Timeout: egress.Timeout, CheckRedirect: upstream.SameOrigin}
		}
	}
	return guarded.Client
}

// RoundTrip leaves alone a request that has an Authorization header already.
// Use it with upstream.SameOrigin, so that no redirect takes the token elsewhere.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Header.Get("Authorization") != "" {
		return t.base.RoundTrip(req)
	}
	for renewals := 0; ; renewals++ {
		token := t.current()
		resp, err := t.send(req, token, renewals > 0)
		// Only a message is worth the person's time, not a stream that reopens or a farewell.
		if err != nil || renewals == maxRenewals || !challenges(resp) || req.Method != http.MethodPost && token == nil {
			return resp, err
		}
		reason, _ := io.ReadAll(io.LimitReader(resp.Body, maxReason))
		_ = resp.Body.Close()
		resp.Body = http.NoBody
		if err := t.await(req.Context(), t.renew(req, resp, token)); err != nil {
			return nil, fmt.Errorf("%w (it says %q): %w", upstream.ErrUnauthorized, bytes.TrimSpace(reason), err)
		}
	}
}

func (t *Transport) send(req *http.Request, token *oauth2.Token, again bool) (resp *http.Response, err error) {
	if token != nil {
		req = req.Clone(req.Context())
		token.SetAuthHeader(req)
		if again && req.GetBody != nil {
			if req.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
	return t.base.RoundTrip(req)
}

// challenges reports whether a bearer token, or one of wider scope, may help.
func challenges(resp *http.Response) bool {
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return false
	}
	offered, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate"))
	if len(offered) == 0 { // Revision 2025-03-26 asked for no more than the status.
		return resp.StatusCode == http.StatusUnauthorized
	}
	return slices.ContainsFunc(offered, func(c oauthex.Challenge) bool {
		return c.Scheme == "bearer" && (resp.StatusCode == http.StatusUnauthorized || c.Params["error"] == "insufficient_scope")
	})
}

func (t *Transport) current() *oauth2.Token {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.loaded {
		t.loaded, t.token = true, t.file.load().Token
	}
	return t.token
}

// renew starts a renewal unless one is under way. It outlives the request,
// since a person may take longer than a client waits.
func (t *Transport) renew(req *http.Request, challenge *http.Response, refused *oauth2.Token) *renewal {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.renewal != nil {
		return t.renewal
	}
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), oauth2.HTTPClient, t.client), signInWait)
	r := &renewal{cancel: cancel, done: make(chan struct{})}
	t.renewal = r
	t.running.Go(func() {
		defer close(r.done)
		defer cancel()
		token, err := t.obtain(ctx, req, challenge, refused)
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.renewal, r.err = nil, err; err == nil {
			t.token = token
		}
	})
	return r
}

// obtain takes the token that another gate has saved meanwhile, or else
// refreshes the saved one, or else has the person sign in. It holds the file's
// lock, since a refresh token may work only once.
func (t *Transport) obtain(ctx context.Context, req *http.Request, challenge *http.Response, refused *oauth2.Token) (*oauth2.Token, error) {
	unlock, err := t.file.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	g := t.file.load()
	if g.Token != nil && (refused == nil || g.Token.AccessToken != refused.AccessToken) {
		return g.Token, nil
	}
	if g.Token != nil && g.Token.RefreshToken != "" && challenge.StatusCode == http.StatusUnauthorized {
		g.Token, err = g.Client.TokenSource(ctx, &oauth2.Token{RefreshToken: g.Token.RefreshToken}).Token()
		if err == nil {
			return g.Token, t.file.save(g)
		}
		// Only a refusal calls for a new sign-in. An outage will pass.
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); !ok || refusal.Response.StatusCode >= http.StatusInternalServerError {
			return nil, fmt.Errorf("refresh the token: %w", err)
		}
	}
	if req.Method != http.MethodPost {
		return nil, errors.New("the token is no longer accepted")
	}
	if g, err = t.signIn(ctx, req, challenge, g.Client.Scopes); err != nil {
		return nil, fmt.Errorf("sign in: %w", err)
	}
	return g.Token, t.file.save(g)
}

func (t *Transport) await(ctx context.Context, r *renewal) error {
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
	case <-time.After(requestWait):
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.page == "" {
		return errors.New("a sign-in is under way; try again when it is done")
	}
	return fmt.Errorf("sign in at %s and then try again", r.page)
}

// Close abandons a sign-in that is under way.
func (t *Transport) Close() {
	t.mu.Lock()
	if t.renewal != nil {
		t.renewal.cancel()
	}
	t.mu.Unlock()
	t.running.Wait()
}
