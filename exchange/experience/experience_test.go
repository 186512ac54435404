package experience

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/evidence"
	"github.com/surety-network/surety/trust/feed"
)

// rig is a ledger whose feed is read straight into a History.
type rig struct {
	Ledger
	History
	t    testing.TB
	db   *store.DB
	lots *rand.Rand
}

var checkers = Subject{Topic{Field: "shop"}, recipe.Recipe{Technique: recipe.Checkers}}

func newRig(t testing.TB) *rig {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	r := &rig{t: t, db: db, lots: rand.New(rand.NewPCG(1, 2))}
	r.Commit = func(_ *store.Tx, e feed.Entry) error {
		e.Time = time.Now().Unix()
		r.Add(r.Size, e)
		return nil
	}
	return r
}

func (r *rig) update(fn func(*store.Tx) error) { require.NoError(r.t, r.db.Update(fn)) }

// advise runs experiments, and leaves open those whose gain is below a floor.
func (r *rig) advise(count int, floor float64, gain func(control bool) float64) {
	for range count {
		r.update(func(tx *store.Tx) error {
			control := r.lots.Float64() < ControlShare
			id, err := r.Assign(tx, checkers, nil, Assignment{Control: control}, time.Now())
			if g := gain(control); err == nil && g >= floor {
				err = r.SettleAdvice(tx, id, g, time.Now())
			}
			return err
		})
	}
}

func (r *rig) try(source *Source, verdict trial.Verdict) {
	r.update(func(tx *store.Tx) error {
		id, err := r.Assign(tx, checkers, source, Assignment{Trial: true}, time.Now())
		require.NoError(r.t, err)
		result := trial.Result{Verdict: verdict, Tasks: 100, Cost: 4, Limit: 10, Gains: evidence.Stream{{Value: 2, Count: 100}}}
		return r.SettleTrial(tx, id, result, time.Now())
	})
}

func (r *rig) lessons(now time.Time) (list []Lesson) {
	r.update(func(tx *store.Tx) (err error) {
		list, err = Lessons(tx, "SHOP", now)
		return err
	})
	return list
}

func (r *rig) ask(ids []canon.CID) (openings []Opening, err error) {
	r.update(func(tx *store.Tx) error {
		openings, err = Open(tx, ids)
		return err
	})
	return openings, err
}

func (r *rig) record() Record {
	assignments, settled := r.Window(r.Through)
	openings, _ := r.ask(settled)
	return Tally(r.Through, assignments, openings)
}

func TestProofFadesAndIsContradicted(t *testing.T) {
	r, now := newRig(t), time.Now()
	r.try(&Source{Peer: "p"}, trial.Rejected)
	require.Empty(t, r.lessons(now), "a peer's recipe enters only if it is accepted")
	r.try(nil, trial.Accepted)
	r.try(&Source{Peer: "p"}, trial.Accepted)
	l := r.lessons(now)[0]
	require.Equal(t, Proven, l.Status)
	require.InDelta(t, 0.5, l.Effect.Mean, 1e-6)
	require.Nil(t, l.Source, "a peer cannot withdraw what was proven here first")

	old := r.lessons(now.Add(2 * halfLife))[0]
	require.Equal(t, Faded, old.Status)
	require.Less(t, old.Effect.Lower, l.Effect.Lower)
	r.try(nil, trial.Rejected)
	require.Equal(t, Contradicted, r.lessons(now)[0].Status)
}

func TestOnlyTheDifferenceFromControlsCounts(t *testing.T) {
	r := newRig(t)
	r.advise(150, -1, func(bool) float64 { return 0.6 })
	require.Equal(t, Unproven, r.lessons(time.Now())[0].Status, "all agents improved, advised or not")

	r = newRig(t)
	r.advise(150, -1, func(control bool) float64 { return map[bool]float64{true: 0.1, false: 0.6}[control] })
	l := r.lessons(time.Now())[0]
	require.Equal(t, Proven, l.Status)
	require.True(t, l.Advised.Lower < 0.5 && 0.5 < l.Advised.Upper)
	_, controlled, err := r.Audit(r.record(), r.ask, r.lots, time.Now())
	require.NoError(t, err)
	require.Equal(t, 1, controlled)
}

func TestAnAuditSamples(t *testing.T) {
	r := newRig(t)
	r.advise(window+20, -1, func(bool) float64 { return r.lots.Float64() - 0.5 })
	honest := r.record()
	require.Equal(t, window, honest.Assignments)
	inflated := honest
	inflated.Score += 0.6 * window
	for range 30 {
		sampled, controlled, err := r.Audit(honest, r.ask, r.lots, time.Now())
		require.NoError(t, err)
		require.Equal(t, []int{MaxSample, 0}, []int{sampled, controlled})
		_, _, err = r.Audit(inflated, r.ask, r.lots, time.Now())
		require.ErrorIs(t, err, ErrLie)
	}
	r.advise(1, -1, func(bool) float64 { return -1 })
	_, _, err := r.Audit(honest, r.ask, r.lots, time.Now().Add(2*maxLag))
	require.ErrorContains(t, err, "leaves out")
}

func TestLeavingBadOutcomesOpenProvesNothing(t *testing.T) {
	r := newRig(t)
	r.advise(200, 0, func(control bool) float64 {
		if control {
			return 0
		}
		return 2*float64(r.lots.IntN(2)) - 1
	})
	require.Positive(t, r.record().Score)
	_, controlled, err := r.Audit(r.record(), r.ask, r.lots, time.Now())
	require.NoError(t, err)
	require.Zero(t, controlled)
}

func FuzzAudit(f *testing.F) {
	r := newRig(f)
	r.advise(5, -1, func(bool) float64 { return 0.5 })
	_, settled := r.Window(r.Through)
	openings, _ := r.ask(settled)
	answer, _ := json.Marshal(openings)
	f.Add([]byte(r.record().JSON()), answer)
	f.Fuzz(func(t *testing.T, claimed, answer []byte) {
		var record Record
		if json.Unmarshal(claimed, &record) != nil {
			return
		}
		_, controlled, _ := r.Audit(record, func([]canon.CID) (openings []Opening, err error) {
			err = json.Unmarshal(answer, &openings)
			return openings, err
		}, r.lots, time.Now())
		require.Zero(t, controlled)
	})
}

func TestAHistoryIsBoundedAndReadsOnOnceStored(t *testing.T) {
	r := newRig(t)
	for range keptCommitments + 20 {
		r.update(func(tx *store.Tx) error {
			id, err := r.Assign(tx, checkers, nil, Assignment{}, time.Now())
			r.Add(r.Size, feed.Entry{Kind: KindOffer, CID: id})
			return errors.Join(err, r.SettleAdvice(tx, id, 0, time.Now()))
		})
	}
	require.Len(t, r.Commitments, keptCommitments)
	require.Len(t, r.Offers, keptOffers)

	open := canon.Sum([]byte("open"))
	r.Add(r.Size, feed.Entry{Kind: feed.KindAssignment, CID: open, Time: time.Now().Unix()})
	honest := r.record()
	stored, err := json.Marshal(&r.History)
	require.NoError(t, err)
	r.History = History{}
	require.NoError(t, json.Unmarshal(stored, &r.History))
	r.Add(r.Size, feed.Entry{Kind: feed.KindOutcome, Subject: string(open), CID: open, Time: time.Now().Unix()})
	require.True(t, r.Settled([]canon.CID{open}))
	_, _, err = r.Audit(honest, r.ask, r.lots, time.Now())
	require.NoError(t, err)

	honest.Through = r.Commitments[10].Assignment.Index
	_, _, err = r.Audit(honest, r.ask, r.lots, time.Now())
	require.ErrorContains(t, err, "leaves out", "what can no longer be checked is no lie")

	restored := r.record() // it lacks the opening of one
	restored.Settled++
	for range 20 {
		_, _, err = r.Audit(restored, r.ask, r.lots, time.Now())
		require.Error(t, err)
		require.NotErrorIs(t, err, ErrLie)
	}
}

func TestAnEntryMadeDuringAnImportKeepsItsEvidence(t *testing.T) {
	r, now := newRig(t), time.Now()
	var e Entry
	r.update(func(tx *store.Tx) error {
		id, err := r.Assign(tx, checkers, &Source{Peer: "p"}, Assignment{Trial: true}, now)
		require.NoError(t, err)
		_, err = Change(tx, checkers, now, func(e *Entry) { e.Reports++ })
		require.NoError(t, errors.Join(err, r.SettleTrial(tx, id, trial.Result{Verdict: trial.Accepted}, now)))
		e, _, err = Find(tx, checkers.ID())
		return err
	})
	require.NoError(t, Offer{Subject: e.Subject, Tag: e.Tag, Evidence: e.Evidence}.Check(&r.History, r.ask))
}

func TestAPeerCannotWithdrawWhatAdviceHasProven(t *testing.T) {
	r := newRig(t)
	r.advise(150, -1, func(control bool) float64 { return map[bool]float64{true: 0.1, false: 0.6}[control] })
	r.try(&Source{Peer: "p"}, trial.Accepted)
	require.Nil(t, r.lessons(time.Now())[0].Source)
}

func TestTheBookIsPagedAndMakesRoom(t *testing.T) {
	r, now := newRig(t), time.Now()
	subject := func(i int) Subject {
		return Subject{Topic{Field: []string{"shop", "Bank"}[i%2], Category: fmt.Sprintf("%04d", i)}, checkers.Recipe}
	}
	for first := 0; first < maxEntries; first += 500 { // as a store without the contents has them
		r.update(func(tx *store.Tx) (err error) {
			for i := first; i < first+500; i++ {
				err = errors.Join(err, entries.Put(tx, string(subject(i).ID()), Entry{Subject: subject(i), Updated: now.Add(time.Duration(i))}))
			}
			return errors.Join(err, counts.Put(tx, "entries", maxEntries))
		})
	}
	require.NoError(t, Prepare(r.db))
	r.update(func(tx *store.Tx) error {
		page, more, err := Page(tx, "", subject(maxEntries-3).ID(), 2)
		require.NoError(t, err)
		require.True(t, more)
		require.Equal(t, []Subject{subject(maxEntries - 1), subject(0)}, []Subject{page[0].Subject, page[1].Subject})
		page, more, err = Page(tx, "BANK", subject(maxEntries-3).ID(), 1)
		require.True(t, err == nil && len(page) == 1 && !more)

		_, err = Change(tx, checkers, now, func(*Entry) {})
		require.ErrorIs(t, err, ErrFull)
		_, err = Change(tx, checkers, now.Add(2*Validity), func(*Entry) {})
		require.NoError(t, err)
		_, _, err = Page(tx, "", subject(0).ID(), 1)
		require.ErrorIs(t, err, ErrNoEntry)
		return nil
	})
}
