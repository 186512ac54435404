package upstream

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
)

// An Exchange is one request on its way to the server and back.
type Exchange struct {
	Request *mcp.Message
	// Header is that of the HTTP request which brought Request, if one did.
	// Only its protocol version and mirrored arguments travel on.
	Header   http.Header
	Receiver Receiver

	link      link
	wire      *mcp.Message // Request, under another id or progress token if its own is taken
	version   string       // named in Request's _meta
	id, token string       // keys into Conn.pending and Conn.progress
	cancelled bool
	hangUp    context.CancelFunc // closes the request's HTTP stream
}

// A Receiver learns how an exchange goes.
type Receiver interface {
	// Streaming says that the server answers with an event stream. It is
	// called again when the stream becomes resumable or its retry interval changes.
	Streaming(resumable bool, retry time.Duration)
	// Finish is called exactly once, possibly before Send returns.
	Finish(Result)
}

// A Result ends an exchange. It has a Response, an Err, or both when an HTTP
// error stands in for the server's answer.
type Result struct {
	Response   *mcp.Message // under the id of Request; valid during Finish unless kept
	Err        error
	Status     int    // the HTTP status, if it was an error
	RetryAfter string // the header of that name
}

// Send forwards a request without waiting for its response. The server sees
// the request's own id unless another request is using it.
func (c *Conn) Send(x *Exchange) { c.sendOn(nil, x) }

// sendOn sends over l or, if that is nil, the current link.
func (c *Conn) sendOn(l link, x *Exchange) {
	if err := c.register(l, x); err != nil {
		x.Receiver.Finish(Result{Err: notSent(err)})
		return
	}
	x.link.send(x)
}

func (c *Conn) register(l link, x *Exchange) error {
	x.wire, x.id, x.version = x.Request, mcp.Key(x.Request.ID), x.Request.Version()
	token := mcp.Key(mcp.Get(x.Request.Meta, mcp.MetaProgress))

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.closed:
		return errClosed
	case x.cancelled:
		return errCancelled
	}
	if x.link = l; l == nil {
		x.link = c.link
	}
	if c.pending[x.id] != nil || c.abandoned[x.id] || len(c.abandoned) == maxAbandoned {
		x.wire = x.wire.WithID(c.newID())
		x.id = mcp.Key(x.wire.ID)
	}
	c.pending[x.id] = x
	if c.progress[token] != nil {
		fresh := c.newID()
		x.wire, token = x.wire.With(fresh, "params", "_meta", mcp.MetaProgress), mcp.Key(fresh)
	}
	if x.token = token; token != "" {
		c.progress[token] = x
	}
	return nil
}

// newID needs c.mu.
func (c *Conn) newID() jsontext.Value {
	c.lastID++
	return jsontext.Value(`"` + c.prefix + strconv.FormatUint(c.lastID, 10) + `"`)
}

// take removes x from the open requests, and reports whether it was among them.
// With abandon, it has had no response, and one may yet come.
func (c *Conn) take(x *Exchange, abandon bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending[x.id] != x {
		return false
	}
	delete(c.pending, x.id)
	delete(c.progress, x.token)
	c.answered = c.answered || !abandon
	if abandon && len(c.abandoned) < maxAbandoned {
		c.abandoned[x.id] = true
	}
	return true
}

// waiting returns the open request that went over l under this id, or nil.
func (c *Conn) waiting(l link, id string) *Exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	if x := c.pending[id]; x != nil && x.link == l {
		return x
	}
	return nil
}

func (c *Conn) isOpen(x *Exchange) bool { return c.waiting(x.link, x.id) == x }

// finish ends x, unless it has ended.
func (c *Conn) finish(x *Exchange, r Result) {
	if !c.take(x, r.Response == nil) {
		return
	}
	if r.Response != nil {
		r.Response = x.restore(r.Response.WithID(x.Request.ID), "result")
		c.learn(x, r.Response)
	}
	x.Receiver.Finish(r)
}

// failAll ends the open requests of one link or, if l is nil, of all.
func (c *Conn) failAll(l link, err error) {
	var open []*Exchange
	c.mu.Lock()
	for _, x := range c.pending {
		if l == nil || x.link == l {
			open = append(open, x)
		}
	}
	c.mu.Unlock()
	for _, x := range open {
		c.finish(x, Result{Err: err})
	}
}

// Cancel withdraws a request, before or after Send. The notification is the
// client's own notifications/cancelled, or nil.
func (c *Conn) Cancel(x *Exchange, notification *mcp.Message) {
	c.mu.Lock()
	x.cancelled = true
	sent := x.link != nil
	c.mu.Unlock()
	if !sent || !c.take(x, true) {
		return
	}
	if notification == nil {
		notification = mcp.NewRequest(nil, mcp.MethodCancelled, nil)
	}
	x.link.cancel(x, notification.With(x.wire.ID, "params", "requestId"))
	x.Receiver.Finish(Result{Err: errCancelled})
}

// receive hands out a frame that came over l, on the stream of request on if it has one.
func (c *Conn) receive(l link, f mcp.Frame, on *Exchange) {
	for _, fault := range f.Faults {
		c.refuse(l, fault)
	}
	for _, m := range f.Messages {
		if !m.IsResponse() {
			c.announce(m, on)
		} else if x := c.waiting(l, mcp.Key(m.ID)); x != nil {
			c.finish(x, Result{Response: m})
		} else if m.ID == nil {
			c.server.Log.Warn("the server reports an error that names no request", "error", m.Err())
		}
	}
}

// refuse fails the call that a bad message belongs to. Other text, such as a
// banner or a log line that quotes a message, is only logged.
func (c *Conn) refuse(l link, f *mcp.Fault) {
	text := strings.TrimLeft(strings.TrimPrefix(f.Start, "data:"), " ")
	if f.ID == nil || !strings.HasPrefix(text, "{") || !f.HasMethod && !f.IsResponse {
		c.server.Log.Info("the server printed something that is not a message", "text", f.Start)
		return
	}
	c.server.Log.Warn("refused a message from the server", "error", f.Err, "text", f.Start)
	if f.HasMethod {
		c.Reply(f.Response())
	} else if x := c.waiting(l, mcp.Key(f.ID)); x != nil {
		c.finish(x, Result{Err: badResponse(f)})
	}
}

func badResponse(f *mcp.Fault) error {
	return fmt.Errorf("the server's response was refused: %w", f.Err)
}

// announce passes a notification or request of the server to the listener.
func (c *Conn) announce(m *mcp.Message, about *Exchange) {
	c.mu.Lock()
	if x := c.pending[mcp.Key(mcp.Get(m.Meta, mcp.MetaSubscription))]; x != nil {
		about = x
	} else if x := c.progress[mcp.Key(mcp.Get(m.Params, mcp.MetaProgress))]; x != nil {
		about = x
	}
	c.mu.Unlock()
	if about == nil {
		c.listener.FromServer(m, nil)
		return
	}
	c.listener.FromServer(about.restore(m, "params"), about.Receiver)
}

// restore puts the client's id and progress token back into the params or result of m.
func (x *Exchange) restore(m *mcp.Message, body string) *mcp.Message {
	if x.wire == x.Request {
		return m
	}
	if mcp.Get(m.Meta, mcp.MetaSubscription) != nil {
		m = m.With(x.Request.ID, body, "_meta", mcp.MetaSubscription)
	}
	if m.Method == mcp.MethodProgress && x.token != "" {
		m = m.With(mcp.Get(x.Request.Meta, mcp.MetaProgress), "params", mcp.MetaProgress)
	}
	return m
}
