package relay_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/relay"
)

func TestPipelinedCallsKeepTheirOrder(t *testing.T) {
	const calls = 200
	random := rand.New(rand.NewPCG(1, 2))
	names, checked := make([]string, calls), map[string]chan bool{}
	for i := range names {
		names[i] = []string{"read", "write", "refused", "person"}[random.IntN(4)]
		checked[fmt.Sprint(i+1)] = make(chan bool)
	}
	r := newRig(t, stdioClient, stdioServer(t), checks{request: func(c *relay.Call) relay.Decision {
		if c.Request.Name == "read" || c.Request.Method != mcp.MethodCallTool {
			return relay.Pass()
		}
		return relay.Hold(func(ctx context.Context) relay.Decision {
			<-checked[string(c.Request.ID)]
			switch c.Request.Name {
			case "refused":
				return relay.Answer(mcp.NewError(c.Request.ID, 1, "no"))
			case "person":
				c.StepAside()
				<-ctx.Done()
			}
			return relay.Pass()
		})
	}})
	r.shakeHands(mcp.Legacy)
	text := func(i int) string { return call(fmt.Sprint(i+1), `{"name":"`+names[i]+`"}`) }
	for i := range names {
		r.client.say(text(i))
	}
	for _, i := range random.Perm(calls) {
		close(checked[fmt.Sprint(i+1)])
	}
	for i, name := range names {
		if name == "read" || name == "write" {
			r.server.hear(text(i))
		}
	}
}

func TestACallCancelledInLineNeverRuns(t *testing.T) {
	checked := make(chan bool)
	r := newRig(t, stdioClient, stdioServer(t), checks{request: func(c *relay.Call) relay.Decision {
		if c.Request.Name != "write" {
			return relay.Pass()
		}
		return relay.Hold(func(context.Context) relay.Decision { <-checked; return relay.Pass() })
	}})
	r.shakeHands(mcp.Legacy)
	r.client.say(call("1", `{"name":"write"}`))
	r.client.say(call("2", `{"name":"read"}`))
	r.client.say(call("3", `{"name":"read"}`))
	r.client.say(notification("cancelled", `{"requestId":2}`))
	r.ended(relay.NotSent)
	r.livesOn()
	close(checked)
	r.server.hear(call("1", `{"name":"write"}`))
	r.server.hear(call("3", `{"name":"read"}`))
}
