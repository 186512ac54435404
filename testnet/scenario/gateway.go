package scenario

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/expose"
	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/shop"
)

// counter is a shop behind a node's gateway.
type counter struct {
	network
	shop *shop.Shop
	node *testnet.Node
	url  string
}

// serve runs a handler on loopback until the play ends, and returns its URL.
func (net network) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	net.Cleanup(func() error {
		server.CloseClientConnections()
		server.Close()
		return nil
	})
	return server.URL
}

// openShop is `surety expose` of a new shop at a node, and `surety allow` for some issuers' agents.
func (net network) openShop(at *testnet.Node, admitted ...*testnet.Node) counter {
	c := counter{network: net, shop: shop.New(net.Rand.Uint64()), node: at}
	server := expose.Server{Name: "shop", URL: net.serve(c.shop.Handler())}
	c.url = testnet.Must(client.Post[api.Exposed](net.Ctx, at.Admin, "/v1/admin/servers", server)).URL
	for _, issuer := range admitted {
		grant := admit.Grant{Server: "shop", Issuer: issuer.DID, Tools: []string{shop.GetOrder, shop.Reply}}
		testnet.Must(client.Post[api.Allowed](net.Ctx, at.Admin, "/v1/admin/grants", grant))
	}
	return c
}

// call has an agent call a tool on the next ticket. A tool's refusal is an error too.
func (c counter) call(agent *testnet.Agent, tool string) error {
	server, err := upstream.Connect(c.Ctx, upstream.Server{URL: c.url, Client: &http.Client{Transport: agent.Signing()}})
	if err != nil {
		return err
	}
	defer server.Close()
	ticket := c.shop.Next()
	data, err := server.Call(c.Ctx, tool, shop.JSON(map[string]string{"ticket": ticket.Ticket.ID, "topic": ticket.Topic}))
	var result struct {
		IsError bool
		Content []struct{ Text string }
	}
	if json.Unmarshal(data, &result, json.MatchCaseInsensitiveNames(true)) == nil && result.IsError && len(result.Content) > 0 {
		err = errors.New(result.Content[0].Text)
	}
	return err
}

// refuses claims that an agent's call is turned away, with a reason that has these words.
func (c counter) refuses(claim string, agent *testnet.Agent, tool, words string) {
	before, err := len(c.shop.Acts()), c.call(agent, tool)
	c.Claim(claim, len(c.shop.Acts()) == before && err != nil && strings.Contains(err.Error(), words), "%v", err)
}

// serves claims that an agent's call reaches the shop.
func (c counter) serves(claim string, agent *testnet.Agent) {
	before, err := len(c.shop.Acts()), c.call(agent, shop.Reply)
	c.Claim(claim, len(c.shop.Acts()) == before+1, "%v", cmp.Or[any](err, "the shop carried it out"))
}

// captured is one HTTP request to the gateway, as an eavesdropper would keep it.
type captured struct {
	header http.Header
	body   []byte
}

// capture returns a request that opens a session, signed by an agent or with nil by nobody.
func (c counter) capture(agent *testnet.Agent) captured {
	const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":` +
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"demo","version":"1"}}}`
	r := captured{http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}, []byte(initialize)}
	if agent != nil {
		testnet.Check(httpsig.Sign(c.request(r), agent.Key.KeyID, agent.Key.Key.Ed25519(), time.Now()))
	}
	return r
}

func (c counter) request(r captured) *http.Request {
	req := testnet.Must(http.NewRequestWithContext(c.Ctx, http.MethodPost, c.url, bytes.NewReader(r.body)))
	req.Header, req.Close = r.header, true
	return req
}

// send returns the cause and the reason for which the gateway refuses a request, or nothing.
func (c counter) send(r captured) (cause admit.Cause, reason string) {
	resp, err := http.DefaultClient.Do(c.request(r))
	testnet.Check(err)
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return "", ""
	}
	var answer struct {
		Error struct {
			Message string
			Data    struct{ Cause admit.Cause }
		}
	}
	testnet.Check(json.Unmarshal(testnet.Must(io.ReadAll(resp.Body)), &answer, json.MatchCaseInsensitiveNames(true)))
	return answer.Error.Data.Cause, answer.Error.Message
}

// rejects claims that the gateway refuses a request for this cause.
func (c counter) rejects(claim string, r captured, want admit.Cause) {
	cause, reason := c.send(r)
	c.Claim(claim, cause == want, "%s", reason)
}
