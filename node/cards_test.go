package node_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/proof"
)

func plainCard(t *testing.T, key byte, agent string) jsontext.Value {
	signed, err := canon.JCS([]byte(agent))
	require.NoError(t, err)
	secret := proof.SecretKey{key}
	signature := base64.StdEncoding.EncodeToString(ed25519.Sign(secret.Ed25519(), signed))
	return fmt.Appendf(nil, `{"agent":%s,"signature":%q,"public_key":%q}`, agent, signature, secret.Public())
}

func TestRegistrationByCard(t *testing.T) {
	t.Parallel()
	site, elsewhere, n := newToolSite(t), newToolSite(t), startNetwork(t, 1)[0]
	card := func(key byte, servers, tools string) jsontext.Value {
		return plainCard(t, key, fmt.Sprintf(`{"name":"Shop","url":%q,"streaming":false,"mcp_servers":[%s],"capabilities":[%s]}`, site.Base, servers, tools))
	}
	refused := func(card jsontext.Value, status int, says string) {
		t.Helper()
		_, err := n.Admin.Raw(t.Context(), http.MethodPost, "/v1/agents", card)
		require.ErrorContains(t, err, says)
		require.True(t, client.Is(err, status))
	}
	first := card(1, fmt.Sprintf(`%q,%q,"npx local-server"`, site.URL, elsewhere.URL), `"get_order",{"name":"refund","description":"Pays."},"ship"`)
	bot := admin[registry.Registered](t, n, "/v1/agents", first)
	capabilities := func() trust.Capabilities {
		var c struct {
			Claims trust.Capabilities `json:"credentialSubject"`
		}
		require.NoError(t, json.Unmarshal(earn[registry.Scanned](t, n, bot.ID, "scan", nil).Capabilities, &c))
		return c.Claims
	}
	for _, route := range []string{"scan", "test"} {
		_, err := n.Client(bot.OwnerToken).Raw(t.Context(), http.MethodPost, client.AgentPath("shop", route), nil)
		require.ErrorContains(t, err, "prove the agent's domain first")
	}
	require.Zero(t, site.requests.Load())
	site.challenge.Store(bot.Challenge.Content, true)
	earn[registry.DomainChecked](t, n, bot.ID, "domain-check", nil)

	c := capabilities()
	require.Equal(t, [][]string{{"get_order"}, {"refund"}, {"ship"}}, [][]string{c.Attested, c.Differing, c.Unattested})
	require.Equal(t, []bool{true, false, false}, []bool{c.Servers[0].Attested, c.Servers[1].Attested, c.Servers[2].Attested})
	require.Zero(t, elsewhere.requests.Load(), "that host is not proven")
	require.False(t, attested(judged(t, n, bot.ID, nil).Verdict, trust.TypeCapabilities).Counted)
	elsewhere.challenge.Store(bot.Challenge.Content, true)
	require.True(t, capabilities().Servers[1].Attested)

	second := card(1, fmt.Sprintf("%q", site.URL), `{"name":"refund","inputSchema":`+orderSchema+`}`)
	again := admin[registry.Registered](t, n, "/v1/agents", second)
	require.Equal(t, bot.ID, again.ID)
	require.Empty(t, again.OwnerToken, "a card is public, so it earns no token")
	require.Equal(t, trust.Revoked, attested(judged(t, n, bot.ID, nil).Verdict, trust.TypeScan).Status)
	require.True(t, capabilities().Match)
	held, err := n.Client("").Raw(t.Context(), http.MethodGet, client.AgentPath("shop", "card"), nil)
	require.NoError(t, err)
	require.Equal(t, string(second), string(held))

	refused(card(2, "", ""), http.StatusConflict, "hijack")
	refused(first, http.StatusConflict, "a newer card has replaced")
	refused(jsontext.Value(`{"agent":{"name":"x"},"signature":"AAAA","public_key":"`+proof.SecretKey{1}.Public().String()+`"}`), http.StatusUnprocessableEntity, "signature does not match")
	enrol(t, n, "named")
	refused(plainCard(t, 1, `{"name":"NAMED"}`), http.StatusConflict, "hijack")

	bot = admin[registry.Registered](t, n, "/v1/agents", plainCard(t, 3, `{"name":"local","mcp_servers":["npx x"],"capabilities":["a"]}`))
	require.Equal(t, []string{"a"}, capabilities().Unattested)
}
