package feeds

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
)

// Identities are free, so issuers that the operator has not named share one
// fixed pool. Seniority decides: a feed that needs room evicts those first seen
// after it, so no flood of newcomers displaces a node that was here before.
const (
	// DefaultPool is the strangers' pool, in bytes.
	DefaultPool = 256 << 20
	// FeedCost is charged for each stranger, for its record, head and memory.
	FeedCost = 24 << 10
)

// ErrFull means that the strangers' pool has no room for an update.
var ErrFull = errors.New("the strangers' pool has no room for this feed")

// strangers lists the feeds in the pool, newest first.
const strangers = store.Table[did.SCID]("feed-stranger")

func (r record) seniority() string { return fmt.Sprintf("%016x", math.MaxInt64-r.Rank) }

// Usage is the state of the strangers' pool.
type Usage struct {
	Feeds int   `json:"feeds" doc:"Feeds held, named ones and this node's included."`
	Used  int64 `json:"pool_used" doc:"Bytes charged to strangers."`
	Pool  int64 `json:"pool_size"`
}

// Usage returns the state of the pool.
func (f *Feeds) Usage() Usage {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return Usage{Feeds: len(f.held), Used: f.used, Pool: f.pool}
}

// Named reports whether an issuer has room reserved.
func (f *Feeds) Named(issuer did.SCID) bool {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.named[issuer]
}

// Reserved returns the other nodes that have room reserved, in order.
func (f *Feeds) Reserved() []did.SCID {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.named)), func(issuer did.SCID) bool { return issuer == f.self })
}

// HasRoom reports whether a feed that is not yet held would be taken.
func (f *Feeds) HasRoom(issuer did.SCID) bool { return f.Named(issuer) || f.open(f.Usage().Used) }

// open keeps the last quarter of the pool for the growth of those already in it.
func (f *Feeds) open(used int64) bool { return used+FeedCost <= f.pool/4*3 }

// Reserve makes these the issuers that stand outside the pool.
func (f *Feeds) Reserve(issuers []did.SCID) error {
	named := map[did.SCID]bool{f.self: true}
	for _, issuer := range issuers {
		named[issuer] = true
	}
	f.mu.Lock()
	f.named = named
	f.mu.Unlock()
	for _, issuer := range f.Issuers() {
		if rec, _ := f.record(issuer); rec.Named == named[issuer] {
			continue
		}
		err := f.db.Update(func(tx *store.Tx) error {
			rec, held, err := records.Get(tx, string(issuer))
			if !held || rec.Named == f.Named(issuer) {
				return err
			}
			rec.Named = !rec.Named
			return errors.Join(f.enrol(tx, rec, !rec.Named), f.save(tx, rec))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Feeds) admit(tx *store.Tx, issuer did.SCID) (record, error) {
	rec, err := newRecord(tx, issuer)
	if rec.Named, rec.Bytes = f.Named(issuer), FeedCost; rec.Named || err != nil {
		return rec, err
	}
	if used, err := f.spend(tx, 0); err != nil || !f.open(used) {
		return rec, errors.Join(err, ErrFull)
	}
	return rec, f.enrol(tx, rec, true)
}

// enrol moves a feed into the pool or out of it.
func (f *Feeds) enrol(tx *store.Tx, rec record, in bool) error {
	if in {
		_, err := f.spend(tx, rec.Bytes)
		return errors.Join(err, strangers.Put(tx, rec.seniority(), rec.Issuer))
	}
	_, err := f.spend(tx, -rec.Bytes)
	return errors.Join(err, strangers.Delete(tx, rec.seniority()))
}

// spend adds to the pool's use and returns the sum.
func (f *Feeds) spend(tx *store.Tx, bytes int64) (int64, error) {
	used, _, err := counters.Get(tx, "pool")
	if err != nil || bytes == 0 {
		return used, err
	}
	used += bytes
	tx.OnCommit(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.used = used
	})
	return used, counters.Put(tx, "pool", used)
}

// charge books bytes to a feed, evicting its juniors if the pool is full. One
// stranger may fill a quarter of it.
func (f *Feeds) charge(tx *store.Tx, rec *record, bytes int64) error {
	if rec.Bytes += bytes; rec.Named || bytes == 0 {
		return nil
	}
	if rec.Bytes > f.pool/4 {
		return ErrFull
	}
	used, err := f.spend(tx, bytes)
	for evicted := 0; err == nil && used > f.pool && evicted < maxEvictions; evicted++ {
		var newest did.SCID
		if err := strangers.Scan(tx, "", "", func(_ string, issuer did.SCID) bool { newest = issuer; return false }); err != nil {
			return err
		}
		if newest == rec.Issuer {
			return ErrFull
		}
		if err = f.evict(tx, newest); err == nil {
			used, err = f.spend(tx, 0)
		}
	}
	return err
}

// maxEvictions frees more than one update can write. Only a pool that the
// operator has shrunk needs more, and gets there over several updates.
const maxEvictions = 2 * store.MaxUpdate / FeedCost

func (f *Feeds) evict(tx *store.Tx, issuer did.SCID) error {
	key := string(issuer)
	rec, held, err := records.Get(tx, key)
	if !held || rec.Named {
		return err
	}
	tx.OnCommit(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.held, issuer)
		signal(&f.changed)
		f.litter()
	})
	return errors.Join(f.enrol(tx, rec, false), discard(tx, rec.Rank, rec.Copy, rec.Ledger),
		records.Delete(tx, key), didLogs.Delete(tx, key), cards.Delete(tx, key), forks.Delete(tx, key))
}
