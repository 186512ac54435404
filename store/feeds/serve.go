package feeds

import (
	"bytes"
	"errors"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/merkle"
)

// Mark returns how much of an issuer's feed is held.
func (f *Feeds) Mark(issuer did.SCID) feed.Mark {
	rec, _ := f.record(issuer)
	rec.Issuer = issuer
	return rec.mark()
}

// Marks returns the mark of every feed that has entries. A node that has
// written none, not even a card, is thereby never mentioned to anyone.
func (f *Feeds) Marks() []feed.Mark {
	f.mu.RLock()
	defer f.mu.RUnlock()
	marks := make([]feed.Mark, 0, len(f.held))
	for _, rec := range f.held {
		if rec.Size > 0 {
			marks = append(marks, rec.mark())
		}
	}
	return marks
}

// Serve emits, in order, the updates that bring a node at have up to this one.
// No snapshot stays open while emit runs.
func (f *Feeds) Serve(have feed.Mark, emit func(feed.Update) error) error {
	for more := true; more; {
		var u *feed.Update
		more = false
		err := f.view(have.Issuer, func(tx *store.Tx, rec record) (err error) {
			if rec.Size > 0 && rec.HeadVersion == rec.Version && rec.Version >= have.Version {
				u, err = nextUpdate(tx, rec, &have)
				more = have.Size < rec.Size
			}
			return err
		})
		if err == nil && u != nil {
			err = emit(*u)
		}
		if err != nil {
			return err
		}
	}
	return f.serveOrders(have, emit)
}

// nextUpdate returns one update for a node at have, and advances have by it.
func nextUpdate(tx *store.Tx, rec record, have *feed.Mark) (*feed.Update, error) {
	from, issuer := min(have.Size, rec.Size), string(rec.Issuer)
	entries, err := readEntries(tx, rec, from, rec.Size)
	if err != nil {
		return nil, err
	}
	s, err := segment(tx, rec, from, entries)
	if err != nil {
		return nil, err
	}
	u := &feed.Update{Issuer: rec.Issuer, Segment: &s}
	have.Size = from + uint64(len(entries))
	have.Card = have.Card && rec.CardIndex < from
	var errLog, errCard, errFork error
	if have.Version < rec.Version {
		u.DIDLog, _, errLog = didLogs.Get(tx, issuer)
		have.Version, have.Fork = rec.Version, false
	}
	if rec.HasCard && !have.Card && have.Size == rec.Size {
		u.Card, _, errCard = cards.Get(tx, issuer)
	}
	if rec.Forked && !have.Fork {
		u.Fork, have.Fork = new(feed.Fork), true
		*u.Fork, _, errFork = forks.Get(tx, issuer)
	}
	return u, errors.Join(errLog, errCard, errFork)
}

// readEntries returns as many entries of [from, to) as fit a segment.
func readEntries(tx *store.Tx, rec record, from, to uint64) (entries [][]byte, err error) {
	if from >= to {
		return nil, nil
	}
	size := 0
	err = rec.Copy.log().Scan(tx, from, func(index uint64, _, entry []byte) bool {
		if size += len(entry); size > feed.MaxSegment && len(entries) > 0 {
			return false
		}
		entries = append(entries, bytes.Clone(entry))
		return index+1 < to && len(entries) < feed.MaxEntries
	})
	if err == nil && len(entries) == 0 {
		err = errors.New("the stored feed of " + string(rec.Issuer) + " is damaged: entries are missing")
	}
	return entries, err
}

// segment proves held entries, which begin at start, under the record's head.
func segment(tx *store.Tx, rec record, start uint64, entries [][]byte) (feed.Segment, error) {
	s := feed.Segment{Head: rec.Head.Note}
	if start == rec.Head.Size {
		return s, nil
	}
	left, err1 := rec.Copy.log().Range(tx, 0, start)
	right, err2 := rec.Copy.log().Range(tx, start+uint64(len(entries)), rec.Size)
	rest, err3 := merkle.NewRange(rec.Size, rec.Head.Size, rec.Rest)
	if err := errors.Join(err1, err2, err3); err != nil {
		return s, err
	}
	err := right.AppendRange(rest, nil)
	s.Span = &merkle.Span{Start: start, Left: left.Hashes(), Entries: entries, Right: right.Hashes()}
	return s, err
}

func (f *Feeds) serveOrders(have feed.Mark, emit func(feed.Update) error) error {
	if digest := f.Mark(have.Issuer).Orders; digest == "" || digest == have.Orders {
		return nil
	}
	for after := did.SCID(""); ; {
		page, err := f.LooseOrders(have.Issuer, after)
		if err != nil || len(page) == 0 {
			return err
		}
		u := feed.Update{Issuer: have.Issuer}
		for _, order := range page {
			u.Orders, after = append(u.Orders, order.Text), order.Agent
		}
		if err := emit(u); err != nil {
			return err
		}
	}
}
