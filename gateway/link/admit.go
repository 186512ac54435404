package link

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/surety-network/surety/gateway"
)

// admissions lets the calls that arrive while the node decides on others go to
// it together: one message and one commit for all.
type admissions struct {
	turn chan struct{} // held by the caller who is sending for the rest

	mu    sync.Mutex
	queue []*admission
}

type admission struct {
	call   gateway.Call
	ruling gateway.Ruling
	done   chan struct{}
}

// Admit implements gateway.Node.
func (c *Client) Admit(ctx context.Context, call gateway.Call) (gateway.Answer, error) {
	q, a := &c.admissions, &admission{call: call, done: make(chan struct{})}
	q.mu.Lock()
	q.queue = append(q.queue, a)
	q.mu.Unlock()
	for {
		select {
		case <-a.done:
			if a.ruling.Failure != "" {
				return gateway.Answer{}, errors.New(a.ruling.Failure)
			}
			return a.ruling.Answer, nil
		case q.turn <- struct{}{}:
			c.admitAll(ctx, q.take(a))
			<-q.turn
		case <-ctx.Done():
			if q.leave(a) {
				return gateway.Answer{}, ctx.Err()
			}
			ctx = context.WithoutCancel(ctx) // it is on its way, and may reserve
		}
	}
}

// take returns the front of the queue, unless own has had its answer meanwhile.
func (q *admissions) take(own *admission) (front []*admission) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.Contains(q.queue, own) {
		n := min(len(q.queue), maxTogether)
		front, q.queue = q.queue[:n], slices.Clone(q.queue[n:])
	}
	return front
}

// leave reports whether a was still in the queue.
func (q *admissions) leave(a *admission) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.queue, a)
	if i >= 0 {
		q.queue = slices.Delete(q.queue, i, i+1)
	}
	return i >= 0
}

func (c *Client) admitAll(ctx context.Context, all []*admission) {
	if len(all) == 0 {
		return
	}
	calls := make([]gateway.Call, len(all))
	for i, a := range all {
		calls[i] = a.call
	}
	rulings, err := call[[]gateway.Ruling](ctx, c, "Admit", calls)
	if err == nil && len(rulings) != len(all) {
		err = errors.New("the node did not answer every call")
	}
	for i, a := range all {
		if err != nil {
			a.ruling.Failure = err.Error()
		} else {
			a.ruling = rulings[i]
		}
		close(a.done)
	}
}
