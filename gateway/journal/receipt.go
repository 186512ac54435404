package journal

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/store"
)

// ErrNoEntry means that the journal has no entry of the number asked for.
var ErrNoEntry = errors.New("the journal has no such entry")

// Receipt proves one entry to someone who sees no other.
type Receipt struct {
	Head
	Line
	// Salt opens the entry's hashes to whoever has the arguments or the result.
	Salt []byte `json:"salt,omitzero"`
}

// runs holds each run of a gate, whose calls are named RUN-NUMBER. It is no
// part of the log or of an export.
const runs = store.Table[run]("journal-runs")

type run struct {
	Secret [32]byte  `json:"secret"` // from which its salts derive
	Batch  uint64    `json:"batch"`
	Seen   time.Time `json:"seen"`
}

// TakeBatch notes a run's batch number n, and reports false if it has come before.
func TakeBatch(tx *store.Tx, id string, secret [32]byte, n uint64, now time.Time) (bool, error) {
	r, _, err := runs.Get(tx, id)
	if err != nil || n <= r.Batch {
		return false, err
	}
	return true, runs.Put(tx, id, run{Secret: secret, Batch: n, Seen: now})
}

// Prove appends an encoded entry and returns its receipt.
func (j *Journal) Prove(entry []byte, now time.Time) (Receipt, error) {
	var n uint64
	err := j.DB.Update(func(tx *store.Tx) error {
		tree, err := j.log.Append(tx, entry)
		if err == nil {
			n = tree.End()
		}
		return err
	})
	if err != nil {
		return Receipt{}, err
	}
	return j.Receipt(n, now)
}

// Receipt returns the receipt of entry n, counted from 1.
func (j *Journal) Receipt(n uint64, now time.Time) (r Receipt, err error) {
	err = j.DB.View(func(tx *store.Tx) error {
		head, c, err := j.head(tx, now)
		if err != nil {
			return err
		} else if n == 0 || n > c.Size {
			return ErrNoEntry
		}
		r.Head, r.N = head, n
		if r.Entry, err = j.log.Entry(tx, n-1); errors.Is(err, store.ErrPruned) {
			return fmt.Errorf("%w: %w", ErrNoEntry, err)
		} else if err != nil {
			return err
		}
		if r.Path, err = j.log.Inclusion(tx, n-1, c.Size); err != nil {
			return err
		}
		var entry Entry
		if err := json.Unmarshal(r.Entry, &entry); err != nil {
			return err
		}
		id, _, _ := strings.Cut(entry.Call, "-")
		made, found, err := runs.Get(tx, id)
		if salt := NewSalt(made.Secret, entry.Call); found {
			r.Salt = salt[:]
		}
		return err
	})
	return r, err
}
