package oauth_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/surety-network/surety/gateway/oauth"
	"github.com/surety-network/surety/gateway/upstream"
)

// provider is a protected echo server and its authorisation server. Refresh tokens work once.
type provider struct {
	*httptest.Server
	mu            sync.Mutex
	codes         map[string]url.Values
	access, fresh map[string]string // token to scope
	need          string
	deny, terse   bool
	signIns       int
	registrations int
}

func newProvider(t *testing.T) *provider {
	p := &provider{codes: map[string]url.Values{}, access: map[string]string{}, fresh: map[string]string{}, need: "read"}
	p.Server = httptest.NewServer(p)
	t.Cleanup(p.Close)
	return p
}

func (p *provider) with(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/mcp":
		scope, ok := p.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
		challenge := fmt.Sprintf(`Bearer resource_metadata="%s/resource", scope=%q`, p.URL, p.need)
		switch {
		case !ok && p.terse:
			http.Error(w, "who are you?", http.StatusUnauthorized)
		case !ok:
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
		case !strings.Contains(scope, p.need):
			w.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s with %s", body, strings.Join(slices.Sorted(strings.FieldsSeq(scope)), " ")) // the SDK joins scopes in any order
		}
	case "/resource", "/.well-known/oauth-protected-resource/mcp":
		fmt.Fprintf(w, `{"resource":"%s/mcp","authorization_servers":[%[1]q]}`, p.URL)
	case "/.well-known/oauth-authorization-server":
		fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token",
			"registration_endpoint":"%[1]s/register","code_challenge_methods_supported":["S256"]}`, p.URL)
	case "/register":
		p.registrations++
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"client_id":"registered","token_endpoint_auth_method":"none"}`)
	case "/authorize":
		p.signIns++
		code := rand.Text()
		p.codes[code] = r.URL.Query()
		back := url.Values{"state": {r.FormValue("state")}, "code": {code}}
		if p.deny {
			back.Set("error", "access_denied")
		}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	case "/token":
		scope, ok := p.fresh[r.FormValue("refresh_token")]
		delete(p.fresh, r.FormValue("refresh_token"))
		if asked := p.codes[r.FormValue("code")]; asked != nil {
			scope = asked.Get("scope")
			ok = asked.Get("code_challenge") == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) && r.FormValue("resource") == p.URL+"/mcp"
		}
		if !ok {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		access, fresh := rand.Text(), rand.Text()
		p.access[access], p.fresh[fresh] = scope, scope
		fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,"token_type":"Bearer","expires_in":3600}`, access, fresh)
	default:
		http.NotFound(w, r)
	}
}

func visit(page string) error {
	resp, err := http.Get(page)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (p *provider) gate(t *testing.T, config oauth.Config) *http.Client {
	config.URL, config.Log = p.URL+"/mcp", slog.New(slog.DiscardHandler)
	if config.Open == nil {
		config.Open = visit
	}
	transport := oauth.NewTransport(config, upstream.NewTransport())
	t.Cleanup(transport.Close)
	return &http.Client{Transport: transport}
}

func (p *provider) call(ctx context.Context, c *http.Client) (string, error) {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, p.URL+"/mcp", strings.NewReader("hello"))
	resp, err := c.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func TestGatesShareOneSignIn(t *testing.T) {
	p, dir := newProvider(t), t.TempDir()
	gates := []*http.Client{p.gate(t, oauth.Config{Dir: dir}), p.gate(t, oauth.Config{Dir: dir})}
	expect := func(want string, signIns int) {
		t.Helper()
		var wg sync.WaitGroup
		for i := range 6 {
			wg.Go(func() {
				got, err := p.call(t.Context(), gates[i%2])
				assert.NoError(t, err)
				assert.Equal(t, want, got)
			})
		}
		wg.Wait()
		p.with(func() { require.Equal(t, signIns, p.signIns) })
	}
	expect("hello with read", 1)

	files, _ := filepath.Glob(filepath.Join(dir, "*.json"))
	require.Len(t, files, 1)
	if info, err := os.Stat(files[0]); runtime.GOOS != "windows" {
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	}

	gates[0] = p.gate(t, oauth.Config{Dir: dir}) // a restart
	expect("hello with read", 1)
	p.with(func() { clear(p.access) }) // expiry
	expect("hello with read", 1)
	p.with(func() { p.need = "write" }) // a wider scope
	expect("hello with read write", 2)
	p.with(func() { clear(p.access); clear(p.fresh) }) // revocation
	expect("hello with read write", 3)
}

func TestSignInOutlivesTheRequest(t *testing.T) {
	p := newProvider(t)
	ctx, giveUp := context.WithCancel(t.Context())
	pages := make(chan string, 1)
	gate := p.gate(t, oauth.Config{Dir: t.TempDir(), ClientID: "mine", Open: func(page string) error {
		pages <- page
		giveUp()
		return nil
	}})
	_, err := p.call(ctx, gate)
	page := <-pages
	require.ErrorIs(t, err, upstream.ErrUnauthorized)
	require.ErrorContains(t, err, page)

	u, _ := url.Parse(page)
	require.Equal(t, "mine", u.Query().Get("client_id"))
	require.NoError(t, visit(u.Query().Get("redirect_uri")+"?code=stray&state=other"))
	require.NoError(t, visit(page))
	got, err := p.call(t.Context(), gate)
	require.NoError(t, err)
	require.Equal(t, "hello with read", got)
	p.with(func() { require.Zero(t, p.registrations) })
}

func TestRefusedSignInAfterABare401(t *testing.T) {
	p := newProvider(t)
	p.with(func() { p.deny, p.terse = true, true })
	_, err := p.call(t.Context(), p.gate(t, oauth.Config{Dir: t.TempDir()}))
	require.ErrorIs(t, err, upstream.ErrUnauthorized)
	require.ErrorContains(t, err, "access_denied")
	require.ErrorContains(t, err, "who are you?")
}
