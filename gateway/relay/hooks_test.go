package relay_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/relay"
)

func TestCancelledHoldNeverRuns(t *testing.T) {
	held := make(chan bool)
	hold := func(c *relay.Call) relay.Decision {
		if c.Request.Method != mcp.MethodCallTool {
			return relay.Pass()
		}
		return relay.Hold(func(ctx context.Context) relay.Decision {
			held <- true
			<-ctx.Done()
			return relay.Pass()
		})
	}
	everyWay(t, checks{request: hold}, func(t *testing.T, r rig) {
		r.shakeHands(mcp.Legacy)
		r.client.say(call("1", `{"name":"pay"}`))
		receive(t, held)
		r.livesOn()
		r.client.say(notification("cancelled", `{"requestId":1}`))
		r.ended(relay.NotSent)
		r.livesOn()
	})
}

// askFirst passes a call if the person accepts, and otherwise answers with what they did.
func askFirst(c *relay.Call) relay.Decision {
	return relay.Hold(func(ctx context.Context) relay.Decision {
		if c.Request.Name != "pay" {
			return relay.Pass()
		}
		reply, _ := c.Ask(ctx, relay.Question{Message: "Pay?"})
		if reply.Action == relay.Accept {
			return relay.Pass()
		}
		return relay.Answer(mcp.NewError(c.Request.ID, 1, reply.Action))
	})
}

func TestAskInLegacyEra(t *testing.T) {
	everyWay(t, checks{request: askFirst}, func(t *testing.T, r rig) {
		r.shakeHands(mcp.Legacy)
		reply := func(action string) {
			r.client.say(call("1", `{"name":"pay"}`))
			question := r.client.next()
			require.Equal(t, "Pay?", mcp.Text(mcp.Get(question.Params, "message")))
			r.client.say(result(string(question.ID), `{"action":"`+action+`"}`))
		}
		reply(relay.Decline)
		r.client.hearError("1", relay.Decline)
		reply(relay.Accept)
		r.server.hear(call("1", `{"name":"pay"}`))
	})
}

func TestAskInModernEra(t *testing.T) {
	everyWay(t, checks{request: askFirst}, func(t *testing.T, r rig) {
		r.up(request("0", mcp.MethodListTools, `{`+modern+`}}`))
		r.down(result("0", `{"tools":[{"name":"pay"}]}`))
		pay := func(amount, rest string) string {
			return call("1", `{"name":"pay","arguments":{"amount":`+amount+`},`+modern+`}`+rest+`}`)
		}
		asked := func(text string) string {
			r.client.say(text)
			m := r.client.next()
			require.Equal(t, mcp.ResultInputRequired, m.ResultType)
			return `,"requestState":` + string(mcp.Get(m.Result, "requestState")) + `,"inputResponses":{"surety":{"action":"accept"}}`
		}
		accepted := asked(pay("5", `,"requestState":"the server's"`))
		asked(pay("500", accepted)) // other arguments
		r.client.say(pay("5", accepted))
		r.server.hear(pay("5", `,"requestState":"the server's"`))
		r.down(result("1", `{}`))
		asked(pay("5", accepted)) // a second use
	})
}

func TestLaterRequestsKnowTheirOrigin(t *testing.T) {
	origins := make(chan string, 1)
	r := newRig(t, stdioClient, stdioServer(t), checks{request: func(c *relay.Call) relay.Decision {
		if c.Origin == nil {
			origins <- ""
		} else {
			origins <- string(c.Origin.Request.ID)
		}
		return relay.Pass()
	}})
	for _, step := range []struct{ id, method, params, result, origin string }{
		{"1", "tools/call", `"name":"a","arguments":{"x":1,"y":2}`, `{"resultType":"input_required","requestState":"s"}`, ""},
		{"2", "tools/call", `"name":"a","arguments":{"x":9,"y":2},"requestState":"s"`, `{}`, ""},
		{"3", "tools/call", `"name":"a","arguments":{"y":2,"x":1},"requestState":"s"`, `{"resultType":"task","taskId":"t"}`, "1"},
		{"4", "tools/call", `"name":"a","arguments":{"x":1,"y":2},"requestState":"s"`, `{}`, ""},
		{"5", "tasks/get", `"taskId":"t"`, `{}`, "3"},
		{"6", "tasks/get", `"taskId":"another's"`, `{}`, ""},
	} {
		r.up(request(step.id, step.method, `{`+step.params+`,`+modern+`}}`))
		r.down(result(step.id, step.result))
		require.Equal(t, step.origin, receive(t, origins), "request %s", step.id)
	}
}

func TestHeldResponseStaysIntact(t *testing.T) {
	held, release := make(chan bool), make(chan bool)
	hold := func(c *relay.Call, m *mcp.Message) relay.Decision {
		if c.Request.Method != mcp.MethodCallTool {
			return relay.Pass()
		}
		return relay.Hold(func(context.Context) relay.Decision {
			held <- true
			<-release
			return relay.Answer(m.With([]byte("true"), "result", "seen"))
		})
	}
	everyWay(t, checks{response: hold}, func(t *testing.T, r rig) {
		r.shakeHands(mcp.Legacy)
		r.up(call("1", `{"name":"a"}`))
		r.server.say(result("1", `{"n":1}`))
		receive(t, held)
		r.livesOn()
		release <- true
		r.client.hear(result("1", `{"n":1,"seen":true}`))
	})
}

func TestNoticeReachesAModernListener(t *testing.T) {
	sessions := make(chan *relay.Session, 1)
	note := func(c *relay.Call) relay.Decision {
		sessions <- c.Session
		return relay.Pass()
	}
	everyWay(t, checks{request: note}, func(t *testing.T, r rig) {
		subscription := `"_meta":{"` + mcp.MetaSubscription + `":2}`
		r.up(request("2", mcp.MethodListen, `{`+modern+`}}`))
		r.down(notification("subscriptions/acknowledged", `{"notifications":{"toolsListChanged":true},`+subscription+`}`))
		r.down(notification("resources/updated", `{`+subscription+`}`))
		s := receive(t, sessions)
		s.Notify("notifications/prompts/list_changed", nil) // not asked for
		s.Notify(mcp.MethodToolsChanged, nil)
		r.client.hear(notification("tools/list_changed", `{`+subscription+`}`))
	})
}
