package approvals

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/surety-network/surety/store"
)

// Requests are kept by their call. These find them by age and by id.
const (
	line = store.Table[ticket]("approval-line")
	keys = store.Table[string]("approval-keys")
)

// ticket is enough of a request to count it, or to pass it over.
type ticket struct {
	Key     string    `json:"key"`
	Pending bool      `json:"pending,omitzero"`
	Expires time.Time `json:"expires"`
}

// Prepare readies a store's queue for use.
func Prepare(db *store.DB) error {
	return requests.Derive(db, string(line), func(tx *store.Tx, r Request) error { return r.enter(tx) })
}

func (r Request) place() string { return fmt.Sprintf("%016x%s", r.Created.UnixNano(), r.ID) }

func (r Request) enter(tx *store.Tx) error {
	return errors.Join(line.Put(tx, r.place(), ticket{r.Key, r.State == Pending, r.Expires}), keys.Put(tx, r.ID, r.Key))
}

// Find returns the open request with this id.
func Find(tx *store.Tx, now time.Time, id string) (Request, error) {
	key, found, err := keys.Get(tx, id)
	if !found {
		return Request{}, cmp.Or(err, ErrNotFound)
	}
	r, _, err := requests.Get(tx, key)
	if err == nil && (r.ID != id || !now.Before(r.Expires)) {
		return Request{}, ErrNotFound
	}
	return r, err
}

// Page returns up to limit open requests, or only pending ones, oldest first.
// Next, if others follow, is the after of their page.
func Page(tx *store.Tx, now time.Time, pending bool, after string, limit int) (page []Request, next string, err error) {
	return walk(tx, after, limit, func(t ticket) bool { return now.Before(t.Expires) && (t.Pending || !pending) })
}

// Expired returns requests that have run out and are not yet closed.
func Expired(tx *store.Tx, now time.Time) ([]Request, error) {
	expired, _, err := walk(tx, "", maxSweep, func(t ticket) bool { return !now.Before(t.Expires) })
	return expired, err
}

func walk(tx *store.Tx, after string, limit int, keep func(ticket) bool) (page []Request, next string, err error) {
	var failed error
	err = line.Scan(tx, "", after, func(_ string, t ticket) bool {
		switch {
		case !keep(t):
		case len(page) == limit:
			next = page[limit-1].place()
		default:
			var r Request
			r, _, failed = requests.Get(tx, t.Key)
			page = append(page, r)
		}
		return next == "" && failed == nil
	})
	return page, next, cmp.Or(err, failed)
}

// Waiting returns how many requests are pending.
func Waiting(tx *store.Tx, now time.Time) (count int, err error) {
	err = line.Scan(tx, "", "", func(_ string, t ticket) bool {
		if t.Pending && now.Before(t.Expires) {
			count++
		}
		return true
	})
	return count, err
}
