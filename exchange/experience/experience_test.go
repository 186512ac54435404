package experience

import (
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
		r.Add(r.Size(), e)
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
	assignments, _, settled := r.Window(r.Size())
	openings, _ := r.ask(settled)
	return Tally(r.Size(), assignments, openings)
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
	_, _, settled := r.Window(r.Size())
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
