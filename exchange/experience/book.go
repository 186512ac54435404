package experience

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
)

const (
	entries  = store.Table[Entry]("experience")
	contents = store.Table[canon.CID]("experience-contents") // the entries' ids, by place
	counts   = store.Table[int]("experience-count")
	secrets  = store.Table[string]("experience-secret")
)

// ErrFull says that the book has no room for another entry.
var ErrFull = fmt.Errorf("the experience book holds at most %d entries, and all are proven or recent", maxEntries)

// ErrNoEntry says that the book lacks an entry.
var ErrNoEntry = errors.New("the book has no such entry")

// Prepare readies a store's book for use.
func Prepare(db *store.DB) error {
	return entries.Derive(db, string(contents), func(tx *store.Tx, e Entry) error { return contents.Put(tx, e.place(), e.ID()) })
}

// place orders the book by field, category and technique.
func (s Subject) place() string {
	return chapter(s.Field) + strings.ToLower(s.Category) + "\x00" + s.Recipe.Technique + string(s.ID())
}

// chapter is how the places in a field begin, or with "" all places.
func chapter(field string) string {
	if field == "" {
		return ""
	}
	return strings.ToLower(field) + "\x00"
}

// Find returns the entry with an id.
func Find(tx *store.Tx, id canon.CID) (Entry, bool, error) { return entries.Get(tx, string(id)) }

// draft returns a subject's entry, or a new one for which there is room. A subject
// always gets the same tag, since evidence under another would pass for a lie.
func draft(tx *store.Tx, s Subject, now time.Time) (e Entry, found bool, err error) {
	if e, found, err = Find(tx, s.ID()); found || err != nil {
		return e, found, err
	}
	secret, drawn, err := secrets.Get(tx, "tags")
	if err == nil && !drawn {
		secret = rand.Text()
		err = secrets.Put(tx, "tags", secret)
	}
	return Entry{Subject: s, Tag: string(s.tagged(secret)), Updated: now}, false, cmp.Or(err, makeRoom(tx, now))
}

// makeRoom drops, from a full book, the entry that has been of no use for longest.
func makeRoom(tx *store.Tx, now time.Time) error {
	count, _, err := counts.Get(tx, "entries")
	if err != nil || count < maxEntries {
		return err
	}
	all, err := Entries(tx, "")
	slices.SortFunc(all, func(a, b Entry) int { return a.Updated.Compare(b.Updated) })
	i := slices.IndexFunc(all, func(e Entry) bool {
		return now.Sub(e.Updated) > Validity && !e.Withdrawn && e.Lesson(now).Status != Proven
	})
	if i < 0 {
		return cmp.Or(err, ErrFull)
	}
	return errors.Join(err, entries.Delete(tx, string(all[i].ID())), contents.Delete(tx, all[i].place()), counts.Put(tx, "entries", count-1))
}

// Change applies fn to a subject's entry, which it adds if the book lacks it.
func Change(tx *store.Tx, s Subject, now time.Time, fn func(*Entry)) (Entry, error) {
	e, found, err := draft(tx, s, now)
	if err == nil && !found {
		count, _, failed := counts.Get(tx, "entries")
		err = errors.Join(failed, counts.Put(tx, "entries", count+1), contents.Put(tx, s.place(), s.ID()))
	}
	if err != nil {
		return e, err
	}
	e.age(now)
	fn(&e)
	return e, entries.Put(tx, string(s.ID()), e)
}

// Page returns up to limit entries of a field, or with "" of all, that follow the
// entry after, by field, category and technique. More says that others follow.
func Page(tx *store.Tx, field string, after canon.CID, limit int) (page []Entry, more bool, err error) {
	var from string
	if after != "" {
		last, found, err := Find(tx, after)
		if !found {
			return nil, false, cmp.Or(err, ErrNoEntry)
		}
		from = last.place()
	}
	var failed error
	err = contents.Scan(tx, chapter(field), from, func(_ string, id canon.CID) bool {
		if more = len(page) == limit; !more {
			var e Entry
			e, _, failed = Find(tx, id)
			page = append(page, e)
		}
		return !more && failed == nil
	})
	return page, more, cmp.Or(err, failed)
}

// Entries returns the book's entries for a field, or with "" for all.
func Entries(tx *store.Tx, field string) ([]Entry, error) {
	all, _, err := Page(tx, field, "", maxEntries)
	return all, err
}

// Lessons is Entries as they stand at a time, the greatest saving first.
func Lessons(tx *store.Tx, field string, now time.Time) (list []Lesson, err error) {
	found, err := Entries(tx, field)
	for _, e := range found {
		list = append(list, e.Lesson(now))
	}
	slices.SortStableFunc(list, func(a, b Lesson) int { return cmp.Compare(b.Saving(), a.Saving()) })
	return list, err
}
