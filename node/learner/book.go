package learner

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
)

// Lessons returns the book, for one field or with "" for all, the greatest saving first.
func (l *Learner) Lessons(ctx context.Context, field string) (list []experience.Lesson, err error) {
	if err := l.followWithdrawals(ctx); err != nil {
		return nil, err
	}
	err = l.DB.View(func(tx *store.Tx) error {
		list, err = experience.Lessons(tx, field, time.Now())
		return err
	})
	return list, err
}

// Book is a page of the experience book.
type Book struct {
	Lessons []experience.Lesson `json:"lessons" doc:"By field, category and technique."`
	Next    canon.CID           `json:"next,omitzero" doc:"Pass as after for the next page."`
}

// Page returns the lessons that follow an entry, in one field or with "" in all.
func (l *Learner) Page(ctx context.Context, field string, after canon.CID, limit int) (book Book, err error) {
	if err := l.followWithdrawals(ctx); err != nil {
		return book, err
	}
	err = l.DB.View(func(tx *store.Tx) error {
		entries, more, err := experience.Page(tx, field, after, limit)
		for _, e := range entries {
			book.Lessons = append(book.Lessons, e.Lesson(time.Now()))
		}
		if more {
			book.Next = entries[len(entries)-1].ID()
		}
		return err
	})
	return book, bookProblem(err)
}

// bookProblem gives the book's own errors their status.
func bookProblem(err error) error {
	switch {
	case errors.Is(err, experience.ErrNoEntry):
		return problem.Invalid("after", "%v", err)
	case errors.Is(err, experience.ErrFull):
		return problem.New(http.StatusConflict, "%v", experience.ErrFull)
	}
	return err
}

// Note puts a recipe in the book, with any number of reports that it worked. Those prove nothing.
func (l *Learner) Note(s experience.Subject, reports int) (experience.Lesson, error) {
	if err := cmp.Or(s.Check(), s.Recipe.Scan()); err != nil {
		return experience.Lesson{}, problem.Invalid("recipe", "%v", err)
	}
	var e experience.Entry
	err := l.DB.Update(func(tx *store.Tx) (err error) {
		e, err = experience.Change(tx, s, time.Now(), func(e *experience.Entry) { e.Reports += reports })
		return err
	})
	return e.Lesson(time.Now()), bookProblem(err)
}

func entry(tx *store.Tx, id canon.CID) (experience.Entry, error) {
	e, found, err := experience.Find(tx, id)
	if err == nil && !found {
		err = problem.New(http.StatusNotFound, "the book has no entry %.100q: surety experience lists them", id)
	}
	return e, err
}

// Withdraw takes a recipe out of use here and, by revoking its offers, at every node that took it.
func (l *Learner) Withdraw(ctx context.Context, id canon.CID) (lesson experience.Lesson, err error) {
	err = l.Issuer.Update(ctx, func(tx *store.Tx) error {
		now := time.Now()
		e, err := entry(tx, id)
		for _, offer := range e.Offers {
			err = errors.Join(err, l.Issuer.Author.Append(tx, now, feed.Entry{Kind: feed.KindRevoke, Subject: string(offer), Reason: "the recipe is withdrawn"}))
		}
		if err == nil {
			e, err = experience.Change(tx, e.Subject, now, func(e *experience.Entry) { e.Withdrawn, e.Offers = true, nil })
			lesson = e.Lesson(now)
		}
		return err
	})
	if l.imports.forget(); err != nil {
		return lesson, err
	}
	return lesson, l.publish(ctx)
}

// imports keeps the sources of the entries in use, which are looked at on each change of any feed.
type imports struct {
	mu      sync.Mutex
	sources map[canon.CID]experience.Source // by entry; nil until it is read
}

func (i *imports) forget() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.sources = nil
}

func (i *imports) read(db *store.DB) (_ map[canon.CID]experience.Source, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.sources == nil {
		err = db.View(func(tx *store.Tx) error {
			entries, err := experience.Entries(tx, "")
			if err != nil {
				return err
			}
			i.sources = map[canon.CID]experience.Source{}
			for _, e := range entries {
				if e.Source != nil && !e.Withdrawn {
					i.sources[e.ID()] = *e.Source
				}
			}
			return nil
		})
	}
	return i.sources, err
}

func (l *Learner) followWithdrawals(ctx context.Context) error {
	sources, err := l.imports.read(l.DB)
	for id, source := range sources {
		facts, failed := l.Issuer.Feeds.Facts(source.Peer, source.Offer)
		if facts.Revoked != nil {
			l.Log.Warn("a peer has withdrawn a recipe that was imported from it", "peer", source.Peer, "entry", id)
			_, failed = l.Withdraw(ctx, id)
		}
		err = errors.Join(err, failed)
	}
	return err
}
