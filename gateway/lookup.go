package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/surety-network/surety/gateway/relay"
	"github.com/surety-network/surety/gateway/upstream"
)

// lookUp answers the stages' lookups, in place.
func (s *session) lookUp(ctx context.Context, lookups []Lookup) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var wg sync.WaitGroup
	for i := range lookups {
		wg.Go(func() {
			if err := s.read(ctx, &lookups[i]); err != nil {
				lookups[i].Failure = fmt.Sprintf("could not look up %s: %v", lookups[i].Tool, err)
			}
		})
	}
	wg.Wait()
}

// read makes a lookup, if its tool is a read that the owner's own agent could call.
func (s *session) read(ctx context.Context, l *Lookup) error {
	tools, err := s.refresh(ctx, l.Tool)
	if err != nil {
		return errors.New("the server did not list its tools")
	}
	call := Call{ID: s.newCallID(), Tool: tools.tools[l.Tool].Tool, Arguments: l.Arguments, Reaches: s.Places.named(l.Arguments)}
	t := &ticket{inquiry: newInquiry(s.current(), call, s.server.Load(), time.Now()), lookup: true}
	if t.check(); t.objection() != nil {
		return errors.New(t.objection().reason)
	} else if t.class.IsAction() {
		return fmt.Errorf("its class is %s, and only reads are looked up (`surety tools class %s %s read` corrects that)", t.class, s.Server, l.Tool)
	}
	o := s.send(ctx, call)
	s.finish(t, o)
	if o.Fate != relay.Responded || o.Response.Result == nil || o.Response.IsError {
		return errors.New("the server gave no result")
	}
	l.Result = o.Response.Result.Clone()
	return nil
}

// send makes a call of the guard's own.
func (s *session) send(ctx context.Context, call Call) relay.Outcome {
	response, err := s.upstream.call(ctx, call.Tool.Name, unlabelled(call.Arguments))
	switch {
	case errors.Is(err, upstream.ErrNotSent):
		return relay.Outcome{Fate: relay.NotSent, Err: err}
	case err != nil || needsInput(response): // nobody is there to give it
		return relay.Outcome{Fate: relay.Unknown, Err: err}
	}
	return relay.Outcome{Fate: relay.Responded, Response: response}
}
