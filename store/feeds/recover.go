package feeds

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/merkle"
	"github.com/surety-network/surety/trust/supervision"
)

// Successor returns the node's identity with one more version, which holds next.
// The Author must have that version's signing key.
type Successor func(current *did.Identity, next did.Feed) (*did.Identity, error)

// Rotate retires the node's key, with the cut at the end of its feed.
func (a Author) Rotate(now time.Time, successor Successor) error {
	return a.feeds.db.Update(func(tx *store.Tx) error {
		rec, id, err := a.load(tx)
		if err != nil {
			return err
		}
		id, err = successor(id, did.Feed{Epoch: id.Current().Feed.Epoch, Cut: &did.Cut{Size: rec.Size, Root: rec.Root}})
		if err != nil {
			return err
		}
		return a.install(tx, rec, id, now)
	})
}

func (a Author) install(tx *store.Tx, rec record, id *did.Identity, now time.Time) error {
	if err := appendOwn(tx, &rec, now, []feed.Entry{{Kind: feed.KindKey, Log: string(id.Bytes())}}); err != nil {
		return err
	}
	return errors.Join(a.feeds.setIdentity(tx, &rec, id), a.sign(tx, rec, id, now))
}

// Recovery says how much of a feed's past a new epoch keeps.
type Recovery struct {
	// Cut is how many entries to keep, or nil for all that this node holds.
	// Revocations, suspensions and owners' orders past it are restated.
	Cut *uint64
	// Stolen drops the revocations that only other branches hold.
	Stolen bool
}

// Recover retires the node's key and starts a new epoch of its feed. The epoch
// is built aside and installed in one update, so a crash leaves the old one.
func (a Author) Recover(now time.Time, r Recovery, successor Successor) error {
	a.feeds.sweeping.Lock()
	defer a.feeds.sweeping.Unlock()
	b := &rebuild{db: a.feeds.db, now: now}
	var id *did.Identity
	err := b.db.Update(func(tx *store.Tx) (err error) {
		if b.old, id, err = a.load(tx); id == nil {
			return err
		}
		next, err := b.plan(tx, id, r)
		if err != nil {
			return err
		}
		if id, err = successor(id, next); err != nil {
			return err
		}
		return a.SetHold(tx, HoldRecovering)
	})
	if err != nil {
		return err
	}
	if err := b.copyLog(); err != nil {
		return err
	}
	if !r.Stolen {
		if err := b.restateLedger(); err != nil {
			return err
		}
	}
	return b.db.Update(func(tx *store.Tx) error {
		held, _, err := records.Get(tx, string(b.old.Issuer))
		b.next.Orders, b.next.Hold = held.Orders, ""
		// The new spaces leave the garbage and the old ones enter it.
		err = errors.Join(err, garbage.Delete(tx, b.next.Copy.key("")), garbage.Delete(tx, b.next.Ledger.key("")),
			discard(tx, b.old.Copy, b.old.Ledger))
		return errors.Join(err, a.install(tx, b.next, id, now))
	})
}

// rebuild fills the spaces of the next epoch.
type rebuild struct {
	db        *store.DB
	now       time.Time
	old, next record
	cut       uint64
}

func (b *rebuild) plan(tx *store.Tx, id *did.Identity, r Recovery) (did.Feed, error) {
	if b.cut = b.old.Size; r.Cut != nil {
		b.cut = *r.Cut
	}
	if b.cut > b.old.Size {
		return did.Feed{}, fmt.Errorf("the cut %d lies past the feed's %d entries", b.cut, b.old.Size)
	}
	kept, err := b.old.Copy.log().Range(tx, 0, b.cut)
	if err != nil {
		return did.Feed{}, err
	}
	// The new epoch gets a rank of its own while it is built, so that replaying
	// old entries cannot touch the loose orders of the live one.
	if b.next, err = newRecord(tx, b.old.Issuer); err != nil {
		return did.Feed{}, err
	}
	next := did.Feed{Epoch: id.Current().Feed.Epoch + 1, Cut: &did.Cut{Size: b.cut, Root: merkle.Root(kept)}, Stolen: r.Stolen}
	return next, discard(tx, b.next.Copy, b.next.Ledger)
}

// copyLog copies the entries before the cut, and restates those past it that take trust away.
func (b *rebuild) copyLog() error {
	for from := uint64(0); from < b.old.Size; {
		err := b.db.Update(func(tx *store.Tx) error {
			to := b.old.Size
			if from < b.cut {
				to = b.cut
			}
			raw, err := readEntries(tx, b.old, from, to)
			if err != nil {
				return err
			}
			entries := parseEntries(from, raw)
			if from >= b.cut {
				entries = slices.DeleteFunc(entries, func(e entry) bool { return !e.outlastsCut() })
			}
			for i := range entries {
				entries[i].index = b.next.Size + uint64(i)
			}
			from += uint64(len(raw))
			return appendEntries(tx, &b.next, entries)
		})
		if err != nil {
			return err
		}
	}
	b.next.Rank, b.next.Named, b.next.Bytes = b.old.Rank, true, b.old.Bytes
	return nil
}

func (e *entry) outlastsCut() bool {
	stops := []supervision.State{supervision.Quarantined, supervision.Ended, supervision.Retired}
	return e.Kind == feed.KindRevoke || e.Kind == feed.KindSuspend || e.Kind == feed.KindOrder ||
		e.Kind == feed.KindSupervise && slices.Contains(stops, e.State)
}

// restateLedger adds the revocations that only another branch holds.
func (b *rebuild) restateLedger() error {
	prefix := b.old.Ledger.key("")
	for after, more := "", true; more; {
		err := b.db.Update(func(tx *store.Tx) (failed error) {
			var missing []feed.Entry
			seen := 0
			err := revocations.Scan(tx, prefix, after, func(key string, notice trust.Notice) bool {
				subject := key[len(prefix):]
				var found bool
				if _, found, failed = revocations.Get(tx, b.next.Ledger.key(subject)); !found {
					missing = append(missing, feed.Entry{Kind: feed.KindRevoke, Time: notice.Time.Unix(), Subject: subject, Reason: notice.Reason})
				}
				after, seen = key, seen+1
				return failed == nil && seen < feed.MaxEntries
			})
			more = seen == feed.MaxEntries
			return errors.Join(err, failed, appendOwn(tx, &b.next, b.now, missing))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
