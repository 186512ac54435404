package relay_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/relay"
)

func TestLegacyRevisionsPassUnchanged(t *testing.T) {
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", mcp.Legacy} {
		t.Run(version, func(t *testing.T) {
			everyWay(t, checks{}, func(t *testing.T, r rig) {
				r.shakeHands(version)
				for _, exchange := range [][3]string{
					{"tools/list", `{}`, `{"tools":[{"name":"a","x-new":[1.0,1e400]}],"nextCursor":""}`},
					{"tools/list", `{"cursor":""}`, `{ "tools" : [] }`},
					{"resources/read", `{"uri":"file:///\u00e9"}`, `{"contents":[{"text":"half an emoji \ud83d"}]}`},
					{"prompts/get", `{"name":"p","arguments":{"a":"<&>"}}`, `{"messages":[]}`},
					{"tools/call", `{"name":"a","task":{"ttl":9}}`, `{"task":{"taskId":"t","status":"working"}}`},
					{"tasks/result", `{"taskId":"t"}`, `{"structuredContent":{"n":9007199254740993}}`},
					{"future/method", `{"any":null}`, `[]`},
				} {
					r.up(request("9007199254740993", exchange[0], exchange[1]))
					r.down(result("9007199254740993", exchange[2]))
				}

				// The server's requests use the same id as the client's open call.
				r.up(call("1", `{"name":"a","_meta":{"progressToken":"p"}}`))
				r.down(notification("progress", `{"progressToken":"p","progress":1}`))
				r.down(notification("message", `{"level":"info","data":"working"}`))
				for _, method := range []string{"roots/list", mcp.MethodSample, mcp.MethodElicit} {
					r.down(request("1", method, `{"future":true}`))
					r.up(result("1", `{"future":true}`))
				}
				r.down(`{"jsonrpc":"2.0","id":1,"error":{"code":-32042,"message":"no","data":{"a":1}},"future":1}`)
				r.up(notification("roots/list_changed", `{}`))

				if r.client.url != "" {
					go r.client.do(r.client.request(http.MethodGet, ""))
				}
				r.down(notification("resources/updated", `{"uri":"a"}`))
				if h := r.server.lastHeader(); h != nil {
					require.Equal(t, version, h.Get(mcp.HeaderVersion))
					require.Empty(t, h.Get("Authorization"), "the client's token is not the server's to see")
				}
			})
		})
	}
}

func TestModernRevisionPassesUnchanged(t *testing.T) {
	everyWay(t, checks{}, func(t *testing.T, r rig) {
		for _, exchange := range [][3]string{
			{"server/discover", ``, `{"resultType":"complete","supportedVersions":["2026-07-28"],"ttlMs":5,"cacheScope":"public"}`},
			{"tools/list", ``, `{"tools":[{"name":"a","inputSchema":{"properties":{"r":{"x-mcp-header":"Region"}}}}]}`},
			{"tools/call", `"name":"a",`, `{"resultType":"input_required","inputRequests":{"q":{}},"requestState":"s"}`},
			{"tools/call", `"name":"a","inputResponses":{"q":{}},"requestState":"s",`, `{"resultType":"task","taskId":"t"}`},
			{"tasks/get", `"taskId":"t",`, `{"taskId":"t","status":"completed","result":{"structuredContent":7}}`},
		} {
			r.up(request("1", exchange[0], `{`+exchange[1]+modern+`}}`))
			r.down(result("1", exchange[2]))
		}
		subscription := `"_meta":{"` + mcp.MetaSubscription + `":2}`
		r.up(request("2", mcp.MethodListen, `{"notifications":{"toolsListChanged":true},`+modern+`}}`))
		r.down(notification("subscriptions/acknowledged", `{"notifications":{"toolsListChanged":true},`+subscription+`}`))
		r.down(notification("tools/list_changed", `{`+subscription+`}`))

		marked := call("3", `{"name":"a","arguments":{"r":"eu"},`+modern+`}}`)
		if r.client.url == "" && r.server.URL != "" {
			r.up(marked)
			h := r.server.lastHeader()
			require.Equal(t, []string{"tools/call", "a", "eu"}, []string{h.Get("Mcp-Method"), h.Get("Mcp-Name"), h.Get("Mcp-Param-Region")})
		} else if r.client.url != "" && r.server.URL == "" {
			r.client.say(marked)
			r.client.hearError("3", "Mcp-Param-Region header is missing")
		}
	})
}

func TestCancellationReachesTheServer(t *testing.T) {
	everyWay(t, checks{}, func(_ *testing.T, r rig) {
		r.shakeHands(mcp.Legacy)
		r.up(call("1", `{"name":"slow"}`))
		r.up(notification("cancelled", `{"requestId":1,"reason":"bored"}`))
		r.ended(relay.Unknown)

		// A late answer must not pass for that of the id's next use.
		r.client.say(call("1", `{"name":"next"}`))
		next := r.server.next()
		r.server.say(result("1", `{"late":true}`))
		r.server.say(result(string(next.ID), `{}`))
		r.client.hear(result("1", `{}`))
	})
}

func TestModernCancellationIsTranslated(t *testing.T) {
	everyWay(t, checks{}, func(t *testing.T, r rig) {
		var hangUp context.CancelFunc
		r.client.ctx, hangUp = context.WithCancel(t.Context())
		r.up(request("1", "resources/read", `{"uri":"slow",`+modern+`}}`))
		if hangUp(); r.client.url == "" {
			r.client.say(notification("cancelled", `{"requestId":1}`))
		}
		if r.server.URL == "" {
			r.server.hear(notification("cancelled", `{"requestId":1}`))
		} else {
			r.server.hear(hungUp)
		}
	})
}

func TestOverlappingCallsWithOneID(t *testing.T) {
	for _, s := range []*server{stdioServer(t), httpServer(t)} {
		r := newRig(t, httpClient, s, checks{})
		r.shakeHands(mcp.Legacy)
		other := r.client.another()
		other.session = r.client.session

		r.up(call("1", `{"name":"first","_meta":{"progressToken":1}}`))
		other.say(call("1", `{"name":"second","_meta":{"progressToken":1}}`))
		second := s.next()
		s.say(notification("progress", `{"progressToken":`+string(mcp.Get(second.Meta, mcp.MetaProgress))+`}`))
		s.say(result(string(second.ID), `"second"`))
		other.hear(notification("progress", `{"progressToken":1}`))
		other.hear(result("1", `"second"`))
		r.down(result("1", `"first"`))
		r.ended(relay.Responded)
		r.ended(relay.Responded)
	}
}

func TestLargeMessages(t *testing.T) {
	text := func(size int) string { return `{"name":"a","data":"` + strings.Repeat("x", size) + `"}` }
	large, oversized := text(5<<20), text(mcp.MaxMessage)
	for _, r := range []rig{newRig(t, stdioClient, stdioServer(t), checks{}), newRig(t, httpClient, httpServer(t), checks{})} {
		r.shakeHands(mcp.Legacy)
		r.up(call("1", large))
		r.down(result("1", large))
		r.ended(relay.Responded)

		r.up(call("2", `{"name":"a"}`))
		r.server.say(result("2", oversized))
		r.client.hearError("2", "larger than 32 MiB")
		r.ended(relay.Unknown)
		r.client.say(call("3", oversized))
		r.client.hearError("3", "larger than 32 MiB")
		r.livesOn()
	}
}

func TestBadMessageFailsOnlyItsCall(t *testing.T) {
	everyWay(t, checks{}, func(_ *testing.T, r rig) {
		r.shakeHands(mcp.Legacy)
		r.up(call(`"bystander"`, `{"name":"a"}`))

		r.client.say(`hello?`)
		r.client.hearError("null", "not valid JSON")
		r.client.say(call("1", `{"name":"read","name":"delete"}`))
		r.client.hearError("1", "duplicate key")
		r.client.say(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"delete"}}`)
		if r.client.url != "" {
			r.client.hearError("null", "needs an id")
		}

		r.up(call("2", `{"name":"a"}`))
		r.server.say(request("5", "roots/list", `{"a":1,"a":2}`))
		r.server.hearError("5", "duplicate key")
		r.down(request("6", "roots/list", `{}`))
		r.client.say(result("6", `{"roots":nil}`))
		r.server.hearError("6", "not valid JSON")
		r.client.hearError("null", "not valid JSON")
		r.server.say(result("2", `{"n":NaN}`))
		r.client.hearError("2", "not valid JSON")

		r.down(result(`"bystander"`, `{}`))
		r.livesOn()
	})
}

func TestBatchIsCheckedByElement(t *testing.T) {
	refuseDelete := func(c *relay.Call) relay.Decision {
		if c.Request.Name == "delete" {
			return relay.Answer(mcp.NewError(c.Request.ID, 1, "no"))
		}
		return relay.Pass()
	}
	everyWay(t, checks{request: refuseDelete}, func(_ *testing.T, r rig) {
		r.shakeHands("2025-03-26")
		r.client.say(`[` + call("1", `{"name":"delete"}`) + `,` + call("2", `{"name":"read"}`) + `]`)
		r.server.answer(mcp.MethodCallTool, `{}`)
		r.client.hear(`[{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"no"}},` + result("2", `{}`) + `]`)
		r.livesOn()
	})
}

func TestServerEndsMidCall(t *testing.T) {
	everyWay(t, checks{}, func(t *testing.T, r rig) {
		r.shakeHands("2025-06-18")
		r.up(call("1", `{"name":"pay"}`))
		r.server.die()
		r.client.hearError("1", "may or may not have run")
		r.ended(relay.Unknown)

		// The next call gets a new process or session, and goes through the checks again. The first is not replayed.
		r.client.say(call("2", `{"name":"read"}`))
		r.ended(relay.NotSent)
		hello := r.server.answer(mcp.MethodInitialize, `{"protocolVersion":"2025-06-18"}`)
		require.Equal(t, "1", string(mcp.Get(hello.Params, "future")))
		r.server.hear(initialized)
		receive(t, r.reconnected)
		require.Equal(t, "read", r.server.answer(mcp.MethodCallTool, `{}`).Name)
		r.client.hear(result("2", `{}`))
		r.ended(relay.Responded)
	})
}

func TestNewClientFallsBackToOldServer(t *testing.T) {
	everyWay(t, checks{}, func(_ *testing.T, r rig) {
		r.up(request(`"probe"`, mcp.MethodDiscover, `{`+modern+`}}`))
		r.down(`{"jsonrpc":"2.0","id":"probe","error":{"code":-32601,"message":"Method not found"}}`)
		r.shakeHands(mcp.Legacy)
		r.livesOn()
	})
}

func TestPipedScriptGetsItsAnswers(t *testing.T) {
	r := newRig(t, stdioClient, httpServer(t), checks{})
	go func() {
		defer r.client.stdin.Close()
		r.client.say(request("0", mcp.MethodInitialize, `{}`) + "\n" + initialized + "\n" + call("1", `{"name":"a"}`))
	}()
	r.server.answer(mcp.MethodInitialize, `{}`)
	r.server.hear(initialized)
	require.NotEmpty(t, r.server.lastHeader().Get(mcp.HeaderSession), "it waited for the handshake")
	r.server.answer(mcp.MethodCallTool, `{}`)
	r.client.hear(result("0", `{}`))
	r.client.hear(result("1", `{}`))
	r.server.hear("deleted")
}
