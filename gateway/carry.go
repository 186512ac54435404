package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/relay"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/trust/scan"
)

// toolServer takes the guard's own requests.
type toolServer interface {
	tools(ctx context.Context) ([]jsontext.Value, error)
	call(ctx context.Context, tool string, arguments jsontext.Value) (*mcp.Message, error)
}

// relayed is the server of a client's session.
type relayed struct{ *relay.Session }

func (s relayed) tools(ctx context.Context) ([]jsontext.Value, error) {
	return s.List(ctx, mcp.MethodListTools)
}

func (s relayed) call(ctx context.Context, tool string, arguments jsontext.Value) (*mcp.Message, error) {
	return s.Request(ctx, mcp.MethodCallTool, mcp.Set(mcp.Set(nil, mcp.Encode(tool), "name"), arguments, "arguments"))
}

// direct is a server that the guard has connected to by itself.
type direct struct{ *upstream.Client }

func (s direct) tools(ctx context.Context) ([]jsontext.Value, error) { return s.Tools(ctx) }

func (s direct) call(ctx context.Context, tool string, arguments jsontext.Value) (*mcp.Message, error) {
	result, err := s.Call(ctx, tool, arguments)
	if refusal, ok := errors.AsType[*mcp.Error](err); ok {
		return mcp.NewError(nil, refusal.Code, refusal.Message), nil
	} else if err != nil {
		return nil, err
	}
	return mcp.NewResult(mcp.Encode(0), result), nil
}

// carryOut makes an approved call for an agent that is not waiting for it. If it
// cannot, the request stays approved and comes due again.
func (g *Guard) carryOut(ctx context.Context, r approvals.Request) {
	for ; ; pause(ctx, tick) {
		sessions := g.liveSessions()
		if i := slices.IndexFunc(sessions, (*session).usable); i >= 0 {
			sessions[i].carry(ctx, r)
			return
		} else if ctx.Err() != nil || time.Now().After(r.Expires) {
			return
		} else if g.Upstream != nil {
			break
		}
	}
	connecting, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	client, err := upstream.Connect(connecting, *g.Upstream)
	if err != nil {
		g.Log.Warn("could not carry out an approved call", "request", r.ID, "err", err)
		return
	}
	defer client.Close()
	newSession(g, direct{client}).carry(ctx, r)
}

// usable reports whether the guard can make a call of its own in a client's session.
func (s *session) usable() bool {
	return (s.greeted.Load() || s.catalog.Load() != nil) && s.client.Context().Err() == nil
}

// carry checks an approved call again, against the server as it is now, and sends it.
func (s *session) carry(ctx context.Context, r approvals.Request) {
	s.changes.Add(1)
	tools, err := s.refresh(ctx, r.Tool)
	if err != nil {
		s.Log.Warn("could not carry out an approved call", "request", r.ID, "err", err)
		return
	}
	call := s.newCall(&mcp.Message{Name: r.Tool, Arguments: r.Arguments}, tools)
	call.ID, call.Carries = s.newCallID(), r.ID
	t, a := s.admit(ctx, call, s.offer(ctx, tools))
	if a.Decision == journal.Refused {
		s.Log.Warn("did not carry out an approved call", "request", r.ID, "reason", a.Reason)
	}
	if t.admitted == nil {
		return
	}
	o := s.send(ctx, call)
	if o.Fate == relay.Responded {
		if findings := scan.Result(o.Response.Raw); len(findings) > 0 {
			s.flag(call.ID, r.Tool, findings)
		}
	}
	s.Log.Info("carried out an approved call", "request", r.ID, "tool", r.Tool, "outcome", outcome(o))
	s.finish(t, o)
}
