package store

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dgraph-io/badger/v4"
)

// MaxUpdate is the most that one Update may write, counting keys, values
// below 256 KiB, and 100 bytes for each pair. Larger values do not count.
const MaxUpdate = 1 << 20

// maxGroup is the cost at which a commit takes no further update. With MaxUpdate
// it fits a Badger transaction, which is 15% of a memtable.
const maxGroup = 192 << 10

// writer queues updates. The caller at the front commits for all behind it,
// so concurrent updates share one fsync and the store needs no goroutine.
type writer struct {
	mu     sync.Mutex
	queue  []*update
	broken error // set for good once a commit's outcome is unknown
}

type update struct {
	fn   func(*Tx) error
	err  error
	done bool
	wake chan struct{} // closed when it is done or at the front
}

// Update runs fn once, alone, and returns when its writes are durable. If fn
// fails, none of them happen. It sees all earlier updates. It runs on another
// caller's goroutine and delays every writer, so it must not block, panic or
// call Update.
func (db *DB) Update(fn func(*Tx) error) error { return db.UpdateAll(fn)[0] }

// UpdateAll is Update for each fn in order, in as few commits as hold them.
func (db *DB) UpdateAll(fns ...func(*Tx) error) []error {
	mine, errs := db.writer.join(fns), make([]error, len(fns))
	for i, u := range mine {
		if <-u.wake; !u.done {
			db.lead()
		}
		errs[i] = u.err
	}
	return errs
}

func (w *writer) join(fns []func(*Tx) error) []*update {
	updates := make([]*update, len(fns))
	for i, fn := range fns {
		updates[i] = &update{fn: fn, wake: make(chan struct{})}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 && len(updates) > 0 {
		close(updates[0].wake)
	}
	w.queue = append(w.queue, updates...)
	return updates
}

// lead commits the update at the front and those behind it that fit, and wakes the next.
func (db *DB) lead() {
	w := &db.writer
	w.mu.Lock()
	waiting := w.queue
	w.mu.Unlock()
	n := db.commit(waiting)

	w.mu.Lock()
	defer w.mu.Unlock()
	for _, other := range waiting[1:n] {
		other.done = true
		close(other.wake)
	}
	clear(w.queue[:n])
	if w.queue = w.queue[n:]; len(w.queue) > 0 {
		close(w.queue[0].wake)
	}
}

// commit runs updates from the front of batch as one transaction and returns
// how many it settled, at least one.
func (db *DB) commit(batch []*update) int {
	err := db.writer.broken
	if err == nil {
		err = db.disk.check()
	}
	if err != nil {
		batch[0].err = err
		return 1
	}
	txn := db.kv.NewTransaction(true)
	defer txn.Discard()
	var (
		n, cost      int
		hooks, undos []func()
	)
	for ; n < len(batch) && cost < maxGroup && err == nil; n++ {
		tx, u := &Tx{txn: txn, staged: map[string][]byte{}}, batch[n]
		if u.err = u.fn(tx); u.err == nil && tx.cost > MaxUpdate {
			u.err = fmt.Errorf("an update of %d bytes is over the store's limit of %d", tx.cost, MaxUpdate)
		}
		if u.err != nil {
			undo(tx.undos)
			continue
		}
		cost, hooks, undos = cost+tx.cost, append(hooks, tx.hooks...), append(undos, tx.undos...)
		db.disk.written += tx.bytes
		err = tx.flush()
	}
	if err == nil {
		if err = txn.Commit(); err != nil && !errors.Is(err, badger.ErrDBClosed) {
			db.writer.broken = fmt.Errorf("the store takes no writes until a restart, after a failed commit: %w", err)
		}
	}
	if err != nil {
		undo(undos)
		for _, u := range batch[:n] {
			u.err = errors.Join(u.err, err)
		}
		return n
	}
	for _, hook := range hooks {
		hook()
	}
	return n
}

func undo(undos []func()) {
	for _, fn := range slices.Backward(undos) {
		fn()
	}
}
