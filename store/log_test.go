package store

import (
	"fmt"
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
