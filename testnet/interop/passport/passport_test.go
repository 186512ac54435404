// Package passport_test checks, in both directions, that Surety and other
// people's software accept what the other signs.
package passport_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/outside"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

type object = map[string]any

// peer runs one operation of peer.js.
func peer[Out any](t testing.TB, operation string, in object) (out Out) {
	t.Helper()
	input, err := json.Marshal(in)
	require.NoError(t, err)
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "node", outside.Interop(t, "passport", "peer.js"), operation)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	output, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	require.NoError(t, json.Unmarshal(output, &out), string(output))
	return out
}

// startNode starts a node, which calls itself publicURL if that is not "".
func startNode(t testing.TB, publicURL string) *testnet.Node {
	c := &testnet.Cluster{Dir: t.TempDir()}
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	n, err := c.Add(t.Context(), func(n *testnet.Node) { n.Config.Headless, n.Config.PublicURL = publicURL != "", publicURL })
	require.NoError(t, err)
	return n
}

// listening returns where a node's API can really be reached.
func listening(t *testing.T, n *testnet.Node) string {
	web := httptest.NewServer(n.Local.API.Handler(false))
	t.Cleanup(web.Close)
	return web.URL
}

func call[Out any](t testing.TB, n *testnet.Node, method, path string, in any) Out {
	t.Helper()
	out, err := client.Call[Out](t.Context(), n.Admin, method, path, in)
	require.NoError(t, err)
	return out
}

func scannedAgent(t *testing.T, n *testnet.Node) *testnet.Agent {
	server := demo.New(demo.StandIn{})
	web := httptest.NewServer(server)
	t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
	a, err := n.Register(t.Context(), "Bücher & Co", web.URL+"/mcp")
	require.NoError(t, err)
	server.Prove(a.Challenge.Content)
	for _, route := range []string{"domain-check", "scan", "reputation"} {
		call[object](t, n, http.MethodPost, client.AgentPath(a.DID, route), nil)
	}
	return a
}

func TestDigitalBazaarVerifiesOurs(t *testing.T) {
	for _, c := range []struct{ publicURL, route, method string }{
		{"", "passport?stock=true", "did:key:"},
		{"https://a.example:8443", "passport?stock=true", "did:web:a.example%3A8443"},
		{"https://a.example", "passport", "did:webvh:"},
	} {
		t.Run(c.method, func(t *testing.T) {
			t.Parallel()
			n := startNode(t, c.publicURL)
			bot, address := scannedAgent(t, n), listening(t, n)
			credentials := call[api.Passport](t, n, http.MethodGet, client.AgentPath(bot.DID, c.route), nil).Credentials
			require.Contains(t, string(credentials[0]), `"issuer":"`+c.method)
			credentials = append(credentials, bytes.Replace(credentials[0], []byte("& Co"), []byte("& Cp"), 1))
			for _, step := range [][2]string{{"active", "good"}, {"suspended", "suspension"}, {"revoked", "revocation"}} {
				_, err := n.SetStatus(t.Context(), bot.ID, step[0])
				require.NoError(t, err)
				got := peer[[]string](t, "verifyCredentials", object{"node": address, "credentials": credentials})
				require.Equal(t, []string{step[1], step[1], step[1], step[1], "Error: Invalid signature."}, got)
			}
		})
	}
}

func TestWeVerifyDigitalBazaars(t *testing.T) {
	t.Parallel()
	n, mux := startNode(t, ""), http.NewServeMux()
	web := httptest.NewServer(mux)
	defer web.Close()
	const agent = "did:web:agent.example"
	host, _ := url.Parse(web.URL)
	for i, issuer := range []string{"", "did:web:localhost%3A" + host.Port() + ":bots:1"} {
		list := fmt.Sprint("/list/", i)
		theirs := peer[struct {
			Issuer      string           `json:"issuer"`
			Document    jsontext.Value   `json:"document"`
			List        jsontext.Value   `json:"list"`
			Credentials []jsontext.Value `json:"credentials"`
		}](t, "issueCredentials", object{"issuer": issuer, "list": web.URL + list, "claims": object{"id": agent, "host": "bücher.example", "score": 1e-7}})
		for path, data := range map[string][]byte{list: theirs.List, fmt.Sprint("/bots/", i, "/did.json"): theirs.Document} {
			mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
		}
		verify := func(credential []byte) api.Verified {
			req := api.VerifyRequest{Agent: agent, Policy: new(trust.Trusting(theirs.Issuer)), Credentials: []jsontext.Value{credential}}
			return call[api.Verified](t, n, http.MethodPost, "/v1/verify", req)
		}
		require.Equal(t, trust.Revoked, verify(theirs.Credentials[0]).Status)
		good := verify(theirs.Credentials[1])
		require.True(t, good.Accepted && good.Level == 1, good)
		require.False(t, verify(bytes.Replace(theirs.Credentials[1], []byte("cher."), []byte("chen."), 1)).Accepted)
	}
}

func TestDIDLogs(t *testing.T) {
	t.Parallel()
	n := startNode(t, "https://a.example:8443")
	bot, err := n.Register(t.Context(), "bot", "")
	require.NoError(t, err)
	seed, err := keys.Read(keys.RecoveryPath(n.Config.Dir))
	require.NoError(t, err)
	call[object](t, n, http.MethodPost, "/v1/admin/rotate", lifecycle.NodeRotation{Seed: seed})
	require.NoError(t, bot.Rotate(t.Context(), true))
	type theirs struct {
		DID  string       `json:"did"`
		Doc  did.Document `json:"doc"`
		Meta object       `json:"meta"`
		Log  string       `json:"log"`
	}
	for _, id := range []string{n.DID, bot.DID} {
		at, err := did.URL(id)
		require.NoError(t, err)
		log, err := n.Admin.Raw(t.Context(), http.MethodGet, at.Path, nil)
		require.NoError(t, err)
		resolved := peer[theirs](t, "resolveLog", object{"log": string(log)})
		require.Nil(t, resolved.Meta["error"])
		require.Equal(t, id+"#key-2", resolved.Doc.AssertionMethod[0].ID)
	}

	created := peer[theirs](t, "createLog", object{})
	log, err := did.VerifyLog([]byte(created.Log), nil, time.Now())
	require.NoError(t, err)
	require.Equal(t, created.DID, log.DID())
	require.Len(t, log.Versions, 2)
}

func TestRequestSignatures(t *testing.T) {
	t.Parallel()
	n := startNode(t, "")
	bot := scannedAgent(t, n)
	target := call[api.Allowed](t, n, http.MethodPost, "/v1/admin/grants", admit.Grant{Server: bot.Name, Issuer: n.DID, Tools: []string{"*"}}).URL + "?a=b%20c"
	const hello = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`
	key := jose.JSONWebKey{Key: bot.Key.Key.Ed25519()}
	statuses := peer[[]int](t, "sendSigned", object{"url": target, "body": hello, "keyid": bot.Key.KeyID, "key": key})
	require.Equal(t, []int{http.StatusOK, http.StatusUnauthorized}, statuses)

	r := httptest.NewRequest(http.MethodPost, target, strings.NewReader(hello))
	require.NoError(t, httpsig.Sign(r, bot.Key.KeyID, bot.Key.Key.Ed25519(), time.Now()))
	for _, to := range []string{target, target + "d"} {
		request := object{"method": r.Method, "url": to, "headers": r.Header}
		require.Equal(t, to == target, peer[bool](t, "verifySigned", object{"request": request, "key": key.Public()}))
	}
}

func TestAgentCards(t *testing.T) {
	t.Parallel()
	n := startNode(t, "")
	plain, err := n.Register(t.Context(), "client", "")
	require.NoError(t, err)
	keySet := call[object](t, n, http.MethodGet, "/.well-known/jwks.json", nil)
	for _, bot := range []*testnet.Agent{scannedAgent(t, n), plain} {
		card := call[object](t, n, http.MethodGet, "/agents/"+string(bot.ID)+"/.well-known/agent-card.json", nil)
		require.True(t, peer[bool](t, "verifyCard", object{"card": card, "keys": keySet}))
		card["name"] = "another"
		require.False(t, peer[bool](t, "verifyCard", object{"card": card, "keys": keySet}))
	}

	for _, alg := range []string{"EdDSA", "ES256"} {
		signed := peer[registry.Request](t, "signCard", object{"alg": alg, "card": object{
			"name": alg, "description": "", "version": "1.0.0", "defaultInputModes": []string{"text/plain"}, "defaultOutputModes": []string{},
			"capabilities":        object{"streaming": false, "extensions": []object{{"uri": "https://x.example", "required": false}}},
			"supportedInterfaces": []object{{"url": "https://agent.example/a2a", "protocolBinding": "JSONRPC", "protocolVersion": "1.0", "tenant": ""}},
			"skills":              []object{{"id": "route", "name": "Routes", "description": "Plans a route.", "tags": []string{"maps"}}},
		}})
		bot := call[registry.Registered](t, n, http.MethodPost, "/v1/agents", signed)
		require.Equal(t, "https://agent.example/.well-known/xonta-challenge.txt", bot.Challenge.URL)
		held := call[object](t, n, http.MethodGet, client.AgentPath(bot.DID, "card"), nil)
		var key object
		require.NoError(t, json.Unmarshal(signed.PublicKey, &key))
		key["kid"] = "key-1"
		require.True(t, peer[bool](t, "verifyCard", object{"card": held, "keys": object{"keys": []object{key}}}), "it survives storage")
	}
}
