package journal

import (
	"errors"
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

// secrets holds the secret of each run of a gate, from which its salts derive.
// It is no part of the log or of an export.
const secrets = store.Table[[32]byte]("journal-secrets")

// KeepSecret saves the secret of a run, whose calls are named RUN-NUMBER.
func KeepSecret(tx *store.Tx, run string, secret [32]byte) error { return secrets.Put(tx, run, secret) }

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
		if r.Path, err = j.log.Inclusion(tx, n-1, c.Size); err != nil {
			return err
		}
		if r.Entry, err = j.log.Entry(tx, n-1); err != nil {
			return err
		}
		var entry Entry
		if err := json.Unmarshal(r.Entry, &entry); err != nil {
			return err
		}
		run, _, _ := strings.Cut(entry.Call, "-")
		secret, found, err := secrets.Get(tx, run)
		if salt := NewSalt(secret, entry.Call); found {
			r.Salt = salt[:]
		}
		return err
	})
	return r, err
}
