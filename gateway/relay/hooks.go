// Package relay carries MCP between a client and one server, over stdio or
// Streamable HTTP on either side, and lets checks decide on each call.
// It forwards the bytes that it received unless a check replaces them.
package relay

import (
	"context"
	"time"

	"github.com/surety-network/surety/gateway/mcp"
)

// Hooks are the checks of one session. They are called concurrently, on the
// goroutines that read the client and the server, so they must not wait for a
// person, a disk, the network or the server: Hold is for that.
//
// A *mcp.Message from the server lies in a buffer that is reused once Done or
// FromServer has returned. Call its Keep method to retain it or any part of it.
type Hooks interface {
	// Request sees every request of the client, whatever its method, before it
	// is forwarded: also inside a batch, and with no handshake before it.
	Request(c *Call) Decision

	// Response sees the server's response to a forwarded call, on whichever
	// stream it arrives, at most once.
	Response(c *Call, response *mcp.Message) Decision

	// Done is called exactly once for each call that Request saw, after the
	// client has been handed its answer. Work done here does not delay that call.
	Done(c *Call, o Outcome)

	// FromServer sees each notification and request of the server. It returns m
	// to pass it on, another message to pass on in its place, a response to
	// answer the server itself, or nil to drop it.
	FromServer(m *mcp.Message) *mcp.Message

	// Reconnected says that the server's process or session ended and that the
	// relay has opened another, repeating the client's handshake: what is known
	// of the server's tools is stale. A call that found the old one gone then
	// ends as NotSent and goes through Request once more, as a new Call.
	// Reconnected may be called from inside Session.List or Session.Request.
	Reconnected()
}

// A Decision says what becomes of a request or a response.
type Decision struct {
	message *mcp.Message
	hold    func(context.Context) Decision
	status  int
	retry   time.Duration
}

// Pass sends the message on unchanged.
func Pass() Decision { return Decision{} }

// Answer gives the client this response, under the id of its request. From
// Request, it means that the server never sees the call.
func Answer(response *mcp.Message) Decision { return Decision{message: response} }

// WithStatus sets the status, and Retry-After unless it is zero, with which an
// Answer reaches a client over HTTP. It has no effect in a batch or once the
// call's stream has begun.
func (d Decision) WithStatus(status int, retryAfter time.Duration) Decision {
	d.status, d.retry = status, retryAfter
	return d
}

// Hold decides on a goroutine of its own while other calls go on, though on stdio
// later requests are sent after this one, unless it steps aside. The context has
// the values of Call.Context, and ends when the client cancels the call or the
// session ends. A request that was cancelled is never forwarded, whatever decide returns.
func Hold(decide func(ctx context.Context) Decision) Decision { return Decision{hold: decide} }

// A Fate is how a call ended.
type Fate int

const (
	// Responded means that the server answered, with a result or an error.
	Responded Fate = iota
	// Answered means that a check answered, and the server never saw the call.
	Answered
	// NotSent means that the server certainly did not act on the call.
	NotSent
	// Unknown means that the call was sent and no valid response came: it may have run.
	Unknown
)

// An Outcome is what Done learns of a call.
type Outcome struct {
	Fate     Fate
	Response *mcp.Message // Responded: the server's, as Response saw it. Answered: the check's.
	Err      error        // the cause of NotSent or Unknown
}
