package node_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/node"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust"
)

func startNode(t *testing.T, options ...testnet.Option) *testnet.Node {
	t.Helper()
	c := &testnet.Cluster{Dir: t.TempDir()}
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	n, err := c.Add(t.Context(), options...)
	require.NoError(t, err)
	return n
}

// settled returns the size of the node's feed once its card is in it.
func settled(t *testing.T, n *testnet.Node) uint64 {
	require.NoError(t, n.Local.Listing.Refresh(t.Context()))
	return n.Local.Feeds.Mark(n.ID).Size
}

func TestBadRequestsGetProblemsAndChangeNothing(t *testing.T) {
	n := startNode(t)
	size := settled(t, n)
	for _, c := range []struct {
		route, body string
		status      int
		says        string
	}{
		{"POST /v1/agents", `{"name":`, 400, "unexpected EOF"},
		{"POST /v1/agents", `{"name":"a","name":"b"}`, 400, "duplicate"},
		{"POST /v1/agents", `{"name":7}`, 422, `"detail":"name: expected string"`},
		{"POST /v1/agents", `{"name":"a","mcp_url":"a.example:443/mcp"}`, 422, "mcp_url: "},
		{"POST /v1/agents", `{"name":"a","mcp_url":"127.0.0.1:1/mcp"}`, 422, "mcp_url: want a URL"},
		{"POST /v1/agents", `{"name":"a","did":"did:key:z6Mk"}`, 422, "did: give the agent's did:web"},
		{"POST /v1/agents", `{"name":"a","did":"did:web:b.example","mcp_url":"https://a.example"}`, 422, "did: it must be on the host"},
		{"POST /v1/agents", `{"name":"a","owner_did":"did:web:a.example"}`, 422, "use the owner_token"},
		{"POST /v1/verify", `{"agent":"a","policy":{"requir":1}}`, 422, `"detail":"policy.requir: no such field"`},
		{"POST /v1/verify", `{}`, 422, `"detail":"body: expected required property agent`},
		{"GET /v1/agents?limit=x", "", 422, `"detail":"limit: invalid integer"`},
		{"POST /v1/agents", `{"name":"a","mcp_url":"ftp://a.example"}`, 422, "body.mcp_url"},
		{"POST /v1/agents", `{"name":"a\u202eb"}`, 422, "visible text"},
		{"POST /v1/agents", `{"name":"` + strings.Repeat("a", api.MaxBody) + `"}`, 413, "too large"},
		{"POST /v1/agents", strings.Repeat("[", 100_000), 400, "depth"},
		{"POST /v1/verify", `{"agent":"nobody"}`, 404, "goes by its id"},
		{"POST /v1/orders", `{"order":"{}"}`, 422, "body.order"},
		{"POST /v1/admin/grants", `{"server":"a","tools":["*"],"agent":"` + string(n.ID) + `"}`, 422, "that is a node"},
		{"GET /v1/nothing", "", 404, "/openapi.json"},
		{"DELETE /health", "", 405, "no route"},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		req, err := n.Admin.Request(t.Context(), method, path, strings.NewReader(c.body))
		require.NoError(t, err)
		resp, err := n.Admin.HTTP.Do(req)
		require.NoError(t, err)
		text, err := io.ReadAll(resp.Body)
		require.NoError(t, errors.Join(err, resp.Body.Close()))
		require.Equal(t, c.status, resp.StatusCode, "%s: %.300s", c.route, text)
		require.Equal(t, "application/problem+json", resp.Header.Get("Content-Type"))
		require.Contains(t, string(text[:min(len(text), 600)]), c.says)
	}
	require.Equal(t, size, settled(t, n))
}

func TestEveryAdminRouteOfTheOpenAPIDocumentNeedsTheToken(t *testing.T) {
	n := startNode(t)
	data, err := n.Client("").Raw(t.Context(), http.MethodGet, "/openapi.json", nil)
	require.NoError(t, err)
	var document struct {
		Paths map[string]map[string]struct {
			Security []any `json:"security"`
		} `json:"paths"`
	}
	require.NoError(t, json.Unmarshal(data, &document))
	require.Contains(t, document.Paths, "/v1/verify")
	for path, operations := range document.Paths {
		for method, op := range operations {
			if len(op.Security) > 0 || strings.HasPrefix(path, "/v1/admin/") {
				_, err := n.Client("wrong").Raw(t.Context(), strings.ToUpper(method), path, nil)
				require.True(t, client.Is(err, http.StatusUnauthorized), "%s %s: %v", method, path, err)
			}
		}
	}
}

func TestWhoMayRegister(t *testing.T) {
	closed := startNode(t, func(n *testnet.Node) { n.Config.RegistrationToken = "invited" })
	open := startNode(t, func(n *testnet.Node) { n.Config.OpenRegistration = true })
	register := func(n *testnet.Node, token string) error {
		_, err := client.Post[registry.Registered](t.Context(), n.Client(token), "/v1/agents", registry.Request{Name: "bot"})
		return err
	}
	require.True(t, client.Is(register(closed, ""), http.StatusUnauthorized))
	require.True(t, client.Is(register(closed, "wrong"), http.StatusUnauthorized))
	require.NoError(t, register(closed, "invited"))
	require.NoError(t, register(open, ""))
}

func TestOwnerAndIssuerEachLiftOnlyTheirOwnSuspension(t *testing.T) {
	n := startNode(t)
	r, err := client.Post[registry.Registered](t.Context(), n.Admin, "/v1/agents", registry.Request{Name: "bot"})
	require.NoError(t, err)
	owner := n.Client(r.OwnerToken)
	for i, step := range []struct {
		who  *client.Client
		set  string
		want trust.Status
	}{
		{owner, "suspended", trust.Suspended}, {n.Admin, "active", trust.Suspended}, {owner, "active", trust.Good},
		{n.Admin, "suspended", trust.Suspended}, {owner, "active", trust.Suspended}, {n.Admin, "active", trust.Good},
		{owner, "revoked", trust.Revoked},
	} {
		changed, err := client.Post[lifecycle.Changed](t.Context(), step.who, client.AgentPath("bot", "status"), lifecycle.Change{Status: step.set})
		require.NoError(t, err)
		require.Equal(t, step.want, changed.Status, "step %d", i)
	}
	_, err = n.SetStatus(t.Context(), r.ID, "active")
	require.True(t, client.Is(err, http.StatusConflict))
}

func TestAWarningCountsOnlyWhereAPolicyNamesItsAuthor(t *testing.T) {
	n := startNode(t)
	agent, err := n.Register(t.Context(), "bot", "")
	require.NoError(t, err)
	status := func(heeded ...string) trust.Status {
		v, err := n.Verify(t.Context(), agent.ID, &trust.Policy{WarningsFrom: heeded})
		require.NoError(t, err)
		return v.Status
	}
	for _, withdraw := range []bool{false, true} {
		_, err = n.Local.Lifecycle.Warn(t.Context(), lifecycle.Warning{Subject: agent.DID, Withdraw: withdraw})
		require.NoError(t, err)
		require.Equal(t, trust.Good, status())
		require.Equal(t, withdraw, status(n.DID) == trust.Good)
	}
}

func TestSecretsStayPrivate(t *testing.T) {
	n := startNode(t)
	r, err := client.Post[registry.Registered](t.Context(), n.Admin, "/v1/agents", registry.Request{Name: "bot"})
	require.NoError(t, err)
	require.NoError(t, n.Stop())
	secrets := 0
	require.NoError(t, filepath.WalkDir(n.Config.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.False(t, strings.Contains(string(data), r.OwnerToken), "%s holds an owner's token", path)
		info, err := entry.Info()
		if name := strings.TrimPrefix(path, n.Config.Dir); strings.Contains(name, "key") || strings.Contains(name, "token") {
			secrets++
			require.True(t, runtime.GOOS == "windows" || info.Mode().Perm() == 0o600, "%s has mode %s", path, info.Mode())
		}
		return err
	}))
	require.GreaterOrEqual(t, secrets, 5)
}

func TestASecondNodeOnAFolderIsRefused(t *testing.T) {
	_, err := node.Open(node.Config{Dir: startNode(t).Config.Dir})
	require.ErrorIs(t, err, store.ErrLocked)
	require.ErrorContains(t, err, "its own --dir")
}
