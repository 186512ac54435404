package store

import (
	"errors"
	"slices"

	"github.com/transparency-dev/merkle/compact"
)

// ErrPruned means that a log no longer holds an entry, only its share in the hashes.
var ErrPruned = errors.New("the entry is older than what the log retains")

const firsts = Table[uint64]("log-first")

// First returns the index of the oldest entry that the log retains.
func (l Log) First(tx *Tx) (uint64, error) {
	first, _, err := firsts.Get(tx, string(l))
	return first, err
}

// Prune deletes the entries before an index. It keeps the hashes that cover
// them, at most one a level, so the root stays the same, every later entry can
// still be proven, and Range(0, First) still answers.
func (l Log) Prune(db *DB, before uint64) error {
	const step = 2048
	for more := true; more; {
		err := db.Update(func(tx *Tx) error {
			first, err1 := l.First(tx)
			tree, err2 := l.Tree(tx)
			if err := errors.Join(err1, err2); err != nil {
				return err
			}
			next := min(before, tree.End(), first+step)
			if more = next > first; !more {
				return nil
			}
			return errors.Join(l.prune(tx, first, next), firsts.Put(tx, string(l), next))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l Log) prune(tx *Tx, first, next uint64) error {
	indexes, keep := coverKeys(first), coverKeys(next)
	for index := first; index < next; index++ {
		indexes = append(indexes, index)
	}
	for _, index := range indexes {
		var hashes []byte // nil deletes
		if slices.Contains(keep, index) {
			value, err := l.stored(tx, index)
			if err != nil {
				return err
			}
			hashes = value[:hashBytes(index)]
		}
		if err := tx.write(l.key(index), hashes); err != nil {
			return err
		}
	}
	return nil
}

// coverKeys returns the indexes under which the hashes of [0, size) are stored.
func coverKeys(size uint64) (indexes []uint64) {
	for _, id := range compact.RangeNodes(0, size, nil) {
		_, end := id.Coverage()
		indexes = append(indexes, end-1)
	}
	return indexes
}
