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

// Sweep deletes the outcomes and allowances that have run out.
func Sweep(db *store.DB, now time.Time) error {
	return errors.Join(
		outcomes.Sweep(db, func(_ string, o Outcome) bool { return !now.Before(o.Expires) }),
		allowances.Sweep(db, func(_ string, a Allowance) bool { return !a.open(now) }),
	)
}
