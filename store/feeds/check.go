package feeds

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

var (
	// ErrInvalid marks an update that no honest node would pass on.
	ErrInvalid = errors.New("invalid update")
	// ErrUnknown means that the update cannot be judged without the issuer's
	// DID log, or a newer one. Its sender should have that.
	ErrUnknown = errors.New("the issuer's current key is not known here")
	// ErrOutdated means that the update is of a key that has been retired, or of
	// another branch of the DID log than the one seen here first.
	ErrOutdated = errors.New("the update is of a key that this node does not accept")
)

// Checked is an update whose signatures and proofs hold.
type Checked struct {
	Issuer did.SCID
	// Version is that of the DID log under which Head, if any, was verified.
	Version int
	Head    *feed.Head
	// Superseded is set if a later head is already held, or the update repeats what is.
	Superseded bool
	// Urgent is set if it brings a fork or an order that is new here.
	Urgent bool
	// Renewal is set if it brings no more than a new date for what is held.
	Renewal bool
	// InForce is set if it brings revocations alone, which do not wait for the disk.
	InForce bool

	identity *did.Identity
	proven   feed.Proven
	entries  []entry
	revoked  map[string]trust.Notice
	card     string
	fork     *feed.Fork
	orders   []feed.SignedOrder
}

// Start returns the index of the update's first entry or, with none, End.
func (c *Checked) Start() uint64 { return c.proven.Span().Start }

// End returns the index that follows the update's entries or, with none, its head's size.
func (c *Checked) End() uint64 { return c.proven.Span().End() }

// Check verifies an update without writing. The revocations in it take effect
// at once, and stay in memory until the caller, as it must, passes it to Keep.
func (f *Feeds) Check(u feed.Update, now time.Time) (*Checked, error) {
	if !u.Issuer.Valid() || u.DIDLog != "" && u.Segment == nil || len(u.Card) > feed.MaxCard || len(u.Orders) > feed.MaxOrders {
		return nil, fmt.Errorf("%w: it is malformed or too large", ErrInvalid)
	}
	rec, known := f.record(u.Issuer)
	if !known && !f.HasRoom(u.Issuer) {
		return nil, ErrFull
	}
	id, err := f.identityFor(u, rec, now)
	if err != nil {
		return nil, err
	}
	c := &Checked{Issuer: u.Issuer, Version: len(id.Versions), identity: id, card: u.Card, fork: u.Fork}
	if err := c.verify(u, now); err != nil {
		return nil, classify(err)
	}
	if !known && now.Sub(c.Head.Time) > silence && !f.Named(u.Issuer) {
		return nil, ErrFull
	}
	c.Superseded = c.Head != nil && rec.HeadVersion == c.Version && (rec.Head.After(*c.Head) || c.repeats(rec))
	c.Urgent = c.fork != nil && !rec.Forked || f.anyNew(rec, c.orders)
	plain := c.Head != nil && rec.Version == c.Version && !c.Urgent && c.card == ""
	c.Renewal = plain && len(c.entries)+len(c.orders) == 0 && bytes.Equal(rec.Root, c.Head.Root)
	c.InForce = plain && len(c.revoked) > 0 && len(c.revoked) == len(c.entries)
	if len(c.revoked) > 0 {
		f.mu.Lock()
		f.pending[c] = struct{}{}
		signal(&f.changed)
		f.mu.Unlock()
	}
	return c, nil
}

// repeats reports whether the update has a head that is held in full, or stops
// short of its head and has entries that are held. No issuer announces either.
func (c *Checked) repeats(rec record) bool {
	if c.End() < c.Head.Size {
		return c.Start() < rec.Size
	}
	return c.End() == rec.Size && !c.Head.Time.After(rec.AsOf)
}

// classify tells a forgery from what differing clocks or keys can explain.
func classify(err error) error {
	if errors.Is(err, feed.ErrOtherKey) {
		return ErrUnknown
	}
	if _, ok := errors.AsType[*did.FutureError](err); ok {
		return err
	}
	return fmt.Errorf("%w: %w", ErrInvalid, err)
}

// identityFor returns the DID log to judge u by: the one held, or an extension of it.
func (f *Feeds) identityFor(u feed.Update, rec record, now time.Time) (*did.Identity, error) {
	held, cached := f.identities.Get(rec.VersionID)
	if !cached && rec.Version > 0 {
		var err error
		if held, err = f.Identity(u.Issuer); err != nil {
			return nil, err
		}
	}
	switch {
	case held == nil && u.DIDLog == "":
		return nil, ErrUnknown
	case held != nil && (u.DIDLog == "" || u.DIDLog == string(held.Bytes())):
		return held, nil
	}
	offered, err := did.VerifyIdentity([]byte(u.DIDLog), now)
	switch {
	case err != nil:
		return nil, classify(err)
	case offered.SCID != u.Issuer || offered.Home() != "":
		return nil, fmt.Errorf("%w: the DID log is not that of the node %s", ErrInvalid, u.Issuer)
	case held != nil && !offered.Has(held.Latest().ID):
		return nil, ErrOutdated
	}
	return offered, nil
}

func (c *Checked) verify(u feed.Update, now time.Time) (err error) {
	if u.Segment != nil {
		if c.proven, err = u.Segment.Verify(c.identity, now); err != nil {
			return err
		}
		c.Head = &c.proven.Head
		span := c.proven.Span()
		c.entries = parseEntries(span.Start, span.Entries)
	}
	for _, e := range c.entries {
		if e.Kind == feed.KindRevoke {
			if c.revoked == nil {
				c.revoked = make(map[string]trust.Notice, len(c.entries))
			}
			c.revoked[e.Subject] = e.notice()
		}
	}
	if u.Fork != nil {
		if err := u.Fork.Verify(c.identity); err != nil {
			return err
		}
	}
	for _, text := range u.Orders {
		order, err := feed.VerifyOrder(text)
		if err != nil {
			return err
		}
		c.orders = append(c.orders, order)
	}
	return nil
}

// anyNew reports whether one of the orders would change an agent's state.
func (f *Feeds) anyNew(rec record, list []feed.SignedOrder) (found bool) {
	for _, order := range list {
		err := f.db.View(func(tx *store.Tx) (err error) {
			found, err = takesEffect(tx, rec, order)
			return err
		})
		if found && err == nil {
			return true
		}
	}
	return false
}
