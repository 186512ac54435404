package upstream

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/surety-network/surety/gateway/mcp"
)

// A remote is a link to a server over Streamable HTTP.
type remote struct {
	conn   *Conn
	ctx    context.Context // ends with the link's standalone stream
	stop   context.CancelFunc
	listen sync.Once

	// Guarded by conn.mu.
	session  string
	endpoint string // where to post, if not to the server's URL
	expired  bool
}

func newRemote(c *Conn) (link, error) {
	if u, err := url.Parse(c.server.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, unreachable(errors.New("the server's URL must start with http:// or https:// and name a host"))
	}
	r := &remote{conn: c}
	r.ctx, r.stop = context.WithCancel(c.ctx)
	return r, nil
}

// request makes an HTTP request within the session. Its body is m, if not nil.
func (r *remote) request(ctx context.Context, method string, m *mcp.Message) *http.Request {
	var body io.Reader
	target := r.conn.server.URL
	if m != nil {
		body, target = bytes.NewReader(m.Raw), cmp.Or(r.postURL(), target)
	}
	req, _ := http.NewRequestWithContext(ctx, method, target, body) // Both URLs have been parsed before.
	maps.Copy(req.Header, r.conn.server.Header)
	req.Header["Accept"] = []string{mcp.TypeJSON + ", " + mcp.TypeEvents}
	if m != nil {
		req.Header["Content-Type"] = []string{mcp.TypeJSON}
		if m.Method == mcp.MethodInitialize && m.Version() == "" {
			return req
		}
	}
	r.conn.mu.Lock()
	session, version := r.session, r.conn.version
	if version == "" && r.conn.meta != nil && (m == nil || !m.IsRequest()) {
		version = mcp.Modern
	}
	r.conn.mu.Unlock()
	if m != nil && m.Version() != "" {
		session, version = "", m.Version()
	}
	if session != "" {
		req.Header[mcp.HeaderSession] = []string{session}
	}
	if version != "" {
		req.Header[mcp.HeaderVersion] = []string{version}
	}
	if version >= mcp.Modern && m != nil && !m.IsResponse() {
		mcp.Mirror(req.Header, m)
	}
	return req
}

func (r *remote) send(x *Exchange) {
	ctx, hangUp := context.WithCancel(r.conn.ctx)
	r.conn.mu.Lock()
	x.hangUp = hangUp
	expired, cancelled := r.expired, x.cancelled
	r.conn.mu.Unlock()
	if expired {
		r.conn.finish(x, Result{Err: ErrExpired})
	}
	if expired || cancelled || !r.conn.spawn(func() { defer hangUp(); r.exchange(ctx, x) }) {
		hangUp()
	}
}

// exchange posts a request and reads what answers it.
func (r *remote) exchange(ctx context.Context, x *Exchange) {
	req := r.request(ctx, http.MethodPost, x.wire)
	r.addMirrored(ctx, req.Header, x)
	resp, err := r.do(req)
	if err != nil {
		r.conn.finish(x, Result{Err: err})
		return
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		if result := r.refusal(req, resp, x.wire); result.Err != nil && r.mayHaveTwoEndpoints(x, resp.StatusCode) && r.openSoleStream() {
			r.exchange(ctx, x)
		} else {
			r.conn.finish(x, result)
		}
		return
	}
	if x.Request.Method == mcp.MethodInitialize {
		r.conn.mu.Lock()
		r.session = resp.Header.Get(mcp.HeaderSession)
		r.conn.mu.Unlock()
	}
	switch {
	case isStream(resp):
		err = r.follow(ctx, x, resp.Body)
	case resp.StatusCode == http.StatusAccepted && req.Header.Get(mcp.HeaderSession) != "", r.postURL() != "":
		_, _ = io.CopyN(io.Discard, resp.Body, maxRefusal) // The response will come on the standalone stream.
	default:
		err = r.readBody(x, resp)
	}
	if err != nil {
		r.conn.finish(x, Result{Err: err})
	}
}

// addMirrored passes on the client's protocol headers or, for a client on stdio, derives them.
func (r *remote) addMirrored(ctx context.Context, h http.Header, x *Exchange) {
	for name, values := range x.Header {
		if name == mcp.HeaderVersion || strings.HasPrefix(name, mcp.HeaderParam) {
			h[name] = values
		}
	}
	if x.Header != nil {
		return
	}
	marks, known := r.conn.marksFor(x)
	if !known {
		_, _ = r.conn.List(ctx, mcp.MethodListTools) // If this fails, the server will say what the call lacks.
		marks, _ = r.conn.marksFor(x)
	}
	for _, mark := range marks {
		mark.Mirror(h, x.Request)
	}
}

func isStream(resp *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), mcp.TypeEvents)
}

func (r *remote) readBody(x *Exchange, resp *http.Response) error {
	body := mcp.NewReader(resp.Body)
	defer body.Release()
	f, err := body.Body()
	switch {
	case err != nil:
		return unreachable(err)
	case len(f.Faults) > 0:
		return badResponse(f.Faults[0])
	case len(f.Messages) == 1 && f.Messages[0].Error != nil:
		r.conn.finish(x, Result{Response: f.Messages[0]}) // whatever id it names
	default:
		r.conn.receive(r, f, x)
	}
	if r.conn.isOpen(x) {
		return fmt.Errorf("the server answered %q without a response to the request", resp.Status)
	}
	return nil
}

// do sends a request, and tells a failure before it left from one after.
func (r *remote) do(req *http.Request) (*http.Response, error) {
	resp, err := r.conn.server.Client.Do(req)
	if err == nil {
		return resp, nil
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The URL may hold a secret.
	}
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, ErrUnauthorized):
		return nil, notSent(err)
	case untrusted || op != nil && (op.Op == "dial" || op.Op == "proxyconnect"):
		return nil, notSent(unreachable(err))
	}
	return nil, unreachable(err)
}

// refusal turns an HTTP error into the result of m.
func (r *remote) refusal(req *http.Request, resp *http.Response, m *mcp.Message) Result {
	const quoted = 300
	text, _ := io.ReadAll(io.LimitReader(resp.Body, maxRefusal))
	status := resp.StatusCode
	result := Result{Status: status, RetryAfter: resp.Header.Get("Retry-After")}
	reason := string(bytes.TrimSpace(text[:min(len(text), quoted)]))
	if response, err := mcp.Parse(text); err == nil && response.Error != nil {
		result.Response, reason = response, mcp.Text(mcp.Get(response.Error, "message"))
	}
	// The specification says 404 for an ended session. Many servers say 400, with a reason.
	gone := status == http.StatusNotFound && (result.Response == nil || result.Response.Code() != mcp.CodeMethodNotFound) ||
		status == http.StatusBadRequest && strings.Contains(strings.ToLower(reason), "session") && (result.Response == nil || result.Response.Code() == codeServer)
	if gone && req.Header.Get(mcp.HeaderSession) != "" {
		r.expire()
		return Result{Err: ErrExpired}
	}
	err := fmt.Errorf("HTTP %d %s: %q", status, http.StatusText(status), reason)
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		result.Err = notSent(fmt.Errorf("%w: %w", ErrUnauthorized, err))
	case result.Response != nil && result.Response.ID != nil && status != http.StatusTooManyRequests:
		return result // the server's own answer to this request
	case status < http.StatusInternalServerError:
		result.Err = notSent(err)
	default:
		result.Err = unreachable(err)
	}
	if result.Response == nil {
		result.Response = mcp.NewError(m.ID, mcp.CodeInternal, result.Err.Error())
	}
	return result
}

// codeServer is the error code that the TypeScript SDK gives faults of the transport.
const codeServer = -32000

func (r *remote) post(ctx context.Context, m *mcp.Message) error {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	req := r.request(ctx, http.MethodPost, m.Clone()) // The transport may read its body after Do returns.
	resp, err := r.do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		result := r.refusal(req, resp, m)
		if result.Err == nil {
			return result.Response.Err()
		}
		return result.Err
	}
	if m.Method == mcp.MethodInitialized && !r.conn.server.listOnly && r.postURL() == "" {
		r.listen.Do(func() { r.conn.spawn(r.standalone) })
	}
	return nil
}

// cancel closes the request's stream, which in the modern era is all that it takes.
func (r *remote) cancel(x *Exchange, notification *mcp.Message) {
	r.conn.mu.Lock()
	hangUp := x.hangUp
	r.conn.mu.Unlock()
	if hangUp == nil {
		return // not sent yet, and now it never will be
	}
	if x.version != "" || !r.conn.spawn(func() { defer hangUp(); _ = r.post(r.ctx, notification) }) {
		hangUp()
	}
}

func (r *remote) expire() {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	r.expired = true
}

func (r *remote) alive() bool {
	r.conn.mu.Lock()
	defer r.conn.mu.Unlock()
	return !r.expired
}

func (r *remote) close() {
	r.stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), farewellTimeout)
	defer cancel()
	if req := r.request(ctx, http.MethodDelete, nil); r.alive() && req.Header.Get(mcp.HeaderSession) != "" {
		r.expire()
		if resp, err := r.do(req); err == nil {
			_ = resp.Body.Close()
		}
	}
}
