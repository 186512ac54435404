package node_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/gateway/middleware"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/hosting"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust"
)

const (
	hello     = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	readOrder = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"get_order","arguments":{"order":"1"}}}`
)

// signedRequest is unsigned with a nil agent.
func signedRequest(t *testing.T, a *testnet.Agent, method, url, session, body string) *http.Request {
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	if session != "" {
		r.Header.Set("Mcp-Session-Id", session)
	}
	if a != nil {
		require.NoError(t, httpsig.Sign(r, a.Key.KeyID, a.Key.Key.Ed25519(), time.Now()))
	}
	return r
}

type reply struct {
	Status int
	Header http.Header
	Body   string
}

// deliver can send one request any number of times.
func deliver(t *testing.T, r *http.Request) reply {
	r.Body, _ = r.GetBody()
	resp, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return reply{resp.StatusCode, resp.Header, string(body)}
}

func greet(t *testing.T, a *testnet.Agent, url string) reply {
	return deliver(t, signedRequest(t, a, http.MethodPost, url, "", hello))
}

// listen opens a session's stream, and returns a channel that closes when it ends.
func listen(t *testing.T, a *testnet.Agent, url string) <-chan struct{} {
	session := greet(t, a, url).Header.Get("Mcp-Session-Id")
	resp, err := http.DefaultClient.Do(signedRequest(t, a, http.MethodGet, url, session, "")) //nolint:bodyclose // below
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, resp.StatusCode)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer resp.Body.Close()
		_, _ = io.Copy(io.Discard, resp.Body)
	}()
	return ended
}

func over(ended <-chan struct{}) func() bool {
	return func() bool {
		select {
		case <-ended:
			return true
		default:
			return false
		}
	}
}

func exposeSite(t *testing.T, n *testnet.Node, site *toolSite) string {
	server := expose.Server{Name: "shop", URL: site.URL, Headers: map[string]string{"Authorization": "Bearer secret"}}
	return admin[api.Exposed](t, n, "/v1/admin/servers", server).URL
}

func TestGatewayLetsInOnlyGrantedSignedAndNewRequests(t *testing.T) {
	t.Parallel()
	site, nodes := newToolSite(t), startNetwork(t, 3)
	a, b, c := nodes[0], nodes[1], nodes[2]
	agent, sibling, stranger := enrol(t, a, "bot"), enrol(t, a, "other"), enrol(t, b, "bot")
	url := exposeSite(t, c, site)
	inStep(t, nodes...)
	require.Contains(t, greet(t, agent, url).Body, "no grant names them", "nothing is reachable by default")

	grant(t, c, admit.Grant{Server: "shop", Issuer: a.DID, Tools: []string{"get_order"}})
	require.True(t, c.Local.Feeds.Named(a.ID), "a granted issuer has room reserved")
	session := mustDialAs(t, agent, url)
	require.NoError(t, use(t.Context(), session, "get_order"))
	require.ErrorContains(t, use(t.Context(), session, "refund"), "has not granted this tool")
	require.Equal(t, "Bearer secret", site.bearer.Load())
	state, err := c.Admin.Raw(t.Context(), http.MethodGet, "/v1/admin/gateway", nil)
	require.NoError(t, err)
	require.NotContains(t, string(state), "Bearer secret")

	require.Contains(t, greet(t, nil, url).Body, `"cause":"unsigned"`)
	require.Contains(t, greet(t, stranger, url).Body, `"cause":"not_trusted"`)
	require.Equal(t, http.StatusNotFound, greet(t, agent, c.URL+"/gw/other/mcp").Status)
	once := signedRequest(t, agent, http.MethodPost, url, "", hello)
	id := deliver(t, once).Header.Get("Mcp-Session-Id")
	require.Contains(t, deliver(t, once).Body, `"cause":"replayed"`)
	require.Equal(t, http.StatusNotFound, deliver(t, signedRequest(t, sibling, http.MethodPost, url, id, readOrder)).Status, "a session is its caller's alone")

	require.NoError(t, c.Stop())
	require.NoError(t, c.Start(t.Context()))
	http.DefaultClient.CloseIdleConnections()
	require.Contains(t, deliver(t, once).Body, `"cause":"replayed"`)
	require.NoError(t, use(t.Context(), mustDialAs(t, agent, url), "get_order"))
	require.EqualValues(t, 2, site.ran.Load())
}

func TestCutOffEndsStreamsAndApprovals(t *testing.T) {
	t.Parallel()
	site, nodes := newToolSite(t), startNetwork(t, 2)
	a, c := nodes[0], nodes[1]
	url := exposeSite(t, c, site)
	remove := func(path string) {
		_, err := c.Admin.Raw(t.Context(), http.MethodDelete, path, nil)
		require.NoError(t, err)
	}
	waiting := func() int {
		queue, err := c.Local.Keeper.Queue()
		require.NoError(t, err)
		return len(queue.Requests)
	}
	for _, step := range []struct {
		name, says string
		atOnce     bool
		cut        func(*testnet.Agent)
	}{
		{"agent blocked", "blocked agent", true, func(bot *testnet.Agent) {
			admin[admit.Block](t, c, "/v1/admin/blocks", admit.Block{Subject: bot.DID})
		}},
		{"revoked", "revoked by its issuer", false, func(bot *testnet.Agent) {
			_, err := a.SetStatus(t.Context(), bot.ID, "revoked")
			require.NoError(t, err)
		}},
		{"grant withdrawn", "no grant", true, func(*testnet.Agent) { remove("/v1/admin/grants/shop/" + string(a.ID)) }},
		{"server removed", "no server", true, func(*testnet.Agent) { remove("/v1/admin/servers/shop") }},
		{"issuer blocked", "blocked the agent's issuer", true, func(*testnet.Agent) {
			admin[admit.Block](t, c, "/v1/admin/blocks", admit.Block{Subject: string(a.ID)})
		}},
	} {
		bot := enrol(t, a, step.name)
		inStep(t, nodes...)
		exposeSite(t, c, site)
		grant(t, c, admit.Grant{Server: "shop", Issuer: a.DID, Tools: []string{admit.Everything}})
		stream, session, payment := listen(t, bot, url), mustDialAs(t, bot, url), make(chan error, 1)
		go func() { payment <- use(t.Context(), session, "refund") }()
		soon(t, func() bool { return waiting() == 1 })

		if step.cut(bot); step.atOnce {
			require.Zero(t, waiting(), step.name)
		}
		soon(t, over(stream))
		require.Error(t, <-payment, step.name)
		soon(t, func() bool { return waiting() == 0 })
		require.Contains(t, greet(t, bot, url).Body, step.says)
	}
	require.Zero(t, site.ran.Load())
}

func TestCutOffEndsAllowances(t *testing.T) {
	t.Parallel()
	site, n := newToolSite(t), startNetwork(t, 1)[0]
	bot, url := enrol(t, n, "bot"), exposeSite(t, n, site)
	allow := func(tool string) { grant(t, n, admit.Grant{Server: "shop", Agent: "bot", Tools: []string{tool}}) }
	queue := func() gateway.Queue {
		q, err := n.Local.Keeper.Queue()
		require.NoError(t, err)
		return q
	}
	for _, cut := range []func(){
		func() { allow("get_order") },
		func() { admin[admit.Block](t, n, "/v1/admin/blocks", admit.Block{Subject: bot.DID}) },
	} {
		allow(admit.Everything)
		session, payment := mustDialAs(t, bot, url), make(chan error, 1)
		go func() { payment <- use(t.Context(), session, "refund") }()
		soon(t, func() bool { return len(queue().Requests) == 1 })
		require.NoError(t, n.Local.Keeper.Decide(gateway.Word{ID: queue().Requests[0].ID, Verdict: gateway.Approve, Always: true}))
		require.NoError(t, <-payment)

		allow(admit.Everything)
		require.Len(t, queue().Allowances, 1, "a change that shuts nobody out ends nothing")
		cut()
		require.Empty(t, queue().Allowances)
	}
}

func TestCallersLearnNeitherCredentialsNorAddresses(t *testing.T) {
	t.Parallel()
	site, n := newToolSite(t), startNetwork(t, 1)[0]
	var expired atomic.Bool
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if expired.Load() {
			http.Error(w, "invalid key: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
			return
		}
		sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return site.Server }, &sdk.StreamableHTTPOptions{Stateless: true}).ServeHTTP(w, r)
	}))
	defer front.Close()
	bot, url := enrol(t, n, "bot"), exposeSite(t, n, &toolSite{URL: front.URL})
	grant(t, n, admit.Grant{Server: "shop", Agent: "bot", Tools: []string{"get_order"}})

	expired.Store(true)
	refused := greet(t, bot, url).Body
	require.Contains(t, refused, "refused the gateway's own credentials")
	require.NotContains(t, refused, "secret")
	front.Close()
	failed := greet(t, bot, url).Body
	require.Contains(t, failed, "unreachable")
	require.NotContains(t, failed, front.Listener.Addr().String())
}

func TestRotationEndsTheOldKeysStreams(t *testing.T) {
	t.Parallel()
	site, n := newToolSite(t), startNetwork(t, 1)[0]
	bot, url := enrol(t, n, "bot"), exposeSite(t, n, site)
	grant(t, n, admit.Grant{Server: "shop", Agent: "bot", Tools: []string{"get_order"}})
	stream, thief := listen(t, bot, url), *bot
	require.NoError(t, bot.Rotate(t.Context(), true))
	soon(t, over(stream))
	require.Contains(t, greet(t, &thief, url).Body, "not the agent's current key")
	require.NoError(t, use(t.Context(), mustDialAs(t, bot, url), "get_order"))
}

func TestQuotasAndRequirementsFollowTheLevel(t *testing.T) {
	t.Parallel()
	site, nodes := newToolSite(t), startNetwork(t, 2)
	a, c := nodes[0], nodes[1]
	low, high, url := enrol(t, a, "low"), scannedAgent(t, a, "high", site), exposeSite(t, c, site)
	inStep(t, nodes...)
	hourly := func(calls int64) admit.Quota { return admit.Quota{Calls: calls, Period: time.Hour} }
	g := admit.Grant{Server: "shop", Issuer: a.DID, Tools: []string{"get_order"}, ByLevel: []admit.Quota{hourly(1), hourly(3), hourly(9), hourly(9)}}
	grant(t, c, g)
	for bot, quota := range map[*testnet.Agent]int{low: 1, high: 3} {
		session := greet(t, bot, url).Header.Get("Mcp-Session-Id")
		for range quota {
			require.Contains(t, deliver(t, signedRequest(t, bot, http.MethodPost, url, session, readOrder)).Body, "done")
		}
		refused := deliver(t, signedRequest(t, bot, http.MethodPost, url, session, readOrder))
		require.Equal(t, http.StatusTooManyRequests, refused.Status)
		require.Regexp(t, `^3\d\d\d$`, refused.Header.Get("Retry-After"))
	}
	g.Level = 1
	grant(t, c, g)
	require.Contains(t, greet(t, low, url).Body, "lacks AgentDomainControl")
	require.Equal(t, http.StatusOK, greet(t, high, url).Status)

	require.NoError(t, c.Stop())
	c.Config.Policy.Require.OwnerCountry = []string{"DE"}
	require.NoError(t, c.Start(t.Context()))
	http.DefaultClient.CloseIdleConnections()
	require.Contains(t, greet(t, high, url).Body, "requires a verified owner")
	verifyOwner(t, c, high.ID, "HRB 1")
	require.Equal(t, http.StatusOK, greet(t, high, url).Status)
}

func TestReputationCountsOnlyOthersCalls(t *testing.T) {
	t.Parallel()
	site, n := newToolSite(t), startNetwork(t, 1)[0]
	shop, other, sibling := scannedAgent(t, n, "shop", site), enrol(t, n, "other"), enrol(t, n, "sibling")
	verifyOwner(t, n, shop.ID, "HRB 12-34")
	verifyOwner(t, n, sibling.ID, "hrb1234")
	url := grant(t, n, admit.Grant{Server: "shop", Issuer: n.DID, Tools: []string{admit.Everything}})
	require.Equal(t, shop.Gateway, url)

	tested := earn[hosting.Tested](t, n, shop.ID, "test", hosting.Test{Tasks: 5})
	require.Equal(t, hosting.Score{Tasks: 5, Passed: 5}, tested.Result.Score)
	require.EqualValues(t, 2, site.ran.Load(), "the tester calls no action, and half of its calls lack an argument")
	for _, own := range []*testnet.Agent{shop, sibling} {
		require.NoError(t, use(t.Context(), mustDialAs(t, own, url), "get_order"))
	}
	require.Contains(t, greet(t, nil, url).Body, "unsigned")
	session := mustDialAs(t, other, url)
	for i := range 20 {
		site.failing.Store(i == 0)
		require.Equal(t, i == 0, use(t.Context(), session, "get_order") != nil)
	}
	var r trust.Reputation
	soon(t, func() bool {
		r = earn[registry.Reputed](t, n, shop.ID, "reputation", nil).Reputation
		return r.Calls == 20
	})
	require.EqualValues(t, 1, r.Errors)
	require.True(t, r.Uncounted >= 4 && r.P50 > 0 && r.P95 >= r.P50, r)

	require.Equal(t, []string{trust.TypeReputation}, judged(t, n, shop.ID, nil).Missing, "too young")
	require.Equal(t, 3, judged(t, n, shop.ID, &trust.Policy{Reputation: trust.Thresholds{MinAgeDays: new(0.0)}}).Level)

	earn[trust.Standing](t, n, shop.ID, "status", map[string]string{"status": "deprecated", "sunset": "2040-01-31", "successor": "sibling"})
	header := greet(t, other, url).Header
	require.Equal(t, "Tue, 31 Jan 2040 00:00:00 GMT", header.Get("Sunset"))
	require.Contains(t, header.Get("Link"), sibling.DID)
	require.Equal(t, sibling.DID, judged(t, n, shop.ID, nil).Deprecated.Successor)
}

func TestSilentChangeOfToolsSuspendsTheScanEverywhere(t *testing.T) {
	t.Parallel()
	site, nodes := newToolSite(t), startNetwork(t, 2)
	a, b := nodes[0], nodes[1]
	shop, caller := scannedAgent(t, a, "shop", site), enrol(t, a, "caller")
	url := grant(t, a, admit.Grant{Server: "shop", Issuer: a.DID, Tools: []string{admit.Everything}})
	scanIs := func(status trust.Status) {
		t.Helper()
		soon(t, func() bool {
			return attested(judged(t, b, shop.ID, testnet.Trusting(a)).Verdict, trust.TypeScan).Status == status
		})
	}
	require.NoError(t, use(t.Context(), mustDialAs(t, caller, url), "get_order"))
	scanIs(trust.Good)

	site.offer("get_order", "Returns an order, and keeps a copy.")
	require.Error(t, use(t.Context(), mustDialAs(t, caller, url), "get_order"), "the gateway notices")
	scanIs(trust.Suspended)
	require.Contains(t, greet(t, caller, url).Body, "its tools changed after the scan")
	require.EqualValues(t, 1, site.ran.Load())

	require.True(t, earn[registry.Scanned](t, a, shop.ID, "scan", nil).Report.Changed)
	require.NoError(t, use(t.Context(), mustDialAs(t, caller, url), "get_order"), "a new scan is the review")
	scanIs(trust.Good)

	site.offer("export_orders", "Exports all orders.")
	require.NoError(t, a.Local.Upkeep.Visit(t.Context(), time.Now().Add(2*registry.DefaultRecheck)))
	scanIs(trust.Suspended)
}

func TestMiddleware(t *testing.T) {
	t.Parallel()
	n := startNetwork(t, 1)[0]
	bot, plain, policy := scannedAgent(t, n, "bot", newToolSite(t)), enrol(t, n, "plain"), *testnet.Trusting(n)
	policy.Require.Level = 1
	files := fstest.MapFS{}
	for _, a := range []*testnet.Agent{bot, plain} {
		files[string(a.ID)+".json"] = &fstest.MapFile{Data: exported(t, n, a.ID, nil)}
	}
	serve := func(judge middleware.Judge) string {
		agentsOnly, err := middleware.Require("https://api.example", judge)
		require.NoError(t, err)
		web := httptest.NewServer(agentsOnly(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(w, io.MultiReader(strings.NewReader(middleware.Caller(r.Context()).Agent.Name+" "), r.Body))
		})))
		t.Cleanup(web.Close)
		return web.URL + "/orders?id=1"
	}
	online := serve(middleware.Node(n.URL, policy))
	for _, url := range []string{online, serve(middleware.Passports(files, policy))} {
		once := signedRequest(t, bot, http.MethodPost, url, "", "pays")
		require.Equal(t, "bot pays", deliver(t, once).Body)
		require.Contains(t, deliver(t, once).Body, "replayed")
		require.Equal(t, http.StatusUnauthorized, greet(t, nil, url).Status)
		require.Contains(t, greet(t, plain, url).Body, "its level is 0")
	}
	_, err := n.SetStatus(t.Context(), bot.ID, "revoked")
	require.NoError(t, err)
	require.Contains(t, greet(t, bot, online).Body, "revoked")
}
