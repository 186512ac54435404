package gateway

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/store"
)

// Keeper is the node's half of the gateway. It keeps what all guards share.
type Keeper struct {
	Journal *journal.Journal
	Book    *pins.Book
	// Denied, if set before the keeper serves, runs in the update in which a person denies a request.
	Denied func(*store.Tx, approvals.Request) error
	// Prune, if set likewise, runs each time that the keeper has pruned its own tables.
	Prune func(ctx context.Context, now time.Time) error
	// Flagged, if set likewise, hears of a server's result with hidden commands before the caller can read it.
	Flagged func(ctx context.Context, server string)

	db      *store.DB
	log     *slog.Logger
	stages  []stage
	refused *outbox
	// news turns when guards may have something to learn, and progress when a
	// waiting call may be able to go on.
	news, progress signal
	delays         signal // turns when a call is delayed
	gates          atomic.Int64
	calls          map[string]*atomic.Uint64 // by decision
}

// OpenKeeper reads the gateway's state.
func OpenKeeper(cfg journal.Config, log *slog.Logger) (k *Keeper, err error) {
	k = &Keeper{db: cfg.DB, log: log, calls: map[string]*atomic.Uint64{}}
	for _, decision := range []string{journal.Allowed, journal.Held, journal.Refused, journal.Served, journal.Repeated} {
		k.calls[decision] = new(atomic.Uint64)
	}
	now := time.Now()
	k.news.turn = now.UnixNano() // no guard's cursor from before a restart matches
	k.refused = newOutbox(func(_ context.Context, b Batch) error {
		return k.db.Update(func(tx *store.Tx) error { return k.appendNotes(tx, b.Notes) })
	}, log)
	// A backup does not know what was spent after it, or which approvals were used.
	k.Journal, err = journal.Open(cfg, now, func() error {
		return errors.Join(approvals.Clear(k.db), k.db.Update(func(tx *store.Tx) error { return limits.Restored(tx, now) }))
	})
	if err != nil {
		return nil, err
	}
	k.Book, err = pins.Open(k.db)
	return k, errors.Join(err, approvals.Prepare(k.db))
}

// Run expires requests, and seals and anchors the journal, until ctx ends.
func (k *Keeper) Run(ctx context.Context) error {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { k.refused.run(ctx) })
	wg.Go(func() { k.releaseInTime(ctx) })
	for n, reported := 0, ""; ; n++ {
		if pause(ctx, sweepInterval); ctx.Err() != nil {
			return nil
		}
		now := time.Now()
		err := errors.Join(k.expire(now), k.Journal.Seal(), k.Journal.Anchor(ctx, now))
		if n%tidyEvery == 0 {
			err = errors.Join(err, k.tidy(ctx, now))
		}
		if err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			k.log.Error("gateway upkeep failed", "err", err)
		}
	}
}

// tidy keeps the store bounded, and the next report quick.
func (k *Keeper) tidy(ctx context.Context, now time.Time) error {
	err := errors.Join(approvals.Sweep(k.db, now), limits.Sweep(k.db, now), k.Journal.Prune(now))
	if k.Prune != nil {
		err = errors.Join(err, k.Prune(ctx, now))
	}
	_, reportErr := k.Journal.Report(ctx, now.Add(-journal.ReportSpan))
	return errors.Join(err, reportErr)
}

func (k *Keeper) expire(now time.Time) error {
	return k.db.Update(func(tx *store.Tx) error {
		expired, err := approvals.Expired(tx, now)
		for _, r := range expired {
			if err = errors.Join(err, r.Close(tx)); r.State != approvals.Denied {
				err = errors.Join(err, k.Journal.Append(tx, approvalEntry(r, now, "expired", "")))
			}
		}
		return err
	})
}

// Serve runs a gate's connection. The node counts as busy until it returns.
func (k *Keeper) Serve(connection func(*Line)) {
	k.gates.Add(1)
	defer k.gates.Add(-1)
	connection(k.Link())
}

// Busy reports whether a gate is connected or a call waits for a person.
func (k *Keeper) Busy() bool { return k.gates.Load() > 0 || k.Pending() > 0 }

// Pending returns how many calls wait for a person, or 0 if the store cannot tell.
func (k *Keeper) Pending() (count int) {
	_ = k.db.View(func(tx *store.Tx) (err error) {
		count, err = approvals.Waiting(tx, time.Now())
		return err
	})
	return count
}

// Calls returns, for each decision, the count of calls journalled since the keeper opened.
func (k *Keeper) Calls() map[string]*atomic.Uint64 { return k.calls }

// Refused journals a request that was turned away before it reached a guard.
func (k *Keeper) Refused(server string, caller Caller, reason string) {
	e := journal.Entry{Time: time.Now(), Event: journal.Call, Server: server, Caller: caller.DID, Remote: true,
		Decision: journal.Refused, Check: checkCaller, Reason: reason}
	k.refused.add(Note{Entry: e.Encode(), Decision: e.Decision})
}

func (k *Keeper) appendNotes(tx *store.Tx, notes []Note) error {
	entries := make([][]byte, 0, len(notes))
	for _, note := range notes {
		if note.Entry != nil {
			entries = append(entries, note.Entry)
		}
	}
	tx.OnCommit(func() {
		for _, note := range notes {
			if count := k.calls[note.Decision]; count != nil {
				count.Add(1)
			}
		}
	})
	return k.Journal.AppendEncoded(tx, entries)
}

// Review lets the owner edit the server that name stands for.
func (k *Keeper) Review(name string, edit func(*pins.Server) ([]pins.Note, error)) (notes []pins.Note, err error) {
	server, err := k.Book.Find(name)
	if err != nil {
		return nil, err
	}
	err = k.db.Update(func(tx *store.Tx) error {
		notes, err = k.review(tx, server.Name, edit)
		return err
	})
	return notes, err
}

// review edits a server, journals what that did and tells the guards.
func (k *Keeper) review(tx *store.Tx, name string, edit func(*pins.Server) ([]pins.Note, error)) (notes []pins.Note, err error) {
	changed, err := k.Book.Edit(tx, name, func(s *pins.Server) (err error) {
		notes, err = edit(s)
		return err
	})
	if err != nil || !changed {
		return nil, err
	}
	tx.OnCommit(k.news.next)
	var entries []journal.Entry
	for _, note := range notes[:min(len(notes), maxNotes)] {
		entries = append(entries, journal.Entry{Time: time.Now(), Event: journal.Review, Server: name, Tool: note.Tool, Reason: note.What})
	}
	return notes, k.Journal.Append(tx, entries...)
}

// signal wakes all who wait, each time that it turns.
type signal struct {
	mu     sync.Mutex
	turn   int64
	turned chan struct{}
}

// watch returns the present turn and a channel that closes at the next.
func (s *signal) watch() (int64, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turned == nil {
		s.turned = make(chan struct{})
	}
	return s.turn, s.turned
}

func (s *signal) next() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn++; s.turned != nil {
		close(s.turned)
		s.turned = nil
	}
}
