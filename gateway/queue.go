package gateway

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/store"
)

// ErrStrict means that an allowance was asked for where none could apply.
var ErrStrict = errors.New("the reason lies in this very call, so it can only be approved by itself")

// Queue is all that waits for the owner, and all that they have allowed in advance.
type Queue struct {
	Requests   []approvals.Request   `json:"approvals"`
	Allowances []approvals.Allowance `json:"allowances"`
}

// Queue returns the open requests, with arguments that are short, and the allowances.
func (k *Keeper) Queue() (q Queue, err error) {
	err = k.db.View(func(tx *store.Tx) (err error) {
		now := time.Now()
		if q.Requests, err = approvals.List(tx, now, func(approvals.Request) bool { return true }); err != nil {
			return err
		}
		for i, r := range q.Requests {
			if r, err = r.WithArguments(tx); err != nil {
				return err
			} else if len(r.Arguments) <= maxListed {
				q.Requests[i] = r
			}
		}
		q.Allowances, err = approvals.Allowances(tx, now)
		return err
	})
	return q, err
}

// Request returns an open request with its arguments.
func (k *Keeper) Request(id string) (r approvals.Request, err error) {
	err = k.db.View(func(tx *store.Tx) (err error) {
		if r, err = approvals.Find(tx, time.Now(), id); err == nil {
			r, err = r.WithArguments(tx)
		}
		return err
	})
	return r, err
}

// Decide applies a word to a request. To deny an allowance ends it.
func (k *Keeper) Decide(w Word) error {
	return k.db.Update(func(tx *store.Tx) error {
		now := time.Now()
		r, err := approvals.Find(tx, now, w.ID)
		switch {
		case errors.Is(err, approvals.ErrNotFound) && w.Verdict == Deny:
			return k.endAllowance(tx, now, w)
		case err != nil:
			return err
		case w.Verdict == Approve && (w.More > 0 || w.Always):
			return k.allow(tx, now, r, w)
		}
		return k.answer(tx, now, r, w)
	})
}

func (k *Keeper) answer(tx *store.Tx, now time.Time, r approvals.Request, w Word) (err error) {
	switch w.Verdict {
	case Approve:
		err = r.Answer(tx, now, approvals.Approved, "")
		tx.OnCommit(k.news.next)
	case Deny:
		err = r.Answer(tx, now, approvals.Denied, w.Note)
		if k.Denied != nil && r.State != approvals.Denied {
			err = errors.Join(err, k.Denied(tx, r))
		}
	default:
		if r.State == approvals.Denied { // an agent cannot shed a denial by cancelling
			return nil
		}
		err = r.Close(tx)
	}
	tx.OnCommit(k.progress.next)
	return errors.Join(err, k.Journal.Append(tx, approvalEntry(r, now, string(w.Verdict), w.Via)))
}

// allow approves r and further calls of its tool, first those that already wait.
func (k *Keeper) allow(tx *store.Tx, now time.Time, r approvals.Request, w Word) error {
	if r.Strict {
		return ErrStrict
	}
	alike, err := approvals.List(tx, now, func(o approvals.Request) bool {
		return o.Subject == r.Subject && o.State == approvals.Pending && !o.Strict && o.ID != r.ID
	})
	if w.Always {
		w.Via += ", always for this tool"
	} else {
		alike = alike[:min(len(alike), w.More)]
		w.Via += fmt.Sprintf(", with %d more", w.More)
	}
	for _, r := range append(alike, r) {
		err = errors.Join(err, k.answer(tx, now, r, w))
	}
	return errors.Join(err, r.Allow(tx, now, w.More-len(alike), w.Always))
}

func (k *Keeper) endAllowance(tx *store.Tx, now time.Time, w Word) error {
	open, err := approvals.Allowances(tx, now)
	i := slices.IndexFunc(open, func(a approvals.Allowance) bool { return a.ID == w.ID })
	if err != nil || i < 0 {
		return errors.Join(err, approvals.ErrNotFound)
	}
	ended := approvals.Request{ID: w.ID, Claim: approvals.Claim{Subject: open[i].Subject}}
	return errors.Join(open[i].End(tx), k.Journal.Append(tx, approvalEntry(ended, now, "ended", w.Via)))
}

func approvalEntry(r approvals.Request, now time.Time, decision, via string) journal.Entry {
	return journal.Entry{Time: now, Event: journal.Approval, Server: r.Server, Tool: r.Tool, Caller: r.Caller,
		Request: r.ID, Decision: decision, Reason: via}
}
