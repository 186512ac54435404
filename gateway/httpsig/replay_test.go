package httpsig

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/store"
)

func openStore(t *testing.T) *store.DB {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// restart keeps only what is on disk, as a crash does.
func restart(t *testing.T, db *store.DB) *Replays {
	r, err := OpenReplays(db)
	require.NoError(t, err)
	return r
}

func id(n int) (id ID) {
	binary.BigEndian.PutUint64(id[:], uint64(n)+1)
	return id
}

func TestReplayFailsAcrossARestart(t *testing.T) {
	db := openStore(t)
	r, now := restart(t, db), time.Now()
	used := []time.Time{now, now, now.Add(-time.Minute), now.Add(time.Minute)}
	for n, created := range used {
		require.NoError(t, r.Accept("a", id(n), created, now))
		require.ErrorIs(t, r.Accept("a", id(n), created, now), ErrReplay)
	}
	r, now = restart(t, db), time.Now()
	for n, created := range used {
		require.ErrorIs(t, r.Accept("a", id(n), created, now), ErrReplay)
	}
	require.NoError(t, r.Accept("a", id(9), now, now), "neither the restart nor a fast clock locks the caller out")
	require.NoError(t, r.Accept("b", id(10), now.Add(-time.Minute), now), "one caller's mark does not bind another")
}

func TestOneOfManyCopiesPasses(t *testing.T) {
	r, now := restart(t, openStore(t)), time.Now()
	var passed atomic.Int32
	var wg sync.WaitGroup
	for range 32 {
		wg.Go(func() {
			if r.Accept("a", id(0), now, now) == nil {
				passed.Add(1)
			}
		})
	}
	wg.Wait()
	require.EqualValues(t, 1, passed.Load())
}

func TestMemoryIsBounded(t *testing.T) {
	db := openStore(t)
	r, start := restart(t, db), time.Now().Add(-time.Hour)
	at := func(n int) time.Time { return start.Add(time.Duration(n) * time.Millisecond) }
	for n := range 2 * maxRemembered {
		require.NoError(t, r.Accept("a", id(n), at(n), at(n)))
	}
	require.LessOrEqual(t, len(r.callers["a"].seen), maxRemembered)
	require.ErrorIs(t, r.Accept("a", id(0), at(0), at(2*maxRemembered)), ErrReplay)

	r.forget(time.Now())
	require.NoError(t, r.sweep(time.Now().Unix()))
	require.Empty(t, r.callers)
	require.Empty(t, restart(t, db).callers)
}
