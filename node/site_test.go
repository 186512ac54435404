package node_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// toolSite is an agent's host: an MCP server whose tools can change, and a challenge.
type toolSite struct {
	*sdk.Server
	Base, URL string
	requests  atomic.Int64 // to the MCP endpoint
	ran       atomic.Int64 // calls of its tools
	failing   atomic.Bool
	challenge sync.Map // its lines
	bearer    atomic.Value
}

const orderSchema = `{"type":"object","required":["order"],"properties":{"order":{"type":"string"}}}`

func newToolSite(t *testing.T) *toolSite {
	s := &toolSite{Server: sdk.NewServer(&sdk.Implementation{Name: "shop", Version: "1"}, nil)}
	s.offer("get_order", "Returns an order.")
	s.offer("refund", "Refunds an order.")
	mux, mcp := http.NewServeMux(), sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.Server }, nil)
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		s.bearer.Store(r.Header.Get("Authorization"))
		mcp.ServeHTTP(w, r)
	})
	mux.HandleFunc("/.well-known/xonta-challenge.txt", func(w http.ResponseWriter, _ *http.Request) {
		for line := range s.challenge.Range {
			fmt.Fprintf(w, "%s\r\n", line)
		}
	})
	web := httptest.NewServer(mux)
	t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
	s.Base, s.URL = web.URL, web.URL+"/mcp"
	return s
}

func (s *toolSite) offer(name, description string) {
	type order struct {
		Order string `json:"order"`
	}
	tool := &sdk.Tool{Name: name, Description: description, InputSchema: jsontext.Value(orderSchema)}
	sdk.AddTool(s.Server, tool, func(context.Context, *sdk.CallToolRequest, order) (*sdk.CallToolResult, any, error) {
		if s.ran.Add(1); s.failing.Load() {
			return nil, nil, errors.New("the database is down")
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "done"}}}, nil, nil
	})
}

func startNetwork(t *testing.T, count int) []*testnet.Node {
	c := &testnet.Cluster{Dir: t.TempDir()}
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	nodes, err := c.Grow(t.Context(), count)
	require.NoError(t, err)
	return nodes
}

func admin[Out any](t *testing.T, n *testnet.Node, path string, in any) Out {
	t.Helper()
	out, err := client.Post[Out](t.Context(), n.Admin, path, in)
	require.NoError(t, err)
	return out
}

// earn posts to one of an agent's routes.
func earn[Out any](t *testing.T, n *testnet.Node, agent did.SCID, route string, in any) Out {
	t.Helper()
	return admin[Out](t, n, client.AgentPath(string(agent), route), in)
}

func enrol(t *testing.T, n *testnet.Node, name string) *testnet.Agent {
	a, err := n.Register(t.Context(), name, "")
	require.NoError(t, err)
	return a
}

// scannedAgent registers an agent with a proven domain and a scan.
func scannedAgent(t *testing.T, n *testnet.Node, name string, site *toolSite) *testnet.Agent {
	a, err := n.Register(t.Context(), name, site.URL)
	require.NoError(t, err)
	site.challenge.Store(a.Challenge.Content, true)
	earn[registry.DomainChecked](t, n, a.ID, "domain-check", nil)
	earn[registry.Scanned](t, n, a.ID, "scan", nil)
	return a
}

func verifyOwner(t *testing.T, n *testnet.Node, agent did.SCID, identifier string) registry.Certified {
	t.Helper()
	return admin[registry.Certified](t, n, "/v1/admin/agents/"+string(agent)+"/owner-verified", registry.OwnerCheck{Identifier: identifier, Country: "de", Kind: "company"})
}

func judged(t *testing.T, n *testnet.Node, agent did.SCID, policy *trust.Policy) api.Verified {
	t.Helper()
	v, err := n.Verify(t.Context(), agent, policy)
	require.NoError(t, err)
	return v
}

// attested returns what became of the newest credential of a type.
func attested(v trust.Verdict, credentialType string) (found trust.Attestation) {
	for _, a := range v.Attestations {
		if a.Type == credentialType {
			found = a
		}
	}
	return found
}

func soon(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, 30*time.Second, 5*time.Millisecond)
}

// inStep waits until every node holds all that each has written.
func inStep(t *testing.T, nodes ...*testnet.Node) {
	t.Helper()
	for _, author := range nodes {
		require.NoError(t, author.Local.Listing.Refresh(t.Context()))
		size := author.Local.Feeds.Mark(author.ID).Size
		for _, reader := range nodes {
			soon(t, func() bool {
				m := reader.Local.Feeds.Mark(author.ID)
				_, whole := reader.Local.Feeds.Head(author.ID)
				return m.Size >= size && m.Time > 0 && m.Card && whole
			})
		}
	}
}

func grant(t *testing.T, n *testnet.Node, g admit.Grant) string {
	t.Helper()
	return admin[api.Allowed](t, n, "/v1/admin/grants", g).URL
}

func dialAs(t *testing.T, a *testnet.Agent, url string) (*upstream.Client, error) {
	c, err := upstream.Connect(t.Context(), upstream.Server{URL: url, Client: &http.Client{Transport: a.Signing()}})
	if err == nil {
		t.Cleanup(c.Close)
	}
	return c, err
}

func mustDialAs(t *testing.T, a *testnet.Agent, url string) *upstream.Client {
	t.Helper()
	c, err := dialAs(t, a, url)
	require.NoError(t, err)
	return c
}

// use calls a tool, and returns a refusal of either kind as an error.
func use(ctx context.Context, c *upstream.Client, tool string) error {
	result, err := c.Call(ctx, tool, jsontext.Value(`{"order":"1"}`))
	if strings.Contains(string(result), `"isError":true`) {
		err = errors.New(string(result))
	}
	return err
}
