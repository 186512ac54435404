package relay

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/surety-network/surety/gateway/mcp"
)

// An order sends a stdio client's calls to the server as they arrived, so that a
// read does not overtake the write before it. Their checks still run side by
// side, and share commits. A nil order keeps none, as HTTP has none.
type order struct {
	mu     sync.Mutex
	unsent list.List // of *place
}

// A place is that of one call in an order. Its fields change under order.mu.
type place struct {
	element *list.Element // nil once it has left
	free    chan struct{} // closed when it is first, or has left; nil if it never entered
	overdue *time.Timer   // set once it is first
}

// enter gives a call a place, unless it can be dealt with on the spot, and returns
// the decision to carry out. Only the client's reader calls it.
func (o *order) enter(c *Call, d Decision) Decision {
	if o == nil || d.message != nil || c.Request.Method == mcp.MethodPing {
		return d
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	ahead := o.unsent.Len()
	if ahead == 0 && d.hold == nil {
		return d
	}
	c.place.element, c.place.free = o.unsent.PushBack(&c.place), make(chan struct{})
	if ahead == 0 {
		o.advance()
	}
	// The reader goes on, since a check ahead may need the client's next message.
	// Behind a long line it waits itself, which slows a client that outruns the server.
	if d.hold == nil && ahead < maxAhead {
		return Hold(func(context.Context) Decision { return d })
	}
	return d
}

// advance frees the first call, which may keep the others waiting for orderWait.
func (o *order) advance() {
	if first := o.unsent.Front(); first != nil {
		p := first.Value.(*place)
		p.overdue = time.AfterFunc(orderWait, func() { o.leave(p) })
		close(p.free)
	}
}

// leave gives up a place, if it is still held.
func (o *order) leave(p *place) {
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if p.element == nil {
		return
	}
	o.unsent.Remove(p.element)
	if p.element = nil; p.overdue == nil {
		close(p.free)
		return
	}
	p.overdue.Stop()
	o.advance()
}

// wait returns when no earlier call is unsent, or the place is given up.
func (p *place) wait() {
	if p.free != nil {
		<-p.free
	}
}

// StepAside lets later calls go before this one. A Hold calls it before it waits for a person.
func (c *Call) StepAside() { c.Session.order.leave(&c.place) }
