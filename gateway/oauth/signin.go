package oauth

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/surety-network/surety/gateway/egress"
)

// signIn has the SDK discover the authorisation server, register with it and
// redeem the code. It asks again for the scopes held so far.
func (t *Transport) signIn(ctx context.Context, req *http.Request, challenge *http.Response, held []string) (g grant, err error) {
	l, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(t.config.Port)))
	if err != nil {
		return g, err
	}
	defer l.Close()
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL:           "http://" + l.Addr().String() + "/callback",
		Client:                t.client,
		RequestRefreshToken:   true,
		AcceptUnadvertisedIss: true,
		ScopeFilter: func(asked []string) []string {
			return slices.Compact(slices.Sorted(slices.Values(slices.Concat(held, asked))))
		},
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			return t.fetchCode(ctx, l, args.URL)
		},
		NewTokenSource: func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			g = grant{Client: *client, Token: token}
			return oauth2.StaticTokenSource(token), nil
		},
	}
	t.identify(config)
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return g, err
	}
	err = handler.Authorize(ctx, req, challenge)
	return g, err
}

// identify uses the configured client, or else has a new one registered.
func (t *Transport) identify(config *auth.AuthorizationCodeHandlerConfig) {
	if t.config.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName:              "Surety gate",
			RedirectURIs:            []string{config.RedirectURL},
			GrantTypes:              []string{"authorization_code", "refresh_token"},
			ResponseTypes:           []string{"code"},
			TokenEndpointAuthMethod: "none",
		}}
		return
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: t.config.ClientID}
	if t.config.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: t.config.ClientSecret}
	}
}

// fetchCode sends the person to the page and waits for their browser to come back to l.
func (t *Transport) fetchCode(ctx context.Context, l net.Listener, page string) (*auth.AuthorizationResult, error) {
	u, err := url.Parse(page)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("the sign-in page %q is not a web address", page)
	}
	returned := make(chan url.Values, 1)
	server := &http.Server{ReadHeaderTimeout: egress.Timeout, Handler: callback(u.Query().Get("state"), returned)}
	t.running.Go(func() { _ = server.Serve(l) }) // It ends at Close.
	defer server.Close()

	t.mu.Lock()
	t.renewal.page = page
	t.mu.Unlock()
	t.config.Log.Warn("the server needs you to sign in", "url", page)
	if err := t.config.Open(page); err != nil {
		t.config.Log.Warn("cannot start a browser: open the address yourself", "error", err)
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case query := <-returned:
		if query.Has("error") {
			return nil, fmt.Errorf("refused with %.80q %.200q", query.Get("error"), query.Get("error_description"))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, nil
	}
}

// callback takes the browser's return. Any page can send a browser here, so
// one that lacks the state is turned away and the wait goes on.
func callback(state string, returned chan<- url.Values) http.HandlerFunc {
	const thanks = "Surety has your answer. You can close this page.\n"
	return func(w http.ResponseWriter, req *http.Request) {
		query := req.URL.Query()
		if query.Get("state") != state {
			http.Error(w, "This is not the sign-in that Surety is waiting for.", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(thanks)))
		fmt.Fprint(w, thanks)
		_ = http.NewResponseController(w).Flush() // before the server closes
		select {
		case returned <- query:
		default:
		}
	}
}

// OpenBrowser starts the program that BROWSER names, or the system's.
func OpenBrowser(page string) error {
	cmd := exec.Command("xdg-open", page)
	switch browser := os.Getenv("BROWSER"); {
	case browser != "":
		cmd = exec.Command(browser, page)
	case runtime.GOOS == "darwin":
		cmd = exec.Command("open", page)
	case runtime.GOOS == "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", page)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // The browser is the person's, and may outlive us.
	return nil
}
