// Package approvals keeps the calls that wait for a person, the standing
// allowances that a person has given, and the outcomes that a repeated call is
// answered with. Everything happens inside the caller's store update, so an
// approval is used up in the same commit that reserves and journals its call.
package approvals

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/scan"
	"github.com/surety-network/surety/trust/settings"
)

var (
	// ErrNotFound means that no open request or allowance has an id.
	ErrNotFound = errors.New("nothing with this id is open: it was used, withdrawn or has expired")
	// ErrCannotHold means that a call is past the limits on what may wait.
	ErrCannotHold = errors.New("it cannot wait for a person")
)

// Arguments lie apart from their request, so that listing the queue is cheap.
const (
	requests  = store.Table[Request]("approvals")
	arguments = store.Table[jsontext.Value]("approval-arguments")
)

// Subject is one caller's use of one version of a tool.
type Subject struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	Caller string `json:"caller,omitzero"` // an SCID, unless the agent has no identity
	Pin    string `json:"pin"`
}

func (s Subject) queue() string { return digest(s.Server, s.Caller) + "/" }

// Claim identifies a call among its retries.
type Claim struct {
	Subject
	// Key is where the call's request and outcome are kept. It follows from the
	// owner's idempotency key if there is one, and otherwise from the arguments.
	Key    string `json:"key"`
	Digest string `json:"digest"` // of the arguments
}

// NewClaim binds a call to its exact arguments. Spacing and the order of
// members do not count; the digits of a number do, as they may to the server.
func NewClaim(s Subject, args jsontext.Value, idempotencyKey string) Claim {
	sorted := args.Clone()
	_ = sorted.Format(jsontext.ReorderRawObjects(true)) // or the bytes bind as they are
	c := Claim{Subject: s, Digest: digest(string(sorted))}
	if c.Key = s.queue() + digest(s.Tool, "arguments", c.Digest); idempotencyKey != "" {
		c.Key = s.queue() + digest(s.Tool, "key", idempotencyKey)
	}
	return c
}

// digest hashes parts, of which only the last may hold a NUL.
func digest(parts ...string) string {
	return fmt.Sprintf("%.20x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// State is where a request stands.
type State string

// A request that is used, withdrawn or expired is deleted.
const (
	Pending  State = "pending"
	Approved State = "approved"
	Denied   State = "denied"
)

// Request is a call that needs a person's word.
type Request struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	Claim
	Class  scan.Class `json:"class"`
	Reason string     `json:"reason"`
	Cause  string     `json:"cause,omitzero" doc:"More of the reason, which the agent is not told."`
	Note   string     `json:"note,omitzero" doc:"Why it was denied."`
	// Strict is set when the reason lies in this very call, so that no allowance covers it.
	Strict   bool `json:"strict,omitzero"`
	CarryOut bool `json:"carry_out,omitzero"`
	Remote   bool `json:"remote,omitzero"`
	// Release is when a delayed call is approved by itself, unless a person has cancelled it.
	Release time.Time `json:"release,omitzero"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// Lifetime is how long the request lasts, and then how long its answer does.
	Lifetime  settings.Seconds `json:"lifetime_seconds"`
	Arguments jsontext.Value   `json:"arguments,omitzero"`
}

// Delayed reports whether r waits for its time, and not for a person. Nil does neither.
func (r *Request) Delayed() bool { return r != nil && !r.Release.IsZero() }

func newID() string { return strings.ToLower(rand.Text()[:8]) }

// Open queues r, which needs no id, state or times, and returns it with them.
func Open(tx *store.Tx, now time.Time, r Request) (Request, error) {
	if len(r.Arguments) > maxArguments {
		return r, fmt.Errorf("%w: its arguments are over %d KiB", ErrCannotHold, maxArguments>>10)
	}
	queued, err := list(tx, r.queue(), func(other Request) bool { return now.Before(other.Expires) })
	if err != nil {
		return r, err
	} else if len(queued) >= maxQueue {
		return r, fmt.Errorf("%w: %d calls to this server already do", ErrCannotHold, maxQueue)
	}
	r.ID, r.State, r.Created, r.Expires = newID(), Pending, now, now.Add(r.Lifetime.Duration())
	if r.Delayed() {
		r.Expires = r.Release.Add(r.Lifetime.Duration())
	}
	return r, r.Put(tx)
}

// Put stores r and its arguments, in place of any request for the same call.
func (r Request) Put(tx *store.Tx) error {
	old, found, err := requests.Get(tx, r.Key)
	if found {
		err = errors.Join(err, old.Close(tx))
	}
	if r.Arguments != nil {
		err = errors.Join(err, arguments.Put(tx, r.ID, r.Arguments))
	}
	return errors.Join(err, r.save(tx))
}

func (r Request) save(tx *store.Tx) error {
	r.Arguments = nil
	return errors.Join(requests.Put(tx, r.Key, r), r.enter(tx))
}

// Close deletes the request and its arguments.
func (r Request) Close(tx *store.Tx) error {
	return errors.Join(requests.Delete(tx, r.Key), arguments.Delete(tx, r.ID), keys.Delete(tx, r.ID), line.Delete(tx, r.place()))
}

// Answer approves or denies the request. A person can change their mind until it is used.
func (r Request) Answer(tx *store.Tx, now time.Time, state State, note string) error {
	r.State, r.Note, r.Expires = state, note, now.Add(r.Lifetime.Duration())
	return r.save(tx)
}

// Explain gives the person who decides a cause that the agent must not learn.
func (r Request) Explain(tx *store.Tx, cause string) error {
	r.Cause = cause
	return r.save(tx)
}

// WithArguments returns r with its arguments read in.
func (r Request) WithArguments(tx *store.Tx) (_ Request, err error) {
	r.Arguments, _, err = arguments.Get(tx, r.ID)
	return r, err
}

// State returns the call's open request and the outcome of its first run. Either may be nil.
func (c Claim) State(tx *store.Tx, now time.Time) (*Request, *Outcome, error) {
	o, err := outcome(tx, now, c.Key)
	if err != nil {
		return nil, nil, err
	}
	r, found, err := requests.Get(tx, c.Key)
	if !found || r.Pin != c.Pin || !now.Before(r.Expires) {
		return nil, o, err
	}
	return &r, o, err
}

// List returns the open requests that keep accepts, oldest first.
func List(tx *store.Tx, now time.Time, keep func(Request) bool) ([]Request, error) {
	return list(tx, "", func(r Request) bool { return now.Before(r.Expires) && keep(r) })
}

// Clear deletes every request, and every allowance that counts calls.
func Clear(db *store.DB) error {
	return errors.Join(line.Drop(db, ""), keys.Drop(db, ""), requests.Drop(db, ""), arguments.Drop(db, ""),
		allowances.Sweep(db, func(_ string, a Allowance) bool { return !a.Always }))
}

func list(tx *store.Tx, prefix string, keep func(Request) bool) (found []Request, err error) {
	err = requests.Scan(tx, prefix, "", func(_ string, r Request) bool {
		if keep(r) {
			found = append(found, r)
		}
		return true
	})
	slices.SortFunc(found, func(a, b Request) int { return a.Created.Compare(b.Created) })
	return found, err
}
