package gateway

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/relay"
	"github.com/surety-network/surety/trust/scan"
)

// session is a guard's hooks for one client and one process of the server.
type session struct {
	*Guard
	upstream toolServer
	client   *relay.Session

	changes atomic.Int64 // how often the server has said that its tools changed
	catalog atomic.Pointer[catalog]
	listing chan struct{}          // held while the server is asked for its tools
	viewed  atomic.Pointer[string] // the view that the client last had, if it has listed
	greeted atomic.Bool            // the server has answered the client

	mu     sync.Mutex
	seen   map[string]string // each tool's latest fingerprint
	hidden map[string]bool   // poisoned prompts and resources
}

func newSession(g *Guard, upstream toolServer) *session {
	return &session{Guard: g, upstream: upstream, listing: make(chan struct{}, 1), seen: map[string]string{}, hidden: map[string]bool{}}
}

// Request implements relay.Hooks.
func (s *session) Request(c *relay.Call) relay.Decision {
	switch m := c.Request; m.Method {
	case mcp.MethodCallTool:
		return s.callTool(c)
	case mcp.MethodListTools:
		c.State = s.changes.Load()
	case mcp.MethodInitialize, mcp.MethodDiscover, mcp.MethodPing:
	default:
		return s.fetch(c)
	}
	return relay.Pass()
}

// fetch decides on a request that is not about tools.
func (s *session) fetch(c *relay.Call) relay.Decision {
	m, t := c.Request, s.current()
	var o objection
	switch grant := s.grant(); {
	case grant != nil && !grant.All && !grantless(c):
		if key := listKey(m.Method); key != "" {
			return relay.Answer(mcp.NewResult(m.ID, completed(m, mcp.Set(nil, mcp.Array(nil), key))))
		}
		o = objection{check: checkCaller, reason: "the operator has granted you only named tools"}
	case t.policy.Observe:
	case s.hides(m):
		o = objection{check: checkScan, reason: fmt.Sprintf("its definition is poisoned. A person can see the words and overrule with `surety tools show %s`", s.Server)}
	case m.Method == mcp.MethodReadResource && s.Places.named(mcp.Encode(m.Name)):
		o = objection{check: checkDataFolder, reason: "it lies in Surety's data folder"}
	}
	switch {
	case o.check != "":
		return s.refuseFetch(m, o)
	case m.Method != mcp.MethodReadResource && m.Method != mcp.MethodGetPrompt:
		return relay.Pass()
	case !t.party().ownAgent() || t.policy.Observe:
		return s.passFetch(c)
	}
	return relay.Hold(func(ctx context.Context) relay.Decision {
		if o := s.standing(ctx); o != nil {
			return s.refuseFetch(m, *o)
		}
		return s.passFetch(c)
	})
}

func (s *session) refuseFetch(m *mcp.Message, o objection) relay.Decision {
	s.note(&journal.Entry{Time: time.Now(), Event: journal.Call, Tool: m.Method, Decision: journal.Refused, Check: o.check, Reason: o.reason})
	return relay.Answer(mcp.NewError(m.ID, mcp.CodeInvalidParams, s.refusalText(o.reason)))
}

// passFetch lets a request for a resource or a prompt through, to be journalled as a read.
func (s *session) passFetch(c *relay.Call) relay.Decision {
	call := Call{ID: s.newCallID(), Tool: Tool{Name: c.Request.Method, Class: scan.Read}, Arguments: c.Request.Params}
	c.State = &ticket{inquiry: newInquiry(s.current(), call, s.server.Load(), time.Now())}
	return relay.Pass()
}

// standing asks the node whether the wrapper's agent has been stopped, and fails closed.
func (g *Guard) standing(ctx context.Context) *objection {
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	reason, err := "", g.attach(ctx)
	if err == nil {
		reason, err = g.Node.Stopped(ctx)
	}
	switch {
	case err != nil:
		return &objection{check: checkNode, reason: fmt.Sprintf("the node could not tell the agent's status (%v). Try again", err)}
	case reason != "":
		return &objection{check: checkCaller, reason: reason}
	}
	return nil
}

// grantless reports whether a request serves a caller's own tool calls and nothing else.
func grantless(c *relay.Call) bool {
	switch m := c.Request; m.Method {
	case "logging/setLevel":
		return true
	case mcp.MethodListen:
		return mcp.Get(m.Params, "notifications", "resourceSubscriptions") == nil
	default:
		return strings.HasPrefix(m.Method, "tasks/") && c.Origin != nil
	}
}

// completed marks a result of our own making as the request's era requires.
func completed(request *mcp.Message, result jsontext.Value) jsontext.Value {
	if request.Version() == "" {
		return result
	}
	return mcp.Set(result, mcp.Encode(mcp.ResultComplete), "resultType")
}

// Response implements relay.Hooks.
func (s *session) Response(c *relay.Call, response *mcp.Message) relay.Decision {
	method := c.Request.Method
	// A client may probe with discover, and then shake hands in another session.
	if !s.greeted.Load() && response.Result != nil && method != mcp.MethodDiscover {
		s.greeted.Store(true)
	}
	switch {
	case response.Result == nil:
	case method == mcp.MethodListTools:
		return relay.Hold(func(ctx context.Context) relay.Decision {
			listed, err := s.listTools(ctx, c.Request, response, c.State.(int64))
			if err != nil {
				listed = unlisted(c.Request, err)
			}
			return relay.Answer(listed)
		})
	case method == mcp.MethodInitialize || method == mcp.MethodDiscover:
		return s.screenInstructions(response)
	case listKey(method) != "":
		return relay.Hold(func(ctx context.Context) relay.Decision { return relay.Answer(s.screenList(ctx, method, response)) })
	}
	if t, ok := c.State.(*ticket); ok && wantsReceipt(c.Request) && response.Result.Kind() == '{' {
		return relay.Hold(func(ctx context.Context) relay.Decision {
			return relay.Answer(s.withReceipt(ctx, t, response, s.screened(ctx, c, response, scan.Result(response.Raw))))
		})
	}
	return s.screenResult(c, response)
}

// Done implements relay.Hooks.
func (s *session) Done(c *relay.Call, o relay.Outcome) {
	if t, ok := c.State.(*ticket); ok {
		s.finish(t, o)
	}
}

// FromServer implements relay.Hooks.
func (s *session) FromServer(m *mcp.Message) *mcp.Message {
	switch m.Method {
	case mcp.MethodToolsChanged:
		s.changes.Add(1)
	case mcp.MethodSample, mcp.MethodElicit, "notifications/tasks":
		if findings := scan.Result(m.Params); len(findings) > 0 {
			s.flag("", m.Method, findings)
		}
	}
	return m
}

// Reconnected implements relay.Hooks.
func (s *session) Reconnected() { s.changes.Add(1) }
