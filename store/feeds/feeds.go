// Package feeds keeps this node's feed and its copies of others', with the
// index that answers for an agent's status. Everything that arrives goes through
// Check and Keep, whether by gossip or by sync.
package feeds

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

const cachedIdentities = 512

// Feeds is every feed that a node holds. It is safe for concurrent use.
type Feeds struct {
	db         *store.DB
	self       did.SCID
	pool       int64
	identities *lru.Cache[string, *did.Identity] // by version ID, which commits to the whole log
	sweeping   sync.Mutex                        // held to sweep, or to fill a space that is still garbage
	littered   chan struct{}

	mu      sync.RWMutex
	held    map[did.SCID]record // as last committed
	used    int64               // of the pool
	named   map[did.SCID]bool
	pending map[*Checked]struct{} // revocations that are seen and not yet durable
	changed chan struct{}
	own     chan struct{}
}

// Open loads the feeds in db for the node self. Strangers share pool bytes.
func Open(db *store.DB, self did.SCID, pool int64) (*Feeds, error) {
	identities, err := lru.New[string, *did.Identity](cachedIdentities)
	if err != nil {
		return nil, err
	}
	f := &Feeds{
		db: db, self: self, pool: pool, identities: identities, littered: make(chan struct{}, 1),
		held: map[did.SCID]record{}, named: map[did.SCID]bool{self: true}, pending: map[*Checked]struct{}{},
		changed: make(chan struct{}), own: make(chan struct{}),
	}
	return f, db.View(func(tx *store.Tx) (err error) {
		if f.used, _, err = counters.Get(tx, "pool"); err != nil {
			return err
		}
		return records.Scan(tx, "", "", func(_ string, rec record) bool {
			f.held[rec.Issuer] = rec
			return true
		})
	})
}

// Self returns the node's own SCID.
func (f *Feeds) Self() did.SCID { return f.self }

// Changed returns a channel that closes at the next change to any feed.
func (f *Feeds) Changed() <-chan struct{} {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.changed
}

// OwnChanged is Changed for the node's own feed.
func (f *Feeds) OwnChanged() <-chan struct{} {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.own
}

// Issuers returns the nodes whose feeds are held, this one included, in order.
func (f *Feeds) Issuers() []did.SCID {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return slices.Sorted(maps.Keys(f.held))
}

// Identity returns the DID log of an issuer, or nil if its feed is not held.
func (f *Feeds) Identity(issuer did.SCID) (id *did.Identity, err error) {
	err = f.view(issuer, func(tx *store.Tx, rec record) error {
		id, err = f.identity(tx, rec)
		return err
	})
	return id, err
}

// Head returns the head under which an issuer's entries are held, and whether all of them are.
func (f *Feeds) Head(issuer did.SCID) (head feed.Head, whole bool) {
	rec, ok := f.record(issuer)
	return rec.Head, ok && rec.HeadVersion == rec.Version && rec.Size == rec.Head.Size
}

func (f *Feeds) record(issuer did.SCID) (record, bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	rec, ok := f.held[issuer]
	return rec, ok
}

// view calls fn, if the issuer's feed is held, with a record that matches the snapshot.
func (f *Feeds) view(issuer did.SCID, fn func(*store.Tx, record) error) error {
	return f.db.View(func(tx *store.Tx) error {
		rec, ok, err := records.Get(tx, string(issuer))
		if err != nil || !ok {
			return err
		}
		return fn(tx, rec)
	})
}

func (f *Feeds) identity(tx *store.Tx, rec record) (*did.Identity, error) {
	if id, ok := f.identities.Get(rec.VersionID); ok {
		return id, nil
	}
	log, _, err := didLogs.Get(tx, string(rec.Issuer))
	if err != nil {
		return nil, err
	}
	id, err := did.VerifyIdentity([]byte(log), time.Time{})
	if err != nil {
		return nil, fmt.Errorf("the stored DID log of %s is damaged: %w", rec.Issuer, err)
	}
	f.identities.Add(id.Latest().ID, id)
	return id, nil
}

func (f *Feeds) setIdentity(tx *store.Tx, rec *record, id *did.Identity) error {
	rec.Version, rec.VersionID, rec.Forked = len(id.Versions), id.Latest().ID, false
	f.identities.Add(rec.VersionID, id)
	if err := forks.Delete(tx, string(rec.Issuer)); err != nil {
		return err
	}
	return didLogs.Put(tx, string(rec.Issuer), string(id.Bytes()))
}

// save writes rec and shows it to readers once it is durable.
func (f *Feeds) save(tx *store.Tx, rec record) error {
	tx.OnCommit(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if before, ok := f.held[rec.Issuer]; ok && before.Copy != rec.Copy {
			f.litter()
		}
		f.held[rec.Issuer] = rec
		signal(&f.changed)
		if rec.Issuer == f.self {
			signal(&f.own)
		}
	})
	return records.Put(tx, string(rec.Issuer), rec)
}

// signal wakes all who wait on the channel. The caller holds mu.
func signal(ch *chan struct{}) {
	close(*ch)
	*ch = make(chan struct{})
}
