package limits_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/store"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

func open(t *testing.T, dir string) *store.DB {
	db, err := store.Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func charge(l limits.Limit, amount string) limits.Charge {
	return limits.Charge{Limit: l, Amount: decimal.RequireFromString(amount)}
}

func spendIn(tx *store.Tx, now time.Time, charges ...limits.Charge) (limits.Reservation, []limits.Overrun, error) {
	draft, err := limits.Weigh(tx, now, charges)
	if err != nil {
		return nil, nil, err
	} else if len(draft.Overruns) > 0 {
		return nil, draft.Overruns, nil
	}
	held, err := draft.Reserve(tx)
	return held, nil, err
}

func spend(t *testing.T, db *store.DB, now time.Time, charges ...limits.Charge) (held limits.Reservation, over []limits.Overrun) {
	assert.NoError(t, db.Update(func(tx *store.Tx) (err error) {
		held, over, err = spendIn(tx, now, charges...)
		return err
	}))
	return held, over
}

func TestMoneyIsExactAndSurvivesARestart(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir)
	order := limits.Limit{Account: "order/7", Max: decimal.RequireFromString("0.3")}
	for _, amount := range []string{"0.1", "0.2"} {
		_, over := spend(t, db, noon, charge(order, amount))
		require.Empty(t, over)
	}
	require.NoError(t, db.Close())

	_, over := spend(t, open(t, dir), noon.AddDate(9, 0, 0), charge(order, "0.000000001"))
	require.Len(t, over, 1)
	require.True(t, over[0].Left.IsZero())
	require.Zero(t, over[0].RetryAfter, "a limit without a period never frees")
}

func TestConcurrentCallersNeverOverspend(t *testing.T) {
	db := open(t, t.TempDir())
	var passed atomic.Int64
	var wg sync.WaitGroup
	for range 64 {
		wg.Go(func() {
			for range 5 {
				if held, _ := spend(t, db, noon, charge(limits.Count("a", 100, time.Hour), "1")); held != nil {
					passed.Add(1)
				}
			}
		})
	}
	wg.Wait()
	require.EqualValues(t, 100, passed.Load())
}

func TestChargesToOneAccountAddUp(t *testing.T) {
	l := limits.Count("a", 3, time.Hour)
	_, over := spend(t, open(t, t.TempDir()), noon, charge(l, "2"), charge(l, "2"))
	require.Len(t, over, 1)
	require.Equal(t, 1, over[0].Index)
}

func TestSettlingFallsInThePeriodOfTheReservation(t *testing.T) {
	db := open(t, t.TempDir())
	l := limits.Count("a", 10, time.Hour)
	held, _ := spend(t, db, noon, charge(l, "10"))
	later := noon.Add(30 * time.Minute)
	require.NoError(t, db.Update(func(tx *store.Tx) error { return held[0].Settle(tx, later, decimal.NewFromInt(4)) }))

	held, _ = spend(t, db, later, charge(l, "6"))
	_, over := spend(t, db, later, charge(l, "4"))
	require.Equal(t, 31*time.Minute, over[0].RetryAfter)

	// What has aged out cannot be given back to a later period.
	later = later.Add(2 * time.Hour)
	spend(t, db, later, charge(l, "10"))
	require.NoError(t, db.Update(func(tx *store.Tx) error { return held.Release(tx, later) }))
	_, over = spend(t, db, later, charge(l, "1"))
	require.Len(t, over, 1)
}

func TestAfterARestoreCurrentPeriodsAreSpent(t *testing.T) {
	db := open(t, t.TempDir())
	require.NoError(t, db.Update(func(tx *store.Tx) error { return limits.Restored(tx, noon) }))
	one := charge(limits.Count("never used", 10, time.Hour), "1")
	_, over := spend(t, db, noon.Add(59*time.Minute), one)
	require.Equal(t, time.Minute, over[0].RetryAfter)
	_, over = spend(t, db, noon.Add(time.Hour), one)
	require.Empty(t, over)
}

// The ledger is held against a list of every amount with its exact time.
func TestWindowSlides(t *testing.T) {
	db := open(t, t.TempDir())
	run := 0
	rapid.Check(t, func(t *rapid.T) {
		run++
		period := time.Duration(rapid.IntRange(1, 120).Draw(t, "period")) * time.Minute
		l := limits.Count(strconv.Itoa(run), 20, period)
		type event struct {
			at     time.Time
			amount int64
		}
		var events []event
		within := func(now time.Time, span time.Duration) (sum int64) {
			for _, e := range events {
				if now.Sub(e.at) <= span {
					sum += e.amount
				}
			}
			return sum
		}
		steps := rapid.SliceOfN(rapid.Int64Range(0, int64(period/3)), 1, 40).Draw(t, "steps")
		amounts := rapid.SliceOfN(rapid.Int64Range(1, 9), len(steps), len(steps)).Draw(t, "amounts")
		now := noon
		require.NoError(t, db.Update(func(tx *store.Tx) error {
			for i, step := range steps {
				now = now.Add(time.Duration(step))
				c := limits.Charge{Limit: l, Amount: decimal.NewFromInt(amounts[i])}
				_, over, err := spendIn(tx, now, c)
				assert.NoError(t, err)
				if len(over) > 0 {
					assert.Greater(t, within(now, period+period/60)+amounts[i], int64(20), "refused although it fits")
					now = now.Add(over[0].RetryAfter)
					_, over, _ = spendIn(tx, now, c)
					assert.Empty(t, over, "refused after RetryAfter")
				}
				events = append(events, event{now, amounts[i]})
				assert.LessOrEqual(t, within(now, period), int64(20), "overspent")
			}
			return nil
		}))
	})
}

func TestASweepTakesOnlyWhatHasAgedOut(t *testing.T) {
	db := open(t, t.TempDir())
	hourly, daily, ever := limits.Count("a@b", 1, time.Hour), limits.Count("a", 1, 24*time.Hour), limits.Count("a", 1, 0)
	spend(t, db, noon, charge(hourly, "1"), charge(daily, "1"), charge(ever, "1"))
	require.NoError(t, limits.Sweep(db, noon.Add(2*time.Hour)))
	// Back at noon, only an account that is gone has room.
	_, over := spend(t, db, noon, charge(hourly, "1"), charge(daily, "1"), charge(ever, "1"))
	require.Len(t, over, 2)
	require.Equal(t, 1, over[0].Index)
}
