package httpsig

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/surety-network/surety/store"
)

// ID stands for one signed request, nonce included.
type ID [16]byte

// ErrReplay means that a signature was, or may have been, accepted before.
var ErrReplay = errors.New("the request is a replay")

// A mark rules out, after a restart, one signature or, without an ID, all that
// its caller made up to a second.
type mark struct {
	Caller  string `json:"caller"`
	ID      ID     `json:"id,omitzero"`
	Created int64  `json:"created"`
}

func (m mark) key() string { return m.Caller + "/" + hex.EncodeToString(m.ID[:]) }

const marks = store.Table[mark]("replay")

// Replays accepts each signature once, also across a crash.
//
// Signatures are remembered in memory. The disk holds only the newest creation
// time of each caller, so a busy caller costs one write a second, and a restart
// refuses all that are not newer. A signature dated ahead of our clock is stored
// singly instead, or it would lock its caller out until the clock caught up.
type Replays struct {
	db      *store.DB // nil if nothing is stored
	mu      sync.Mutex
	floor   int64 // that of a caller with no history
	callers map[string]*history
	swept   time.Time
}

type history struct {
	floor   int64 // creation times up to this one are refused
	durable int64 // the stored mark
	seen    map[ID]int64
}

// NewReplays returns Replays that store nothing and need no Run. They refuse all
// that was signed before they began, so it waits for the next second.
func NewReplays() *Replays {
	r := &Replays{floor: time.Now().Unix(), callers: map[string]*history{}}
	time.Sleep(time.Until(time.Unix(r.floor+1, 0)))
	return r
}

// OpenReplays loads the marks. If one is of the current second it waits for
// the next, so that no request signed after it returns is taken for a replay.
func OpenReplays(db *store.DB) (*Replays, error) {
	r := &Replays{db: db, callers: map[string]*history{}}
	var newest int64
	err := db.View(func(tx *store.Tx) error {
		return marks.Scan(tx, "", "", func(_ string, m mark) bool {
			if h := r.history(m.Caller); m.ID == (ID{}) {
				h.floor, h.durable, newest = m.Created, m.Created, max(newest, m.Created)
			} else {
				h.seen[m.ID] = m.Created
			}
			return true
		})
	})
	time.Sleep(min(time.Until(time.Unix(newest+1, 0)), time.Second))
	return r, err
}

// Accept returns nil the first time that it is given a verified signature, once
// a crash could no longer make it forget. Callers must be of a bounded set.
func (r *Replays) Accept(caller string, id ID, created, now time.Time) error {
	m := mark{Caller: caller, Created: created.Unix()}
	covered, err := r.remember(caller, id, m.Created)
	if r.forget(now); err != nil || covered || r.db == nil {
		return err
	}
	if created.After(now) {
		m.ID = id
	}
	return r.db.Update(func(tx *store.Tx) error {
		if m.ID == (ID{}) {
			tx.OnCommit(func() { r.noteDurable(m) })
		}
		if stored, found, err := marks.Get(tx, m.key()); err != nil || found && stored.Created >= m.Created {
			return err
		}
		return marks.Put(tx, m.key(), m)
	})
}

// Spoil makes Accept refuse a verified signature, in this process, without a write.
func (r *Replays) Spoil(caller string, id ID, created time.Time) {
	_, _ = r.remember(caller, id, created.Unix()) // an error says that it is spoilt already
}

// remember reports whether the caller's stored mark already covers the signature.
func (r *Replays) remember(caller string, id ID, created int64) (covered bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.history(caller)
	if _, seen := h.seen[id]; seen {
		return false, fmt.Errorf("%w: its signature was used before, so sign each request anew, with a fresh nonce", ErrReplay)
	}
	if created <= h.floor {
		return false, fmt.Errorf("%w, or as old as requests that were already served: sign it again", ErrReplay)
	}
	if h.seen[id] = created; len(h.seen) > maxRemembered {
		times := slices.Sorted(maps.Values(h.seen))
		h.forget(times[len(times)/2])
	}
	return created <= h.durable, nil
}

func (r *Replays) noteDurable(m mark) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.history(m.Caller)
	h.durable = max(h.durable, m.Created)
}

func (r *Replays) history(caller string) *history {
	if r.callers[caller] == nil {
		r.callers[caller] = &history{floor: r.floor, seen: map[ID]int64{}}
	}
	return r.callers[caller]
}

func (h *history) forget(upTo int64) {
	h.floor = max(h.floor, upTo)
	maps.DeleteFunc(h.seen, func(_ ID, created int64) bool { return created <= h.floor })
}

// Run forgets signatures that their age alone rules out, until ctx ends.
func (r *Replays) Run(ctx context.Context) error {
	tick := time.NewTicker(time.Minute)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case now := <-tick.C:
			r.forget(now)
			if err := r.sweep(tooOld(now)); err != nil && !errors.Is(err, store.ErrDiskFull) {
				return err
			}
		}
	}
}

// tooOld returns the newest creation time that its age alone rules out. The
// extra minute is for requests that were verified and are still being read.
func tooOld(now time.Time) int64 { return now.Add(-Window - time.Minute).Unix() }

// forget frees, once a minute, the memory of signatures that are too old.
func (r *Replays) forget(now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.swept) < time.Minute {
		return
	}
	// A body that trickles in for longer must not find its signature forgotten.
	r.swept, r.floor = now, max(r.floor, tooOld(now))
	maps.DeleteFunc(r.callers, func(_ string, h *history) bool {
		h.forget(tooOld(now))
		return len(h.seen) == 0 && h.floor == tooOld(now)
	})
}

func (r *Replays) sweep(upTo int64) error {
	var old []string
	err := r.db.View(func(tx *store.Tx) error {
		return marks.Scan(tx, "", "", func(key string, m mark) bool {
			if m.Created <= upTo {
				old = append(old, key)
			}
			return true
		})
	})
	for keys := range slices.Chunk(old, 1000) {
		err = errors.Join(err, r.db.Update(func(tx *store.Tx) (err error) {
			for _, key := range keys {
				// A caller's mark may have moved on since the scan.
				if m, _, getErr := marks.Get(tx, key); getErr == nil && m.Created <= upTo {
					err = errors.Join(err, marks.Delete(tx, key))
				}
			}
			return err
		}))
	}
	return err
}
