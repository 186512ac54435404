package relay_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/relay"
	"github.com/surety-network/surety/gateway/upstream"
)

func TestUnfitRequestsStartNoServer(t *testing.T) {
	r := newRig(t, httpClient, &server{Server: upstream.Server{Command: []string{"no-such-program"}}}, checks{})
	ping := request("1", "ping", `{}`)
	for _, tc := range []struct {
		method, body, header, value string
		status                      int
	}{
		{"POST", ping, "Origin", "https://page.example", http.StatusForbidden},
		{"POST", ping, "Origin", "null", http.StatusForbidden},
		{"POST", ping, "Host", "page.example", http.StatusForbidden},
		{"POST", ping, "Content-Type", "text/plain", http.StatusUnsupportedMediaType},
		{"POST", ping, mcp.HeaderSession, "unknown", http.StatusNotFound},
		{"POST", ping, mcp.HeaderMethod, "tools/call", http.StatusBadRequest},
		{"POST", "[" + ping + "]", mcp.HeaderVersion, mcp.Legacy, http.StatusBadRequest},
		{"POST", "", "Origin", "http://localhost:3000", http.StatusBadRequest},
		{"POST", "{", "Origin", "http://localhost:3000", http.StatusBadRequest},
		{"GET", "", "Origin", "http://localhost:3000", http.StatusMethodNotAllowed},
		{"POST", ping, "Origin", "http://localhost:3000", http.StatusBadGateway}, // fit, and so it tries
	} {
		req := r.client.request(tc.method, tc.body)
		req.Header.Set(tc.header, tc.value)
		req.Host = req.Header.Get("Host")
		require.Equal(t, tc.status, r.client.do(req), "%v", tc)
		require.Error(t, r.client.next().Err())
	}
}

func TestEachSessionHasItsOwnProcess(t *testing.T) {
	s, h := stdioServer(t), new(checks)
	first := rig{h, t, httpClient(t, h.relay(s, relay.Config{MaxSessions: 1})), s}
	first.shakeHands(mcp.Legacy)
	go first.client.do(first.client.request(http.MethodGet, ""))
	first.down(notification("tools/list_changed", `{}`))

	second := rig{h, t, first.client.another(), s}
	hello := request("0", mcp.MethodInitialize, `{}`)
	require.Equal(t, http.StatusServiceUnavailable, second.client.do(second.client.request(http.MethodPost, hello)))
	second.client.hearError("0", "too many sessions")

	require.Equal(t, http.StatusNoContent, first.client.do(first.client.request(http.MethodDelete, "")))
	second.shakeHands(mcp.Legacy)
	require.Len(t, s.lives, 2)
	require.Equal(t, http.StatusNotFound, first.client.do(first.client.request(http.MethodPost, call("2", `{}`))))
}

// scripted is an HTTP server that shakes hands, and leaves the rest to a handler.
func scripted(t *testing.T, rest http.HandlerFunc) *server {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(mcp.HeaderSession) == "" {
			w.Header().Set(mcp.HeaderSession, "s")
			fmt.Fprint(w, result("0", `{"protocolVersion":"`+mcp.Legacy+`"}`))
		} else if r.Method != http.MethodDelete {
			rest(w, r)
		}
	}))
	t.Cleanup(web.Close)
	return &server{Server: upstream.Server{URL: web.URL}}
}

func (c *client) greet() {
	c.say(request("0", mcp.MethodInitialize, `{}`))
	require.NoError(c.t, c.next().Err())
}

func TestBothSidesResumeABrokenStream(t *testing.T) {
	clientLeft := make(chan bool)
	s := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", mcp.TypeEvents)
		if r.Method == http.MethodPost {
			fmt.Fprint(w, "id: a\nretry: 1\ndata:\n\n")
		} else if r.Header.Get(mcp.HeaderLastEvent) == "a" {
			<-clientLeft
			fmt.Fprintf(w, "id: b\ndata: %s\n\n", result("1", `{}`))
		}
	})
	r := newRig(t, httpClient, s, checks{})
	r.client.greet()
	resp, err := r.client.web.Do(r.client.request(http.MethodPost, call("1", `{"name":"slow"}`)))
	require.NoError(t, err)
	line, err := bufio.NewReader(resp.Body).ReadString('\n')
	require.NoError(t, err)
	resp.Body.Close()
	close(clientLeft)
	r.ended(relay.Responded)

	resume := r.client.request(http.MethodGet, "")
	resume.Header.Set(mcp.HeaderLastEvent, strings.TrimSpace(strings.TrimPrefix(line, "id:")))
	r.client.do(resume)
	r.client.hear(result("1", `{}`))
}

func TestServersHTTPErrors(t *testing.T) {
	s := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var status int
		_, _ = fmt.Sscan(mcp.Text(mcp.Get(body, "params", "name")), &status)
		w.Header().Set("Location", "/elsewhere")
		http.Error(w, "<p>not today</p>", status)
	})
	r := newRig(t, httpClient, s, checks{})
	r.client.greet()
	for _, tc := range []struct {
		server, client int
		fate           relay.Fate
		text           string
	}{
		{429, 429, relay.NotSent, "not today"},
		{502, 502, relay.Unknown, "not today"},
		{401, 200, relay.NotSent, "needs authorisation"}, // or the client would try to sign in to us
		{302, 200, relay.NotSent, "HTTP 302"},
		{200, 200, relay.Unknown, "not valid JSON"},
	} {
		require.Equal(t, tc.client, r.client.do(r.client.request(http.MethodPost, call("1", fmt.Sprintf(`{"name":"%d"}`, tc.server)))))
		r.client.hearError("1", tc.text)
		r.ended(tc.fate)
	}
}

func TestIdleStreamsStayAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		back, front := newPipes(), newPipes()
		s := &server{inbox: newInbox(t), streams: map[string]chan string{"": make(chan string, 1)}}
		web := &http.Server{Handler: s}
		go web.Serve(back) //nolint:errcheck // It ends at Close.
		t.Cleanup(func() { web.Close() })
		transport := upstream.NewTransport()
		transport.DialContext = back.dial
		s.URL, s.Client = "http://localhost/", &http.Client{Transport: transport}

		// This client gives up on a connection that is silent for half a minute.
		impatient := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := front.dial(ctx, network, addr)
			return impatientConn{conn}, err
		}}
		r := newRig(t, func(t *testing.T, r *relay.Relay) *client { return serve(t, r, front, impatient) }, s, checks{})
		r.shakeHands(mcp.Legacy)
		var hangUp context.CancelFunc
		r.client.ctx, hangUp = context.WithCancel(t.Context())
		go r.client.do(r.client.request(http.MethodGet, ""))
		r.up(call("1", `{"name":"slow"}`))
		time.Sleep(10 * time.Minute)
		r.down(result("1", `{}`))
		time.Sleep(2 * relay.DefaultIdleTimeout)
		r.down(notification("tools/list_changed", `{}`))

		hangUp()
		time.Sleep(2 * relay.DefaultIdleTimeout)
		s.hear("deleted")
	})
}

// pipes is a listener without sockets, on which a fake clock can run.
type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newPipes() *pipes { return &pipes{conns: make(chan net.Conn, 16), closed: make(chan struct{})} }

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	p.conns <- far
	return near, nil
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1} }

type impatientConn struct{ net.Conn }

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(30 * time.Second))
	return c.Conn.Read(p)
}
