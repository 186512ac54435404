package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const numbers = Table[int]("numbers")

func open(t testing.TB, dir string) *DB {
	t.Helper()
	db, err := Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestOneProcessHasTheStore(t *testing.T) {
	dir := t.TempDir()
	open(t, dir)
	_, err := Open(dir)
	require.ErrorIs(t, err, ErrLocked)
}

func TestCloseReturnsWhenTheFolderIsGone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	db, err := Open(dir)
	require.NoError(t, err)
	if err := os.RemoveAll(dir); err != nil {
		require.NoError(t, db.Close())
		t.Skip("this system keeps open files from being removed")
	}
	require.ErrorIs(t, db.Close(), os.ErrNotExist)
}

func TestAnotherFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir)
	require.NoError(t, meta.Write(db, "format", Format+1))
	require.NoError(t, db.Close())
	_, err := Open(dir)
	require.ErrorContains(t, err, "upgrade surety")
}

func TestEmptyLogFilesOfACrashAreNoObstacle(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir)
	require.NoError(t, numbers.Write(db, "kept", 7))
	require.NoError(t, db.Close())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "00099.mem"), nil, 0o600))
	kept, _, err := numbers.Read(open(t, dir), "kept")
	require.NoError(t, err)
	require.Equal(t, 7, kept)
}

func TestConcurrentUpdatesAreSerialAndFailAlone(t *testing.T) {
	db, refused := open(t, t.TempDir()), errors.New("refused")
	var committed []int
	aborted := 0
	var wg sync.WaitGroup
	for i := range 300 {
		wg.Go(func() {
			err := db.Update(func(tx *Tx) error {
				count, _, err := numbers.Get(tx, "count")
				tx.OnCommit(func() { committed = append(committed, count) })
				tx.OnAbort(func() { aborted++ })
				if err = errors.Join(err, numbers.Put(tx, "count", count+1)); i%3 == 0 {
					return refused
				}
				return err
			})
			assert.Equal(t, i%3 == 0, errors.Is(err, refused))
		})
	}
	wg.Wait()
	count, _, err := numbers.Read(db, "count")
	require.NoError(t, err)
	require.Equal(t, 200, count)
	require.Len(t, committed, 200)
	require.Equal(t, 100, aborted)
	require.True(t, slices.IsSorted(committed), "hooks run in commit order")
}

func TestTheLargestUpdatesFitBehindAFullGroup(t *testing.T) {
	db := open(t, t.TempDir())
	fill := func(cost, valueSize int) *update {
		return &update{fn: func(tx *Tx) (err error) {
			for i := 0; tx.cost+valueSize+120 < cost && err == nil; i++ {
				err = tx.write(fmt.Sprint(cost, i), make([]byte, valueSize))
			}
			return err
		}}
	}
	for _, valueSize := range []int{1, 4000} {
		batch := []*update{fill(maxGroup, valueSize), fill(MaxUpdate, valueSize)}
		require.Equal(t, 2, db.commit(batch))
		require.NoError(t, batch[1].err)
	}
	require.ErrorContains(t, db.Update(fill(2*MaxUpdate, 100).fn), "over the store's limit")
}

func TestANearlyFullDiskRefusesWritesAndLosesNothing(t *testing.T) {
	db := open(t, t.TempDir())
	require.NoError(t, numbers.Write(db, "a", 1))
	db.disk.reserve, db.disk.checked = math.MaxUint64, time.Time{}
	require.ErrorIs(t, numbers.Write(db, "a", 2), ErrDiskFull)
	a, _, err := numbers.Read(db, "a")
	require.NoError(t, err)
	require.Equal(t, 1, a)
	db.disk.reserve = DiskReserve
	require.NoError(t, numbers.Write(db, "a", 3))
}

func TestScanMergesStagedWritesWithStoredOnes(t *testing.T) {
	db, model := open(t, t.TempDir()), map[string]int{}
	keys := rapid.StringMatching(`[ab]{1,3}`)
	rapid.Check(t, func(t *rapid.T) {
		writes := rapid.MapOf(keys, rapid.IntRange(0, 3)).Draw(t, "writes") // 0 deletes
		prefix, after := rapid.StringMatching(`[ab]?`).Draw(t, "prefix"), rapid.StringMatching(`[ab]{0,2}`).Draw(t, "after")
		got := []string{}
		require.NoError(t, db.Update(func(tx *Tx) (err error) {
			for key, value := range writes {
				if model[key] = value; value == 0 {
					err = errors.Join(err, numbers.Delete(tx, key))
				} else {
					err = errors.Join(err, numbers.Put(tx, key, value))
				}
			}
			return errors.Join(err, numbers.Scan(tx, prefix, after, func(key string, value int) bool {
				got = append(got, fmt.Sprint(key, value))
				return true
			}))
		}))
		want := []string{}
		for _, key := range slices.Sorted(maps.Keys(model)) {
			if model[key] != 0 && key > after && strings.HasPrefix(key, prefix) {
				want = append(want, fmt.Sprint(key, model[key]))
			}
		}
		require.Equal(t, want, got)
	})
}

func TestOverwritingKeepsTheDiskBounded(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir)
	for i := range 1000 { // 500 MiB, half of it in the value log
		require.NoError(t, db.Update(func(tx *Tx) error {
			return errors.Join(tx.write("small", bytes.Repeat([]byte{byte(i)}, largeValue-1)), tx.write("large", make([]byte, largeValue)))
		}))
	}
	require.Eventually(t, func() bool {
		db.collect(t.Context())
		tables, _ := filepath.Glob(filepath.Join(dir, "*.sst"))
		logs, _ := filepath.Glob(filepath.Join(dir, "*.vlog"))
		return len(tables) <= 13 && len(logs) <= 9
	}, 10*time.Second, 50*time.Millisecond)
}

func TestUpdatesInOneCallKeepTheirOrderAndTheirOwnErrors(t *testing.T) {
	db, refused := open(t, t.TempDir()), errors.New("refused")
	add := func(digit int, result error) func(*Tx) error {
		return func(tx *Tx) error {
			sum, _, err := numbers.Get(tx, "sum")
			// Large enough that the list needs several commits.
			_, padErr := Records("pad").Put(tx, bytes.Repeat([]byte{byte(digit)}, maxGroup/2))
			return errors.Join(err, padErr, numbers.Put(tx, "sum", 10*sum+digit), result)
		}
	}
	errs := db.UpdateAll(add(1, nil), add(2, refused), add(3, nil), add(4, nil), add(5, nil), add(6, nil))
	require.ErrorIs(t, errs[1], refused)
	require.NoError(t, errors.Join(slices.Delete(errs, 1, 2)...))
	sum, _, err := numbers.Read(db, "sum")
	require.NoError(t, err)
	require.Equal(t, 13456, sum)
	require.Empty(t, db.UpdateAll())
}

func TestSheddingDuringCompactionLosesNothing(t *testing.T) {
	const texts, count = Table[string]("texts"), 1000 // enough to fill Badger's first level
	db := open(t, t.TempDir())
	text := func(i int) string { return strings.Repeat(fmt.Sprintf("%04d", i), 25<<10) }
	for i := range count {
		require.NoError(t, texts.Write(db, fmt.Sprint(i), text(i)))
		if i%4 == 0 {
			db.Shed()
		}
	}
	require.NotEmpty(t, db.kv.Tables())
	for i := range count {
		got, _, err := texts.Read(db, fmt.Sprint(i))
		require.NoError(t, err)
		require.Equal(t, text(i), got)
	}
}
