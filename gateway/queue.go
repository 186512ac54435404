package gateway

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/store"
)

// ErrStrict means that an allowance was asked for where none could apply.
var ErrStrict = errors.New("the reason lies in this very call, so it can only be approved by itself")

// Queue is what waits for the owner, oldest first, and what they have allowed in advance.
type Queue struct {
	Requests       []approvals.Request   `json:"approvals"`
	Next           string                `json:"next,omitzero" doc:"Pass as after for the next page."`
	Allowances     []approvals.Allowance `json:"allowances"`
	NextAllowances string                `json:"allowances_next,omitzero" doc:"Pass as allowances_after for the next page."`
}

// Queue returns all open requests and allowances.
func (k *Keeper) Queue() (Queue, error) { return k.QueuePage("", "", math.MaxInt) }

// QueuePage returns up to limit open requests, with arguments that are short, and as many allowances.
func (k *Keeper) QueuePage(after, allowancesAfter string, limit int) (q Queue, err error) {
	err = k.db.View(func(tx *store.Tx) (err error) {
		now := time.Now()
		if q.Requests, q.Next, err = approvals.Page(tx, now, false, after, limit); err != nil {
			return err
		}
		for i, r := range q.Requests {
			if r, err = r.WithArguments(tx); err != nil {
				return err
			} else if len(r.Arguments) <= maxListed {
				q.Requests[i] = r
			}
		}
		q.Allowances, q.NextAllowances, err = approvals.Allowances(tx, now, allowancesAfter, limit)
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
	a, err := approvals.FindAllowance(tx, now, w.ID)
	if err != nil {
		return err
	}
	ended := approvals.Request{ID: w.ID, Claim: approvals.Claim{Subject: a.Subject}}
	return errors.Join(a.End(tx), k.Journal.Append(tx, approvalEntry(ended, now, "ended", w.Via)))
}

func approvalEntry(r approvals.Request, now time.Time, decision, via string) journal.Entry {
	return journal.Entry{Time: now, Event: journal.Approval, Server: r.Server, Tool: r.Tool, Caller: r.Caller,
		Request: r.ID, Decision: decision, Reason: via}
}
