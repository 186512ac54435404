// Package egress is the one HTTP client for addresses that a stranger chose:
// DID documents, status lists, registered MCP servers and webhooks. It speaks
// only https, to public addresses, follows no redirect, and caps size and time.
package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// Limits of one exchange.
const (
	// MaxBody is the most that a response may hold once decompressed.
	MaxBody = 32 << 20
	// Timeout runs from dialling to the last byte of the response.
	Timeout = 30 * time.Second

	maxHeader   = 64 << 10
	dialTimeout = 10 * time.Second
	maxIdle     = 32
)

// Reasons for which the client refuses. Match them with errors.Is.
var (
	ErrNotHTTPS = errors.New("only https URLs are fetched (--allow-private-targets lifts this for development)")
	ErrPrivate  = errors.New("only public addresses are dialled (--allow-private-targets lifts this for development)")
	ErrRedirect = errors.New("redirects are not followed")
	ErrTooLarge = errors.New("the response is too large")
)

// Client is an http.Client with the guards in place. Its embedded client may
// be handed to any code that takes one.
type Client struct {
	*http.Client
	allowPrivate bool
}

// New returns a guarded client. allowPrivate admits plain http and private
// addresses; the other guards stay.
func New(allowPrivate bool) *Client {
	c := &Client{allowPrivate: allowPrivate}
	dialer := &net.Dialer{Timeout: dialTimeout}
	if !allowPrivate {
		dialer.Control = publicOnly
	}
	// No proxy is taken from the environment: it would dial on our behalf, unchecked.
	base := &http.Transport{
		DialContext:            dialer.DialContext,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    dialTimeout,
		MaxResponseHeaderBytes: maxHeader,
		MaxIdleConns:           maxIdle,
		MaxIdleConnsPerHost:    maxIdle,
		IdleConnTimeout:        Timeout,
	}
	c.Client = &http.Client{
		Transport: &transport{Transport: base, check: c.checkURL},
		Timeout:   Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error {
			return ErrRedirect
		},
	}
	return c
}

// Streaming returns the client without its cap on time, for a session that
// lasts as long as an authenticated caller keeps it open.
func (c *Client) Streaming() *http.Client {
	return &http.Client{Transport: c.Transport, CheckRedirect: c.CheckRedirect}
}

// AllowsPrivate reports whether plain http and private addresses are admitted.
func (c *Client) AllowsPrivate() bool { return c.allowPrivate }

// Check says, without dialling, why the client would refuse rawURL. The address
// behind a host name is only known, and checked, when it is dialled.
func (c *Client) Check(rawURL string) error {
	u, err := url.Parse(rawURL)
	if err != nil {
		return errors.New("want a URL such as https://example.com/path")
	}
	if err := c.checkURL(u); err != nil || c.allowPrivate || net.ParseIP(u.Hostname()) == nil {
		return err
	}
	return publicOnly("tcp", net.JoinHostPort(u.Hostname(), "443"), nil)
}

// Fetch returns the body of a 200 response to GET, of at most limit bytes.
// Another status gives a *StatusError.
func (c *Client) Fetch(ctx context.Context, rawURL string, limit int64) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, rawURL, nil)
	if err != nil {
		return nil, err
	}
	return c.Read(req, limit)
}

// Read is Fetch for a request that the caller built.
func (c *Client) Read(req *http.Request, limit int64) ([]byte, error) {
	resp, err := c.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, &StatusError{URL: req.URL.Redacted(), Code: resp.StatusCode}
	}
	body, err := io.ReadAll(capped(resp.Body, limit))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", req.URL.Redacted(), err)
	}
	return body, nil
}

// StatusError is a response other than 200.
type StatusError struct {
	URL  string
	Code int
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answered %d %s", e.URL, e.Code, http.StatusText(e.Code))
}

func (c *Client) checkURL(u *url.URL) error {
	switch {
	case u.Scheme != "https" && u.Scheme != "http", u.Hostname() == "":
		return fmt.Errorf("%q is not an http or https URL with a host", u.Redacted())
	case u.Scheme == "http" && !c.allowPrivate:
		return ErrNotHTTPS
	}
	return nil
}

// publicOnly is a net.Dialer hook. It sees the resolved address, so a name
// cannot point somewhere else between the check and the connection.
func publicOnly(network, address string, conn syscall.RawConn) error {
	if err := ssrf.New(ssrf.WithAnyPort(), ssrf.WithAnyNetwork()).Safe(network, address, conn); err != nil {
		return fmt.Errorf("%w: %w", ErrPrivate, err)
	}
	return nil
}

type transport struct {
	*http.Transport
	check func(*url.URL) error
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := t.check(req.URL); err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	resp, err := t.Transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	resp.Body = capped(resp.Body, MaxBody)
	return resp, nil
}

// capped fails with ErrTooLarge, where io.LimitReader would pass off a cut body as whole.
func capped(body io.ReadCloser, limit int64) io.ReadCloser {
	return cappedBody{http.MaxBytesReader(nil, body, limit)}
}

type cappedBody struct{ io.ReadCloser }

func (b cappedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = fmt.Errorf("%w: over %d bytes", ErrTooLarge, over.Limit)
	}
	return n, err
}
