package gateway

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/store"
)

// outbox carries notes to the journal behind the calls that they are about, in
// order and in batches. A batch that fails is sent again unchanged.
type outbox struct {
	send func(context.Context, Batch) error
	log  *slog.Logger

	added  chan struct{}
	hurry  chan struct{}
	moved  signal // a batch went through or failed
	retry  Batch  // only run uses it
	number uint64

	mu      sync.Mutex
	notes   []Note
	sent    int // notes that have gone through, in all
	lost    int
	failing bool
}

func newOutbox(send func(context.Context, Batch) error, log *slog.Logger) *outbox {
	return &outbox{send: send, log: log, added: make(chan struct{}, 1), hurry: make(chan struct{}, 1)}
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// add queues a note. It waits only if a working node is far behind.
func (o *outbox) add(note Note) {
	o.mu.Lock()
	for len(o.notes) >= maxBacklog && !o.failing {
		o.waitLocked(context.Background())
	}
	if len(o.notes) < maxBacklog || note.End != nil {
		o.notes = append(o.notes, note)
	} else {
		o.lost++
	}
	first := len(o.notes) == 1
	o.mu.Unlock()
	if first {
		nudge(o.added)
	}
	if note.Alarm || note.End != nil && (note.End.Key != "" || note.End.Outcome == journal.NotSent) {
		nudge(o.hurry)
	}
}

// flush waits until all that is queued is durable, or the node is found to be out of reach.
func (o *outbox) flush(ctx context.Context) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for goal := o.sent + len(o.notes); o.sent < goal && !o.failing && ctx.Err() == nil; {
		o.waitLocked(ctx)
	}
}

func (o *outbox) waitLocked(ctx context.Context) {
	_, moved := o.moved.watch()
	o.mu.Unlock()
	defer o.mu.Lock()
	nudge(o.hurry)
	select {
	case <-moved:
	case <-ctx.Done():
	}
}

// run sends batches until ctx ends, and then once more for what is left.
func (o *outbox) run(ctx context.Context) {
	for pause := linger; ctx.Err() == nil; {
		select {
		case <-o.added:
		case <-ctx.Done():
		}
		select {
		case <-time.After(pause):
		case <-o.hurry:
		case <-ctx.Done():
		}
		pause = linger
		if err := o.drain(ctx); err != nil {
			pause = tick
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), nodeTimeout/2)
	defer cancel()
	var err error
	for err == nil && o.waiting() > 0 {
		err = o.drain(last)
	}
	if err != nil {
		o.log.Error("entries are missing from the journal", "entries", o.waiting(), "err", err)
	}
	o.mu.Lock()
	o.failing = true // nobody is left to wait for
	o.mu.Unlock()
	o.moved.next()
}

func (o *outbox) waiting() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.notes)
}

// drain sends one batch, and sees to it that run comes back for the rest.
func (o *outbox) drain(ctx context.Context) error {
	full := true
	if o.retry.Notes == nil {
		o.number++
		o.retry.N = o.number
		if o.retry.Notes, full = o.cut(); len(o.retry.Notes) == 0 {
			o.retry = Batch{}
			return nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
	defer cancel()
	err := o.send(ctx, o.retry)

	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.moved.next()
	if o.failing = err != nil; err == nil {
		n := len(o.retry.Notes)
		o.notes, o.sent, o.retry = slices.Delete(o.notes, 0, n), o.sent+n, Batch{}
	}
	if err == nil && o.lost > 0 {
		gap := journal.Entry{Time: time.Now(), Event: journal.Gap, Reason: fmt.Sprintf("%d entries were lost while the node was out of reach", o.lost)}
		o.notes, o.lost = append(o.notes, Note{Entry: gap.Encode()}), 0
	}
	if len(o.notes) > 0 {
		nudge(o.added)
	}
	if err == nil && full {
		nudge(o.hurry)
	}
	return err
}

// cut returns the first notes, as many as fit in one update of the store, and
// whether more are left.
func (o *outbox) cut() (notes []Note, full bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := 0
	for cost := 0; n < len(o.notes); n++ {
		if cost += o.notes[n].cost(); n > 0 && cost > store.MaxUpdate*3/4 {
			break
		}
	}
	return o.notes[:n:n], n < len(o.notes)
}

// cost is a generous guess at what storing the note takes of an update.
func (n Note) cost() int {
	const perEntry, perEnd = 256, 16 << 10
	cost := len(n.Entry) + perEntry
	if n.End != nil {
		cost += perEnd + 2*len(n.End.Result) // for a repeat, and for a stage
	}
	if n.End != nil && n.End.Request != nil {
		cost += len(n.End.Request.Arguments)
	}
	return cost
}
