package relay_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/relay"
)

// An inbox holds what one side has received.
type inbox struct {
	t     *testing.T
	lines chan string
}

func newInbox(t *testing.T) inbox { return inbox{t, make(chan string, 256)} }

func receive[T any](t *testing.T, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(time.Minute):
		t.Fatal("nothing arrived")
	}
	return v
}

// hear requires that exactly these bytes arrive next.
func (in inbox) hear(want string) {
	in.t.Helper()
	if got := receive(in.t, in.lines); got != want {
		in.t.Fatalf("got  %.300s\nwant %.300s", got, want)
	}
}

func (in inbox) next() *mcp.Message {
	in.t.Helper()
	line := receive(in.t, in.lines)
	m, err := mcp.Parse([]byte(line))
	require.NoError(in.t, err, "%.300s", line)
	return m
}

func (in inbox) hearError(id, text string) {
	in.t.Helper()
	m := in.next()
	require.ErrorContains(in.t, m.Err(), text)
	require.Equal(in.t, id, string(mcp.Get(m.Raw, "id")))
}

// A client is played by the test, message by message.
type client struct {
	inbox
	stdin io.WriteCloser

	url     string
	web     *http.Client
	ctx     context.Context
	mu      sync.Mutex
	session string
}

func stdioClient(t *testing.T, r *relay.Relay) *client {
	in, stdin := io.Pipe()
	stdout, out := io.Pipe()
	c := &client{inbox: newInbox(t), stdin: stdin}
	var running sync.WaitGroup
	running.Go(func() { c.readLines(stdout) })
	running.Go(func() {
		defer out.Close()
		defer in.Close()
		assert.NoError(t, r.ServeStdio(t.Context(), in, out))
	})
	t.Cleanup(running.Wait)
	return c
}

func httpClient(t *testing.T, r *relay.Relay) *client {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return serve(t, r, l, &http.Transport{})
}

func serve(t *testing.T, r *relay.Relay, l net.Listener, transport *http.Transport) *client {
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, r.Serve(t.Context(), l)) })
	t.Cleanup(running.Wait)
	return &client{inbox: newInbox(t), url: "http://" + l.Addr().String() + "/mcp", web: &http.Client{Transport: transport}, ctx: t.Context()}
}

// another returns a second client of the same HTTP endpoint.
func (c *client) another() *client {
	return &client{inbox: newInbox(c.t), url: c.url, web: c.web, ctx: c.ctx}
}

func (c *client) say(text string) {
	if c.stdin != nil {
		_, err := io.WriteString(c.stdin, text+"\n")
		require.NoError(c.t, err)
		return
	}
	go c.do(c.request(http.MethodPost, text))
}

func (c *client) request(method, body string) *http.Request {
	req, err := http.NewRequestWithContext(c.ctx, method, c.url, strings.NewReader(body))
	require.NoError(c.t, err)
	req.Header = http.Header{"Content-Type": {mcp.TypeJSON}, "Accept": {mcp.TypeJSON + ", " + mcp.TypeEvents}, "Authorization": {"Bearer client"}}
	c.mu.Lock()
	defer c.mu.Unlock()
	if m, err := mcp.Parse([]byte(body)); err == nil && m.Version() != "" {
		req.Header.Set(mcp.HeaderVersion, m.Version())
		mcp.Mirror(req.Header, m)
	} else if c.session != "" {
		req.Header.Set(mcp.HeaderSession, c.session)
	}
	return req
}

// do puts the messages that answer a request into the inbox, and returns the status.
func (c *client) do(req *http.Request) int {
	resp, err := c.web.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	if id := resp.Header.Get(mcp.HeaderSession); id != "" {
		c.mu.Lock()
		c.session = id
		c.mu.Unlock()
	}
	if resp.Header.Get("Content-Type") != mcp.TypeEvents {
		if body, _ := io.ReadAll(resp.Body); len(body) > 0 {
			c.lines <- string(body)
		}
		return resp.StatusCode
	}
	events := mcp.NewReader(resp.Body)
	for _, f, err := events.Event(); err == nil; _, f, err = events.Event() {
		var texts []string
		for _, m := range f.Messages {
			texts = append(texts, string(m.Raw))
		}
		if text := strings.Join(texts, ","); f.Batch {
			c.lines <- "[" + text + "]"
		} else if text != "" {
			c.lines <- text
		}
	}
	return resp.StatusCode
}

// checks are hooks that pass all that a test gives no rule for.
type checks struct {
	request     func(*relay.Call) relay.Decision
	response    func(*relay.Call, *mcp.Message) relay.Decision
	fates       chan relay.Fate // of tool calls
	reconnected chan bool
}

func (h *checks) Request(c *relay.Call) relay.Decision {
	if h.request == nil || c.Request.Method == mcp.MethodInitialize {
		return relay.Pass()
	}
	return h.request(c)
}

func (h *checks) Response(c *relay.Call, m *mcp.Message) relay.Decision {
	if h.response == nil || c.Request.Method == mcp.MethodInitialize {
		return relay.Pass()
	}
	return h.response(c, m)
}

func (h *checks) Done(c *relay.Call, o relay.Outcome) {
	if c.Request.Method == mcp.MethodCallTool {
		h.fates <- o.Fate
	}
}

func (h *checks) FromServer(m *mcp.Message) *mcp.Message { return m }
func (h *checks) Reconnected()                           { h.reconnected <- true }

func (h *checks) relay(s *server, config relay.Config) *relay.Relay {
	h.fates, h.reconnected = make(chan relay.Fate, 256), make(chan bool, 16)
	config.Server, config.Hooks = s.Server, func(*relay.Session) relay.Hooks { return h }
	return relay.New(config)
}

// A rig is a client and a server with a relay between them.
type rig struct {
	*checks
	t      *testing.T
	client *client
	server *server
}

func newRig(t *testing.T, newClient func(*testing.T, *relay.Relay) *client, s *server, h checks) rig {
	return rig{&h, t, newClient(t, h.relay(s, relay.Config{})), s}
}

// everyWay runs a test over both transports on both sides.
func everyWay(t *testing.T, h checks, test func(*testing.T, rig)) {
	for from, newClient := range map[string]func(*testing.T, *relay.Relay) *client{"stdio": stdioClient, "http": httpClient} {
		for to, newServer := range map[string]func(*testing.T) *server{"stdio": stdioServer, "http": httpServer} {
			t.Run(from+" to "+to, func(t *testing.T) { test(t, newRig(t, newClient, newServer(t), h)) })
		}
	}
}

// up and down require that a message crosses the relay byte for byte.
func (r rig) up(text string) {
	r.t.Helper()
	r.client.say(text)
	r.server.hear(text)
}

func (r rig) down(text string) {
	r.t.Helper()
	r.server.say(text)
	r.client.hear(text)
}

func (r rig) shakeHands(version string) {
	r.t.Helper()
	r.up(request("0", "initialize", `{"protocolVersion":"`+version+`","capabilities":{"elicitation":{}},"future":1}`))
	r.down(result("0", `{"protocolVersion":"`+version+`","capabilities":{"future":{}}}`))
	r.up(initialized)
}

// livesOn also shows that nothing else has reached either side.
func (r rig) livesOn() {
	r.t.Helper()
	r.up(request(`"alive"`, "ping", `{}`))
	r.down(result(`"alive"`, `{}`))
}

func (r rig) ended(want relay.Fate) {
	r.t.Helper()
	require.Equal(r.t, want, receive(r.t, r.fates))
}

const (
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	// modern is the start of a modern request's _meta.
	modern = `"_meta":{"` + mcp.MetaVersion + `":"` + mcp.Modern + `","` + mcp.MetaCapabilities + `":{"elicitation":{}}`
)

func request(id, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params)
}

func call(id, params string) string { return request(id, mcp.MethodCallTool, params) }

func notification(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/%s","params":%s}`, method, params)
}

// result puts the id last, as the TypeScript SDK does.
func result(id, body string) string { return `{"result":` + body + `,"jsonrpc":"2.0","id":` + id + `}` }
