package approvals

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/store"
)

const outcomes = store.Table[Outcome]("outcomes")

// Outcome is what became of a call that must not run twice: one with an
// idempotency key, or one that the gate carried out for an agent that may yet retry.
type Outcome struct {
	Call    string    `json:"call"`
	Digest  string    `json:"digest"`
	Started time.Time `json:"started"`
	Expires time.Time `json:"expires"`
	// Ended is how the call ended, in the journal's words. It is empty while the
	// call runs, and stays so if its gate died.
	Ended  string         `json:"ended,omitzero"`
	Result jsontext.Value `json:"result,omitzero"`
}

func outcome(tx *store.Tx, now time.Time, key string) (*Outcome, error) {
	o, found, err := outcomes.Get(tx, key)
	if !found || !now.Before(o.Expires) {
		return nil, err
	}
	return &o, err
}

// Begin records that a call is about to be sent.
func (c Claim) Begin(tx *store.Tx, now time.Time, call string, lifetime time.Duration) error {
	return outcomes.Put(tx, c.Key, Outcome{Call: call, Digest: c.Digest, Started: now, Expires: now.Add(lifetime)})
}

// End records how the call under key ended.
func End(tx *store.Tx, key, ended string, result jsontext.Value) error {
	o, found, err := outcomes.Get(tx, key)
	if !found || err != nil {
		return err
	}
	o.Ended, o.Result = ended, result
	return outcomes.Put(tx, key, o)
}

// Abandon frees the key of a call that was never sent.
func Abandon(tx *store.Tx, key string) error { return outcomes.Delete(tx, key) }

// SweepOutcomes deletes the outcomes that have expired.
func SweepOutcomes(db *store.DB, now time.Time) error {
	for after := ""; ; {
		var keys []string
		err := db.View(func(tx *store.Tx) error {
			return outcomes.Scan(tx, "", after, func(key string, o Outcome) bool {
				if after = key; !now.Before(o.Expires) {
					keys = append(keys, key)
				}
				return len(keys) < maxSweep
			})
		})
		if err != nil || len(keys) == 0 {
			return err
		}
		err = db.Update(func(tx *store.Tx) (err error) {
			for _, key := range keys {
				// The key may have been used again since the scan.
				if fresh, readErr := outcome(tx, now, key); fresh == nil {
					err = errors.Join(err, readErr, outcomes.Delete(tx, key))
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}
