package feeds

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/merkle"
)

// Outcome is what Keep did with an update.
type Outcome struct {
	Before, After feed.Mark
	// Behind is set if the update showed that its sender holds more.
	Behind bool
}

// Ingest is Check, then Keep.
func (f *Feeds) Ingest(u feed.Update, now time.Time) (Outcome, error) {
	c, err := f.Check(u, now)
	if err != nil {
		return Outcome{}, err
	}
	return f.Keep(c)
}

// Keep makes a checked update durable. Updates may come in any order, any
// number of times: a copy only grows, and its time only moves forward.
func (f *Feeds) Keep(c *Checked) (Outcome, error) {
	outs, errs := f.KeepAll(c)
	return outs[0], errs[0]
}

// KeepAll is Keep for each update in order, sharing commits.
func (f *Feeds) KeepAll(list ...*Checked) ([]Outcome, []error) {
	outs, writes := make([]Outcome, len(list)), make([]func(*store.Tx) error, len(list))
	sizes := map[did.SCID]uint64{} // as they will be
	for i, c := range list {
		rec, _ := f.record(c.Issuer)
		sizes[c.Issuer] = c.openFrom(max(rec.Size, sizes[c.Issuer]))
		writes[i] = func(tx *store.Tx) (err error) {
			outs[i], err = f.keep(tx, c)
			return err
		}
	}
	errs := f.db.UpdateAll(writes...)
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, c := range list {
		// If the disk refuses what a named issuer revoked, memory keeps it in force.
		if err := errs[i]; err == nil || errors.Is(err, ErrOutdated) || !f.named[c.Issuer] || len(f.pending) > maxPending {
			delete(f.pending, c)
		}
	}
	return outs, errs
}

// openFrom verifies the signatures inside the entries that would extend a log of
// this size, so as not to hold up the one writer, and returns the size after them.
func (c *Checked) openFrom(size uint64) uint64 {
	if c.Start() > size {
		return size
	}
	for i := range c.entries {
		if e := &c.entries[i]; e.index >= size {
			e.open(c.Issuer)
		}
	}
	return max(size, c.End())
}

const maxPending = 1024

// ingestion is one update on its way into one record.
type ingestion struct {
	*Checked
	feeds  *Feeds
	tx     *store.Tx
	rec    record
	behind bool
}

func (f *Feeds) keep(tx *store.Tx, c *Checked) (Outcome, error) {
	rec, known, err := records.Get(tx, string(c.Issuer))
	if err == nil && !known {
		rec, err = f.admit(tx, c.Issuer)
	}
	if err != nil {
		return Outcome{}, err
	}
	in := &ingestion{Checked: c, feeds: f, tx: tx, rec: rec}
	written := tx.Written()
	if err := in.takeIdentity(); err != nil {
		return Outcome{}, err
	}
	if err := errors.Join(in.takeSegment(), in.takeFork(), in.takeCard(), in.takeOrders()); err != nil {
		return Outcome{}, err
	}
	out := Outcome{Before: rec.mark(), After: in.rec.mark(), Behind: in.behind || in.rec.Card != "" && !in.rec.HasCard}
	if tx.Written() == written && out.Before == out.After && in.rec.Hold == rec.Hold && in.rec.Head.Note == rec.Head.Note {
		return out, nil
	}
	if err := f.charge(tx, &in.rec, int64(tx.Written()-written)); err != nil {
		return Outcome{}, err
	}
	return out, f.save(tx, in.rec)
}

// takeIdentity follows a rotation. What the retired keys signed past a cut is dropped.
func (in *ingestion) takeIdentity() error {
	held := in.rec.Version
	switch {
	case held == 0 && in.Head == nil:
		return ErrUnknown
	case held > 0 && !in.identity.Has(in.rec.VersionID):
		return ErrOutdated
	case held == in.Version:
		return nil
	}
	if held > 0 {
		if err := in.retire(in.identity.Keys[held-1].Feed.Epoch, in.identity.Keys[held:]); err != nil {
			return err
		}
	}
	return in.feeds.setIdentity(in.tx, &in.rec, in.identity)
}

func (in *ingestion) retire(epoch uint32, rotations []did.Keys) (err error) {
	var void, stolen bool
	for _, keys := range rotations {
		void = void || keys.Feed.Epoch != epoch || keys.Feed.Cut.Size < in.rec.Size
		stolen = stolen || keys.Feed.Stolen
	}
	in.rec.AsOf = time.Time{} // until the new key vouches for what is held
	if in.Issuer == in.feeds.self {
		in.rec.Hold = HoldRestored // the seed's holder has moved this node, so its word stands
	}
	if stolen {
		old := in.rec.Ledger
		if in.rec.Ledger, err = newSpace(in.tx); err == nil {
			err = discard(in.tx, old)
		}
	}
	if void && err == nil {
		err = in.startOver()
	}
	return err
}

func (in *ingestion) startOver() (err error) {
	old := in.rec.Copy
	if in.rec, err = in.rec.blank(in.tx); err != nil {
		return err
	}
	return discard(in.tx, old)
}

func (in *ingestion) takeSegment() error {
	if in.Head == nil {
		return nil
	}
	span := in.proven.Span()
	if span.Start <= in.rec.Size {
		if agrees, err := in.compare(min(in.rec.Size, span.End())); err != nil {
			return err
		} else if !agrees {
			return in.applyOnly(feed.KindRevoke)
		}
	}
	// Nobody else may write this node's feed, unless it is being restored.
	if in.Issuer == in.feeds.self && in.rec.Hold != HoldRestored {
		if in.Head.Size <= in.rec.Size {
			return nil
		}
		in.behind, in.rec.Hold = in.rec.Hold == "", HoldOvertaken
		return in.applyOnly(feed.KindRevoke)
	}
	if span.Start > in.rec.Size {
		in.behind = true
		return in.applyOnly(feed.KindRevoke, feed.KindSuspend)
	}
	in.behind = max(span.End(), in.rec.Size) < in.Head.Size
	return in.extend(span)
}

// compare reports whether the segment's log and the held one agree at size. If
// they do not, that proves a fork, unless a retired key signed what is held.
func (in *ingestion) compare(size uint64) (bool, error) {
	if size == 0 {
		return true, nil
	}
	ours := in.rec.Root
	if size < in.rec.Size {
		prefix, err := in.rec.Copy.log().Range(in.tx, 0, size)
		if err != nil {
			return false, err
		}
		ours = merkle.Root(prefix)
	}
	theirs, err := in.proven.RootAt(size)
	switch {
	case err != nil || bytes.Equal(ours, theirs):
		return true, err
	case in.rec.HeadVersion < in.Version:
		in.behind = true
		return false, in.startOver()
	case in.rec.Forked || in.fork != nil:
		return false, nil
	}
	in.behind, in.fork = true, new(feed.Fork)
	if in.fork[0], err = in.proven.At(size); err == nil {
		in.fork[1], err = segment(in.tx, in.rec, size, nil)
	}
	return false, err
}

// extend appends the entries that are new. The span meets the held log and agrees with it.
func (in *ingestion) extend(span merkle.Span) error {
	if span.End() < in.rec.Size {
		return nil
	}
	skip := in.rec.Size - span.Start
	grown, whole := span.End() > in.rec.Size, span.End() == in.Head.Size
	if grown {
		if err := appendEntries(in.tx, &in.rec, in.entries[skip:]); err != nil {
			return err
		}
	}
	fresher := whole && in.Head.Time.After(in.rec.AsOf)
	if fresher {
		in.rec.AsOf = in.Head.Time
	}
	if grown || fresher || in.rec.HeadVersion < in.Version {
		in.rec.Head, in.rec.HeadVersion, in.rec.Rest = *in.Head, in.Version, span.Right
	}
	return nil
}

// applyOnly applies some kinds of entry from a segment that cannot join the log.
// Those that take trust away hold whatever the missing entries say.
func (in *ingestion) applyOnly(kinds ...feed.Kind) error {
	for i := range in.entries {
		e := &in.entries[i]
		if !slices.Contains(kinds, e.Kind) {
			continue
		}
		if _, revoked, err := revocations.Get(in.tx, in.rec.Ledger.key(e.Subject)); err != nil {
			return err
		} else if !revoked {
			if err := e.apply(in.tx, &in.rec); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *ingestion) takeFork() error {
	if in.fork == nil || in.rec.Forked {
		return nil
	}
	in.rec.Forked = true
	return forks.Put(in.tx, string(in.Issuer), *in.fork)
}

func (in *ingestion) takeCard() error { return setCard(in.tx, &in.rec, in.card) }

// setCard stores card if it is the one that the feed names.
func setCard(tx *store.Tx, rec *record, card string) error {
	if card == "" || rec.HasCard || canon.Sum([]byte(card)) != rec.Card {
		return nil
	}
	rec.HasCard = true
	return cards.Put(tx, string(rec.Issuer), card)
}

func (in *ingestion) takeOrders() error {
	for _, order := range in.orders {
		if err := holdOrder(in.tx, &in.rec, order); err != nil {
			return err
		}
	}
	return nil
}
