package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/store"
)

// Delay has a call that would pass wait in the approval queue, where a person
// can cancel it. It is then approved by itself, checked again and made once.
// One that a person has approved does not wait again.
func (c *Case) Delay(d time.Duration) { c.q.delay = d }

// Cancel denies open requests, in the update that decides this call. Their agents are told why.
func (c *Case) Cancel(tx *store.Tx, why string, cancels func(approvals.Request) bool) error {
	k := c.q.keeper
	open, err := approvals.List(tx, c.Time, func(r approvals.Request) bool { return r.State != approvals.Denied && cancels(r) })
	for _, r := range open {
		err = errors.Join(err, r.Answer(tx, c.Time, approvals.Denied, why), k.Journal.Append(tx, approvalEntry(r, c.Time, string(Deny), why)))
	}
	tx.OnCommit(k.progress.next)
	return err
}

func (a *admission) postpone(tx *store.Tx, request *approvals.Request) error {
	a.answer.Check, a.answer.Reason = checkDelay, "it cannot be taken back, so it waits "+a.delay.String()
	if request != nil {
		a.answer.Decision, a.answer.Request = journal.Held, request
		return nil
	}
	tx.OnCommit(a.keeper.delays.next)
	return a.enqueue(tx, approvals.Request{Reason: a.answer.Reason, Strict: true, CarryOut: true, Release: a.now.Add(a.delay)})
}

// releaseInTime approves each delayed call when its time comes, until ctx ends.
func (k *Keeper) releaseInTime(ctx context.Context) {
	for ctx.Err() == nil {
		_, delayed := k.delays.watch()
		var due <-chan time.Time
		if next, err := k.release(time.Now()); err != nil {
			k.log.Error("delayed calls could not be released", "err", err)
			due = time.After(sweepInterval)
		} else if !next.IsZero() {
			due = time.After(time.Until(next))
		}
		select {
		case <-due:
		case <-delayed:
		case <-ctx.Done():
		}
	}
}

// release approves the delayed calls that are due, and returns when the next is.
func (k *Keeper) release(now time.Time) (next time.Time, err error) {
	err = k.db.Update(func(tx *store.Tx) error {
		waiting, err := approvals.List(tx, now, func(r approvals.Request) bool { return r.Delayed() && r.State == approvals.Pending })
		for _, r := range waiting {
			if !r.Release.After(now) {
				err = errors.Join(err, k.answer(tx, now, r, Word{Verdict: Approve, Via: "its delay has passed"}))
			} else if next.IsZero() || r.Release.Before(next) {
				next = r.Release
			}
		}
		return err
	})
	return next, err
}

func delayedText(r approvals.Request) string {
	next := "Surety will then carry it out, once. An identical call tells you its state."
	if !r.CarryOut {
		next = "Repeat the call then, with identical arguments, and it will run once."
	}
	return fmt.Sprintf("This call has not run yet: it is delayed until %s, so that a person can cancel it. %s", r.Release.Format(time.RFC3339), next)
}

// Carries returns the approved request that the gate is carrying out with this call, or "".
func (c *Case) Carries() string { return c.q.Carries }
