package gateway

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/store"
)

var errDetached = errors.New("the gate has not said who it is")

// Line is the keeper's end of one guard's Node.
type Line struct {
	keeper *Keeper
	terms  atomic.Pointer[terms]
}

// Link returns a line for one guard.
func (k *Keeper) Link() *Line { return &Line{keeper: k} }

// Attach implements Node.
func (l *Line) Attach(_ context.Context, run Run) (News, error) {
	p, err := policy.Parse(run.Policy)
	if err != nil {
		return News{}, err
	}
	t := &terms{Run: run, policy: p}
	l.terms.Store(t)
	return News{Reads: l.keeper.reads(t.party()), Server: l.keeper.Book.Server(t.Server)}, nil
}

// Offer implements Node.
func (l *Line) Offer(_ context.Context, listing pins.Listing) (news News, err error) {
	k, t := l.keeper, l.terms.Load()
	if t == nil {
		return news, errDetached
	}
	if !t.policy.FreezeOnChange || t.policy.Observe {
		listing.Unsettled = nil
	}
	err = k.db.Update(func(tx *store.Tx) (err error) {
		news.Notes, err = k.review(tx, t.Server, func(s *pins.Server) ([]pins.Note, error) { return s.Offer(listing) })
		return err
	})
	news.Server = k.Book.Server(t.Server)
	return news, err
}

// Admit implements Node.
func (l *Line) Admit(_ context.Context, call Call) (Answer, error) {
	t := l.terms.Load()
	if t == nil {
		return Answer{}, errDetached
	}
	a := l.keeper.prepare(t, call)
	err := l.keeper.admit(a)
	return a.answer, err
}

// Ruling is what Admit returns, as one value.
type Ruling struct {
	Answer  Answer
	Failure string
}

// AdmitAll is Admit for several calls in one update of the store. If that
// fails, each is decided by itself, so that none suffers for another.
func (l *Line) AdmitAll(calls []Call) []Ruling {
	rulings := make([]Ruling, len(calls))
	if t := l.terms.Load(); t != nil && len(calls) > 1 {
		all := make([]*admission, len(calls))
		for i, call := range calls {
			all[i] = l.keeper.prepare(t, call)
		}
		if l.keeper.admit(all...) == nil {
			for i, a := range all {
				rulings[i].Answer = a.answer
			}
			return rulings
		}
	}
	for i, call := range calls {
		var err error
		if rulings[i].Answer, err = l.Admit(context.Background(), call); err != nil {
			rulings[i].Failure = err.Error()
		}
	}
	return rulings
}

// Await implements Node.
func (l *Line) Await(ctx context.Context, claim approvals.Claim) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, longPoll)
	defer cancel()
	for {
		_, progress := l.keeper.progress.watch()
		waits := false
		err := l.keeper.db.View(func(tx *store.Tx) error {
			request, outcome, err := claim.State(tx, time.Now())
			waits = request != nil && request.State == approvals.Pending || outcome != nil && outcome.Ended == ""
			return err
		})
		if err != nil || !waits {
			return true, err
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return false, nil
		}
	}
}

// Decide implements Node.
func (l *Line) Decide(_ context.Context, word Word) error { return l.keeper.Decide(word) }

// Record implements Node.
func (l *Line) Record(ctx context.Context, batch Batch) (news News, err error) {
	k, t := l.keeper, l.terms.Load()
	if t == nil {
		return news, errDetached
	}
	alarms := 0
	err = k.db.Update(func(tx *store.Tx) error {
		now := time.Now()
		if fresh, err := journal.TakeBatch(tx, t.ID, t.Secret, batch.N, now); err != nil || !fresh {
			return err
		}
		err := k.appendNotes(tx, batch.Notes)
		for _, note := range batch.Notes {
			if note.End != nil {
				err = errors.Join(err, k.settle(tx, now, t, note.End))
			}
			if note.Alarm {
				alarms++
			}
		}
		if err == nil && alarms > 0 && !t.policy.Observe {
			news.Notes, err = k.review(tx, t.Server, func(s *pins.Server) ([]pins.Note, error) {
				return s.Flag(t.Caller.ID, alarms, int(t.policy.InjectionsToFreeze), t.policy.Period.Duration(), now), nil
			})
		}
		return err
	})
	if alarms > 0 && k.Flagged != nil {
		k.Flagged(ctx, t.Server)
	}
	return news, err
}

func (k *Keeper) settle(tx *store.Tx, now time.Time, t *terms, end *End) (err error) {
	tx.OnCommit(k.progress.next)
	if end.Request != nil && end.Request.CarryOut {
		tx.OnCommit(k.news.next) // it is due again
	}
	spent := end.Reservation
	if end.Outcome == journal.NotSent {
		spent, err = nil, giveBack(tx, now, end)
	} else if end.Key != "" {
		err = approvals.End(tx, end.Key, end.Outcome, end.Result)
	}
	for _, f := range end.Follows {
		i := slices.IndexFunc(k.stages, func(s stage) bool { return s.name == f.Stage })
		if i < 0 {
			continue
		}
		// A stage's fault must not keep the whole batch out of the journal.
		ending := Ending{Party: t.party(), ID: end.Call, Tool: end.Tool, Outcome: end.Outcome, Memo: f.Memo, Result: end.Result, Reservation: spent}
		if err := k.stages[i].Settle(tx, ending); err != nil {
			k.log.Error("a check could not settle a call", "check", f.Stage, "call", end.Call, "err", err)
		}
	}
	return err
}

// giveBack returns all that a call took, its approval included.
func giveBack(tx *store.Tx, now time.Time, end *End) error {
	err := end.Reservation.Release(tx, now)
	if end.Key != "" {
		err = errors.Join(err, approvals.Abandon(tx, end.Key))
	}
	if end.Request != nil {
		err = errors.Join(err, end.Request.Put(tx))
	}
	return err
}

// Prove implements Node.
func (l *Line) Prove(_ context.Context, entry []byte) (journal.Receipt, error) {
	return l.keeper.Journal.Prove(entry, time.Now())
}

// Watch implements Node.
func (l *Line) Watch(ctx context.Context, since Cursor) (news News, err error) {
	k, t := l.keeper, l.terms.Load()
	if t == nil {
		return news, errDetached
	}
	if turn, next := k.news.watch(); turn == since.Turn {
		select {
		case <-next:
		case <-time.After(longPoll):
		case <-ctx.Done():
			return News{Turn: turn}, nil
		}
	}
	news.Turn, _ = k.news.watch()
	news.Reads = k.reads(t.party())
	if server := k.Book.Server(t.Server); server.Version != since.Version {
		news.Server = server
	}
	err = k.db.View(func(tx *store.Tx) (err error) {
		news.Due, err = approvals.List(tx, time.Now(), func(r approvals.Request) bool {
			return r.CarryOut && r.State == approvals.Approved && r.Server == t.Server && r.Caller == t.Caller.ID
		})
		for i := 0; i < len(news.Due) && err == nil; i++ {
			news.Due[i], err = news.Due[i].WithArguments(tx)
		}
		return err
	})
	return news, err
}
