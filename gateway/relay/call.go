package relay

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/upstream"
)

// A Call is one request of the client, from its arrival to its answer.
type Call struct {
	// Request is the client's message. It stays valid for good.
	Request *mcp.Message
	Session *Session
	// Origin is the earlier call of this session that this one continues, or nil.
	// For a tasks/ request, it is the call that started the task. Otherwise the
	// server answered Origin with input_required and this is the client's one
	// next round, with the same name and arguments: charge it once.
	Origin *Call
	// State is the hooks' own, to carry from Request to Response and Done.
	State any

	from     arrival
	modern   bool
	repeated bool // this is the second try, after a reconnection
	place    place
	exchange upstream.Exchange
	reply    *Reply       // modern era: what the client brought back for Ask
	question *mcp.Message // modern era: the input_required result that Ask wants sent

	// Guarded by Session.mu.
	number    uint64 // in order of arrival
	forwarded bool
	cancelled error
	release   context.CancelCauseFunc // ends the current Hold
	topics    jsontext.Value          // what the server agreed to send to this subscriptions/listen
}

var errCancelled = errors.New("the client cancelled the call")

// Context has the values of the HTTP request that brought the call, such as
// its caller, or those of the context given to ServeStdio.
func (c *Call) Context() context.Context { return c.from.ctx }

// hold runs decide on its own goroutine and gives its decision to next.
func (c *Call) hold(decide func(context.Context) Decision, next func(Decision)) {
	ctx, release := context.WithCancelCause(context.WithoutCancel(c.from.ctx))
	c.Session.mu.Lock()
	if c.release = release; c.cancelled != nil {
		release(c.cancelled)
	}
	c.Session.mu.Unlock()
	c.Session.crew.Go(func() {
		defer release(nil)
		next(decide(ctx))
	})
}

// cancel ends the call at whatever stage it has reached. The notification is the client's, if it sent one.
func (c *Call) cancel(cause error, notification *mcp.Message) {
	s := c.Session
	s.mu.Lock()
	if c.cancelled == nil {
		c.cancelled = cause
	}
	release, forwarded := c.release, c.forwarded
	s.mu.Unlock()
	c.StepAside()
	if release != nil {
		release(cause)
	}
	if forwarded {
		s.conn.Cancel(&c.exchange, notification)
	}
}

// decide carries out what the hooks said of the request.
func (c *Call) decide(d Decision) {
	switch {
	case c.question != nil:
		c.end(answer{message: c.question}, Outcome{Fate: NotSent, Err: ErrAsked})
	case d.hold != nil:
		c.hold(d.hold, c.decide)
	case d.message == nil:
		c.forward()
	default:
		c.StepAside()
		c.end(d.answer(), Outcome{Fate: Answered, Response: d.message})
	}
}

func (d Decision) answer() answer {
	a := answer{message: d.message, status: d.status}
	if d.retry > 0 {
		a.retryAfter = strconv.Itoa(int(math.Ceil(d.retry.Seconds())))
	}
	return a
}

func (c *Call) forward() {
	s := c.Session
	c.place.wait()
	defer c.StepAside()
	c.exchange = upstream.Exchange{Request: c.Request, Header: c.from.header, Receiver: (*receiver)(c)}
	s.mu.Lock()
	cancelled := c.cancelled
	c.forwarded = cancelled == nil
	s.mu.Unlock()
	if cancelled != nil {
		c.end(answer{message: failure(c.Request, cancelled)}, Outcome{Fate: NotSent, Err: cancelled})
		return
	}
	s.conn.Send(&c.exchange)
}

// receiver is a Call as package upstream sees it.
type receiver Call

func (r *receiver) Streaming(resumable bool, retry time.Duration) {
	r.from.out.streaming(resumable, retry)
}

func (r *receiver) Finish(result upstream.Result) {
	c := (*Call)(r)
	outcome := Outcome{Fate: Responded, Response: result.Response}
	if result.Err != nil {
		outcome = Outcome{Fate: Unknown, Err: result.Err}
		if errors.Is(result.Err, upstream.ErrNotSent) {
			outcome.Fate = NotSent
		}
	}
	switch {
	case errors.Is(result.Err, upstream.ErrExpired) && !c.repeated:
		c.repeat(outcome)
	case result.Response == nil:
		err := result.Err
		if outcome.Fate == Unknown && c.Request.Method == mcp.MethodCallTool {
			err = fmt.Errorf("%w; the call may or may not have run", err)
		}
		c.end(answer{message: failure(c.Request, err)}, outcome)
	default:
		a := answer{message: result.Response, status: c.mirror(result.Status), retryAfter: result.RetryAfter}
		c.settle(c.Session.hooks.Response(c, result.Response), a, outcome)
	}
}

// mirror returns the status for the client, given the server's. It withholds
// those that the client would take to be about its own credentials or session.
func (c *Call) mirror(status int) int {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusProxyAuthRequired,
		status == http.StatusNotFound && c.from.header.Get(mcp.HeaderSession) != "",
		status != 0 && status < http.StatusBadRequest:
		return http.StatusOK
	}
	return status
}

// settle carries out what the hooks said of the response.
func (c *Call) settle(d Decision, a answer, o Outcome) {
	if d.hold != nil {
		a.message.Keep()
		c.hold(d.hold, func(d Decision) { c.settle(d, a, o) })
		return
	}
	if d.message != nil {
		a = d.answer()
	}
	c.Session.learn(c, a.message)
	c.end(a, o)
}

// repeat ends a call that found the server gone and, once that is back, begins it anew.
func (c *Call) repeat(o Outcome) {
	s := c.Session
	s.hooks.Done(c, o)
	again := &Call{Request: c.Request, Session: s, Origin: c.Origin, from: c.from, modern: c.modern, reply: c.reply, repeated: true}
	s.mu.Lock()
	again.number, again.cancelled, s.calls[again] = c.number, c.cancelled, struct{}{}
	delete(s.calls, c)
	s.mu.Unlock()
	go func() {
		if err := s.conn.Reconnect(s.ctx); err != nil {
			again.respond(answer{message: failure(c.Request, err)})
			s.dismiss(again)
			return
		}
		again.decide(s.hooks.Request(again))
	}()
}

func (c *Call) end(a answer, o Outcome) {
	c.respond(a)
	c.Session.hooks.Done(c, o)
	c.Session.dismiss(c)
}

func (c *Call) respond(a answer) {
	c.Session.mu.Lock()
	cancelled := c.cancelled
	c.Session.mu.Unlock()
	if errors.Is(cancelled, errCancelled) {
		c.from.out.respond(answer{})
		return
	}
	if a.message = a.message.WithID(c.Request.ID); a.status == 0 && c.modern {
		a.status = mcp.Status(a.message)
	}
	c.from.out.respond(a)
}

// failure is the error response to a request that got no valid one from the server.
func failure(request *mcp.Message, err error) *mcp.Message {
	return mcp.NewError(request.ID, mcp.CodeInternal, "surety: "+err.Error())
}
