package issuer

import (
	"context"
	"sync"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/feed"
)

// batch is the entries of concurrent calls to Append, which share one signed head.
type batch struct {
	entries []feed.Entry
	bytes   int
	done    chan struct{}
	err     error
}

// batches holds the batch that is waiting for the store, if any.
type batches struct {
	mu   sync.Mutex
	open *batch
}

// Append adds entries to the node's feed, durably.
func (i *Issuer) Append(ctx context.Context, entries ...feed.Entry) error {
	size := 0
	for _, e := range entries { // checked first, so that a bad one fails only its own caller
		data, err := e.Marshal()
		if err != nil {
			return err
		}
		size += len(data)
	}
	if err := i.await(ctx); err != nil {
		return err
	}
	b, first := i.batches.join(entries, size)
	if first {
		b.err = i.db.Update(func(tx *store.Tx) error {
			i.batches.seal(b)
			return i.Author.Append(tx, time.Now(), b.entries...)
		})
		i.batches.seal(b) // a full disk refuses an update without running it
		close(b.done)
	}
	<-b.done
	return b.err
}

// join adds entries to the open batch or, if they would take it past a segment, to a new one.
func (q *batches) join(entries []feed.Entry, size int) (b *batch, first bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if first = q.open == nil || len(q.open.entries)+len(entries) > feed.MaxEntries || q.open.bytes+size > feed.MaxSegment; first {
		q.open = &batch{done: make(chan struct{})}
	}
	q.open.entries, q.open.bytes = append(q.open.entries, entries...), q.open.bytes+size
	return q.open, first
}

func (q *batches) seal(b *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open == b {
		q.open = nil
	}
}
