package wrap

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/gateway/oauth"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/node/keys"
)

// Target is an MCP server as a command line names it.
type Target struct {
	Command []string
	URL     string
	Headers []string     // each as "Name: value"
	OAuth   oauth.Config // the client's registration, if the server needs one
	// Agent, if set, signs the requests to URL.
	Agent *keys.Agent
}

// Open returns the server with credentials of our own: the headers, the agent's
// signature, and a sign-in if it asks for one. Dir is the data folder.
func (t Target) Open(dir string, log *slog.Logger) (server upstream.Server, release func(), err error) {
	server, release = upstream.Server{Command: t.Command, Stderr: os.Stderr, URL: t.URL, Log: log}, func() {}
	if err := t.check(); err != nil || t.URL == "" {
		return server, release, err
	}
	if server.Header, err = parseHeaders(t.Headers); err != nil {
		return server, release, err
	}
	var transport http.RoundTripper = upstream.NewTransport()
	if t.Agent != nil {
		transport = &httpsig.Transport{KeyID: t.Agent.KeyID, Key: t.Agent.Key.Ed25519(), Base: transport}
	}
	if !t.onward() {
		t.OAuth.URL, t.OAuth.Dir, t.OAuth.Log = t.URL, filepath.Join(dir, "oauth"), log
		signIn := oauth.NewTransport(t.OAuth, transport)
		transport, release = signIn, signIn.Close
	}
	server.Client = &http.Client{Transport: transport, CheckRedirect: upstream.SameOrigin}
	return server, release, nil
}

// onward reports whether an agent calls a server that a node exposes. That goes
// by its signature alone, and enforces the mandate itself.
func (t Target) onward() bool {
	return t.Agent != nil && regexp.MustCompile(`/gw/[^/]+/mcp$`).MatchString(t.URL)
}

func (t Target) check() error {
	switch u, err := url.Parse(t.URL); {
	case (len(t.Command) == 0) == (t.URL == ""):
		return errors.New("name one server: either a command after --, or --url URL")
	case t.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		return errors.New("--url must start with https:// or http://")
	case t.URL == "" && len(t.Headers) > 0:
		return errors.New("--header is for --url; a command gets its credentials from the environment")
	}
	return nil
}

// parseHeaders never quotes a line, which may be a secret.
func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for i, line := range lines {
		name, value, found := strings.Cut(line, ":")
		if value = strings.TrimSpace(value); !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("--header number %d is not of the form 'Name: value'", i+1)
		}
		header.Add(name, value)
	}
	return header, nil
}
