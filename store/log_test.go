package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/trust/merkle"
)

func TestLogAgreesWithTheReferenceTree(t *testing.T) {
	const log = Log("test")
	db, reference := open(t, t.TempDir()), testonly.New(rfc6962.DefaultHasher)
	var all [][]byte
	rapid.Check(t, func(t *rapid.T) {
		var batch [][]byte
		for range rapid.IntRange(1, 9).Draw(t, "batch") {
			batch = append(batch, fmt.Append(nil, "entry ", len(all)+len(batch)))
		}
		all = append(all, batch...)
		reference.AppendData(batch...)
		require.NoError(t, db.Update(func(tx *Tx) error {
			_, err := log.Append(tx, batch...)
			return err
		}))
		size := rapid.Uint64Range(1, reference.Size()).Draw(t, "size")
		index := rapid.Uint64Range(0, size-1).Draw(t, "index")
		require.NoError(t, db.View(func(tx *Tx) error {
			tree, err := log.Tree(tx)
			require.NoError(t, err)
			require.Equal(t, reference.Hash(), merkle.Root(tree))

			prefix, err := log.Range(tx, 0, size)
			require.NoError(t, err)
			require.Equal(t, reference.HashAt(size), merkle.Root(prefix))

			path, err := log.Inclusion(tx, index, size)
			require.NoError(t, err)
			at := merkle.Checkpoint{Size: size, Root: reference.HashAt(size)}
			require.NoError(t, at.VerifyInclusion(index, merkle.LeafHash(all[index]), path))

			path, err = log.Consistency(tx, index+1, size)
			require.NoError(t, err)
			require.NoError(t, at.VerifyConsistency(merkle.Checkpoint{Size: index + 1, Root: reference.HashAt(index + 1)}, path))

			return log.Scan(tx, index, func(i uint64, _, entry []byte) bool {
				require.Equal(t, index, i)
				require.Equal(t, all[index], entry)
				return false
			})
		}))
	})
}

func TestAPrunedLogProvesWhatItRetains(t *testing.T) {
	db, logs := open(t, t.TempDir()), 0
	rapid.Check(t, func(t *rapid.T) {
		logs++
		log, reference, first := Log(fmt.Sprint(logs)), testonly.New(rfc6962.DefaultHasher), uint64(0)
		for range 3 {
			batch := slices.Repeat([][]byte{fmt.Append(nil, reference.Size())}, rapid.IntRange(1, 20).Draw(t, "batch"))
			reference.AppendData(batch...)
			require.NoError(t, db.Update(func(tx *Tx) error {
				_, err := log.Append(tx, batch...)
				return err
			}))
			first = rapid.Uint64Range(first, reference.Size()).Draw(t, "first")
			require.NoError(t, log.Prune(db, first))
		}
		require.NoError(t, db.View(func(tx *Tx) error {
			for index := range reference.Size() {
				if _, err := log.Entry(tx, index); index < first {
					require.ErrorIs(t, err, ErrPruned)
					continue
				}
				want, _ := reference.InclusionProof(index, reference.Size())
				got, err := log.Inclusion(tx, index, reference.Size())
				require.NoError(t, err)
				require.Equal(t, fmt.Sprint(want), fmt.Sprint(got))
			}
			keys := 0
			require.NoError(t, tx.scan(log.prefix(), log.prefix(), func(string, []byte) (bool, error) { keys++; return true, nil }))
			require.Equal(t, int(reference.Size()-first)+bits.OnesCount64(first), keys)
			return log.check(tx)
		}))
	})
}

func TestCheckFindsDamageInADumpThatWasLoaded(t *testing.T) {
	const log = Log("test")
	db := open(t, t.TempDir())
	require.NoError(t, db.Update(func(tx *Tx) error {
		_, err1 := log.Append(tx, []byte("first entry"), []byte("second entry"), []byte("third entry"))
		_, err2 := Records("records").Put(tx, []byte("a record"))
		_, err3 := Records("records").Put(tx, nil)
		return errors.Join(err1, err2, err3, numbers.Put(tx, "n", 123456))
	}))
	var dump bytes.Buffer
	require.NoError(t, db.Dump(&dump))
	for damaged, want := range map[string]string{"": "", "second": "entry 1 of log test", "a record": "records:", "123456": "numbers:n"} {
		dir, faults := t.TempDir(), ""
		require.NoError(t, Load(dir, strings.NewReader(strings.Replace(dump.String(), damaged, strings.Repeat("?", len(damaged)), 1))))
		keys, err := open(t, dir).Check(func(err error) { faults += err.Error() })
		require.NoError(t, err)
		require.Equal(t, 8, keys)
		require.Contains(t, faults, want)
		require.Equal(t, want == "", faults == "")
	}
}
