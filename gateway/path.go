package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/relay"
)

// ticket follows a call that is let through, until it ends.
type ticket struct {
	inquiry
	// admitted is the keeper's answer. A read that the guard passed alone has none.
	admitted *Answer
	metered  bool // it counts among the tool's running calls
	lookup   bool // the gateway made it for a stage
	proved   bool // its entry is in the journal already, for a receipt
}

// callTool passes a read on the spot if nothing is in its way. All else is held.
func (s *session) callTool(c *relay.Call) relay.Decision {
	now := time.Now()
	if tools := s.fresh(now); tools != nil && tools.offered.Load() {
		if t := s.passRead(s.newCall(c.Request, tools), now); t != nil {
			c.State = t
			return forward(c)
		}
	}
	return relay.Hold(func(ctx context.Context) relay.Decision { return s.hold(ctx, c, now) })
}

func (s *session) newCall(m *mcp.Message, tools *catalog) Call {
	call := Call{Tool: tools.tools[m.Name].Tool, Arguments: m.Arguments, Meta: m.Meta, Grant: s.grant()}
	call.Staged = s.reads.Load().has(m.Name) || s.current().policy.Privacy.Watches(m.Name)
	call.Tool.Name = m.Name
	return call
}

// passRead returns a ticket if the call is a read that needs nothing of the node.
func (g *Guard) passRead(call Call, now time.Time) *ticket {
	q := newInquiry(g.current(), call, g.server.Load(), now)
	if q.class.IsAction() || call.Staged || q.policy.Tools[call.Tool.Name].IdempotencyKey != "" {
		return nil
	}
	t := &ticket{inquiry: q}
	t.Reaches = g.Places.named(call.Arguments)
	if t.check(); t.objection() != nil || t.priced != "" || !g.enter(t) {
		return nil
	}
	if len(t.charges) > 0 && !g.meters.draw(call.Tool.Name, t.lease(), now) {
		g.leave(t)
		return nil
	}
	t.ID = g.newCallID()
	return t
}

// enter counts the call as running, if the policy limits how many may.
func (g *Guard) enter(t *ticket) bool {
	most := t.policy.Concurrency(t.Tool.Name)
	if most == 0 || t.policy.Observe {
		return true
	}
	t.metered = g.meters.enter(t.Tool.Name, int64(most))
	return t.metered
}

func (g *Guard) leave(t *ticket) {
	if t.metered {
		g.meters.leave(t.Tool.Name)
		t.metered = false
	}
}

// hold decides on a call that may have to wait: for the list, the node or a person.
func (s *session) hold(ctx context.Context, c *relay.Call, arrived time.Time) relay.Decision {
	s.reload()
	m := c.Request
	tools, err := s.refresh(ctx, m.Name)
	if err != nil && !s.current().policy.Observe {
		return relay.Answer(unlisted(m, err))
	} else if err != nil {
		tools = &catalog{}
	}
	offerErr := s.offer(ctx, tools)
	call := s.newCall(m, tools)
	if c.State = s.nextRound(c.Origin, call); c.State != nil {
		return forward(c)
	}
	if t := s.passRead(call, time.Now()); t != nil {
		c.State = t
		return forward(c)
	}

	call.ID = s.newCallID()
	deadline := arrived.Add(s.current().policy.Approvals.Wait.Duration())
	for asked := false; ; {
		t, a := s.admit(ctx, call, offerErr)
		switch {
		case a.Decision == journal.Allowed:
			c.State = t
			return forward(c)
		case a.Decision == journal.Served:
			return relay.Answer(s.served(ctx, c, a.Result))
		case a.Decision == journal.Refused:
			return s.refusal(m, a)
		case a.Decision == journal.Repeated && a.Outcome.Ended != "":
			return relay.Answer(repeated(m, a))
		case a.Decision == journal.Held && !asked:
			asked = true
			if errors.Is(s.ask(ctx, c, *a.Request), relay.ErrAsked) {
				return relay.Pass() // the relay sends the question instead
			}
		}
		c.StepAside()
		switch {
		case s.await(ctx, a.Claim, deadline):
			call.Grant = s.grant()
		case a.Decision == journal.Held && withdrawn(ctx, a.Request):
			s.decide(ctx, Word{ID: a.Request.ID, Verdict: Withdraw, Via: "the client cancelled the call"})
			return relay.Answer(mcp.ToolError(m, "The call was cancelled."))
		case a.Decision == journal.Held:
			return relay.Answer(mcp.ToolError(m, s.pendingText(*a.Request)))
		default:
			return relay.Answer(repeated(m, a))
		}
	}
}

// withdrawn reports whether a call that waits was given up. One whose session
// merely ended stays open for the agent's next run, unless the gate would make it unasked.
func withdrawn(ctx context.Context, r *approvals.Request) bool {
	return ctx.Err() != nil && (r.CarryOut || !errors.Is(context.Cause(ctx), relay.ErrEnded))
}

// nextRound returns the ticket of a call that brings the input that the server
// asked for. That is one call, paid for once, but a freeze still stops it.
func (s *session) nextRound(origin *relay.Call, call Call) any {
	if origin == nil {
		return nil
	}
	first, ok := origin.State.(*ticket)
	if !ok || first.admitted == nil {
		return nil
	}
	call.ID = first.ID
	t := &ticket{inquiry: newInquiry(s.current(), call, s.server.Load(), time.Now())}
	if t.check(); t.refusal != nil {
		return nil
	}
	t.admitted = &Answer{Claim: first.admitted.Claim, Kept: first.admitted.Kept, Unrecorded: first.admitted.Unrecorded, Follows: first.admitted.Follows}
	return t
}

// admit puts a call to the keeper, and fails closed. With offerErr, the keeper
// does not know the server's tools, and so cannot decide.
func (s *session) admit(ctx context.Context, call Call, offerErr error) (*ticket, Answer) {
	g := s.Guard
	call.Reaches = g.Places.named(call.Arguments)
	t := &ticket{inquiry: newInquiry(g.current(), call, g.server.Load(), time.Now())}
	if !g.enter(t) {
		t.refuse(checkConcurrency, "%d calls of this tool are running already. Wait for one to end", t.policy.Concurrency(call.Tool.Name))
		return t, g.refuseAlone(t)
	}
	a, err := Answer{}, offerErr
	for err == nil {
		if a, err = g.consult(ctx, call); a.Lookups == nil {
			break
		}
		s.lookUp(ctx, a.Lookups)
		call.Facts = append(call.Facts, a.Lookups...)
	}
	switch {
	case err != nil:
		if t.check(); t.observed() {
			return t, Answer{Decision: journal.Allowed}
		} else if t.refusal == nil {
			t.refuse(checkNode, "the node could not decide on it or record it (%v). Try again", err)
		}
		a = g.refuseAlone(t)
	case a.Decision == journal.Allowed:
		if t.admitted, t.now = &a, time.Now(); a.Lease > 0 {
			g.meters.lend(call.Tool.Name, a.Lease, t.now)
		}
		return t, a
	case a.Unrecorded:
		e := t.callEntry()
		e.Decision = a.Decision
		g.note(&e)
	case a.Opened:
		g.announceRequest(*a.Request)
	}
	g.leave(t)
	return t, a
}

// consult asks the keeper. That may reserve, so a cancelled call too waits for the answer.
func (g *Guard) consult(ctx context.Context, call Call) (Answer, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), nodeTimeout)
	defer cancel()
	if err := g.attach(ctx); err != nil {
		return Answer{}, err
	}
	return g.Node.Admit(ctx, call)
}

// refuseAlone journals a refusal that the keeper had no part in.
func (g *Guard) refuseAlone(t *ticket) Answer {
	e := t.callEntry()
	e.Decision, e.Check, e.Reason = journal.Refused, t.refusal.check, t.refusal.reason
	g.note(&e)
	return Answer{Decision: e.Decision, Check: e.Check, Reason: e.Reason}
}

// await reports whether a waiting call became worth another try before the deadline.
func (g *Guard) await(ctx context.Context, claim approvals.Claim, deadline time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for ctx.Err() == nil {
		if moved, err := g.Node.Await(ctx, claim); err != nil {
			pause(ctx, tick)
		} else if moved {
			return true
		}
	}
	return false
}

// unlisted answers a call when the server would not list its tools. The
// server's own error says best why, and tells a client which era to try.
func unlisted(request *mcp.Message, err error) *mcp.Message {
	if cause, ok := errors.AsType[*mcp.Error](err); ok {
		return mcp.NewError(request.ID, cause.Code, cause.Message).With(cause.Data, "error", "data")
	}
	return mcp.NewError(request.ID, mcp.CodeInternal, "surety could not list the server's tools: "+err.Error())
}

func (s *session) refusal(m *mcp.Message, a Answer) relay.Decision {
	text := s.refusalText(a.Reason)
	if a.RetryAfter > 0 {
		text += fmt.Sprintf(" Try again in %s.", (a.RetryAfter + time.Second - 1).Truncate(time.Second))
	}
	s.Log.Warn("refused a call", "tool", m.Name, "reason", a.Reason)
	switch a.Check {
	case checkUnknown:
		return relay.Answer(mcp.NewError(m.ID, mcp.CodeInvalidParams, fmt.Sprintf("unknown tool %.200q", m.Name)))
	case checkQuota:
		return relay.Answer(mcp.NewError(m.ID, codeQuota, text)).WithStatus(http.StatusTooManyRequests, a.RetryAfter)
	}
	return relay.Answer(mcp.ToolError(m, text))
}

// codeQuota is Xonta's code for a rate limit, which its callers know.
const codeQuota = -32005
