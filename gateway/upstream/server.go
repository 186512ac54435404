// Package upstream connects to one MCP server, a command or a URL, and matches
// its responses to requests. The relay and the listing client both stand on it.
package upstream

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
)

// A Server says how to reach an MCP server. Set Command or URL.
type Server struct {
	Command []string  // the program and its arguments, spoken to over stdio
	Env     []string  // NAME=value pairs added to this process's environment
	Dir     string    // the program's working directory; empty for ours
	Stderr  io.Writer // takes the program's standard error; nil discards it

	URL    string       // a Streamable HTTP endpoint, or the event stream of revision 2024-11-05
	Header http.Header  // sent with every request; a client's own credentials never are
	Client *http.Client // nil for one on NewTransport. Its Transport may sign or authorise requests.

	Log *slog.Logger // takes banners and refused messages; nil discards them

	listOnly bool // open no standalone stream: nobody listens for notifications
}

var (
	// ErrUnreachable marks a server that could not be started or connected to, or that went away.
	ErrUnreachable = errors.New("the server is unreachable")
	// ErrUnauthorized marks a server that answered 401 or 403.
	ErrUnauthorized = errors.New("the server needs authorisation")
	// ErrNotSent marks a request that the server certainly did not act on.
	// After any other failure the outcome is unknown.
	ErrNotSent = errors.New("the request was not carried out")
	// ErrExpired marks a request that found the server's process or session
	// gone. It was not sent, and may be sent again after Conn.Reconnect.
	ErrExpired = notSent(unreachable(errors.New("its process or session has ended")))

	errCancelled = errors.New("the request was cancelled")
	errClosed    = errors.New("the connection to the server was closed")
)

func notSent(err error) error { return fmt.Errorf("%w: %w", ErrNotSent, err) }

func unreachable(err error) error { return fmt.Errorf("%w: %w", ErrUnreachable, err) }

// NewTransport returns the transport that a Server uses by default, for
// wrapping in one that signs or authorises.
func NewTransport() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
	t.DisableCompression = true
	return t
}

// SameOrigin is an http.Client's CheckRedirect that keeps a request, and so its
// credentials, at the origin and with the method that it started with.
func SameOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.Method != first.Method || !sameOrigin(next.URL, first.URL) {
		return http.ErrUseLastResponse
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// WithDefaults returns s with its Client and Log set. Connections to the value
// that it returns share one pool of HTTP connections.
func (s Server) WithDefaults() Server {
	if s.Client == nil && s.URL != "" {
		s.Client = &http.Client{Transport: NewTransport(), CheckRedirect: SameOrigin}
	}
	if s.Log == nil {
		s.Log = slog.New(slog.DiscardHandler)
	}
	return s
}
