package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/proof"

	"github.com/surety-network/surety/trust/merkle"
)

// Log is a named, append-only Merkle log. Names have no colon.
//
// Each entry is stored under one key, behind the hashes of the subtrees that
// it completes, so an append writes one pair and any hash is one read away.
// The tree's right edge has a key of its own.
type Log string

func (l Log) prefix() string { return "log:" + string(l) + ":" }

func (l Log) key(index uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(l.prefix()), index))
}

// hashBytes returns the length of the hashes stored before the entry at index.
func hashBytes(index uint64) int { return (bits.TrailingZeros64(^index) + 1) * merkle.HashSize }

// Tree returns the whole log as a range, whose End is the log's size.
func (l Log) Tree(tx *Tx) (*merkle.Range, error) {
	tree := merkle.EmptyRange(0)
	_, err := tx.read(l.prefix(), func(edge []byte) (err error) {
		if len(edge) < 8 {
			return fmt.Errorf("log %s is damaged: its size is missing", l)
		}
		hashes := slices.Collect(slices.Chunk(bytes.Clone(edge[8:]), merkle.HashSize))
		tree, err = merkle.NewRange(0, binary.BigEndian.Uint64(edge), hashes)
		return err
	})
	return tree, err
}

// Append adds entries and returns the log's new Tree.
func (l Log) Append(tx *Tx, entries ...[]byte) (*merkle.Range, error) {
	tree, err := l.Tree(tx)
	if err != nil || len(entries) == 0 {
		return tree, err
	}
	for _, entry := range entries {
		index := tree.End()
		value := make([]byte, 0, hashBytes(index)+len(entry))
		keep := func(_ compact.NodeID, hash []byte) { value = append(value, hash...) }
		if err := tree.Append(merkle.LeafHash(entry), keep); err != nil {
			return nil, err
		}
		if err := tx.write(l.key(index), append(value, entry...)); err != nil {
			return nil, err
		}
	}
	edge := binary.BigEndian.AppendUint64(nil, tree.End())
	return tree, tx.write(l.prefix(), append(edge, bytes.Join(tree.Hashes(), nil)...))
}

// Scan visits the retained entries from index from, until fn returns false. The
// leaf hash is the one recorded at the append. Fn must not keep either slice.
func (l Log) Scan(tx *Tx, from uint64, fn func(index uint64, leafHash, entry []byte) bool) error {
	first, err := l.First(tx)
	if err != nil {
		return err
	}
	return l.scan(tx, max(from, first), func(index uint64, hashes, entry []byte) (bool, error) {
		return fn(index, hashes[:merkle.HashSize], entry), nil
	})
}

func (l Log) scan(tx *Tx, from uint64, fn func(index uint64, hashes, entry []byte) (bool, error)) error {
	after := l.prefix()
	if from > 0 {
		after = l.key(from - 1)
	}
	return tx.scan(l.prefix(), after, func(key string, value []byte) (bool, error) {
		index := binary.BigEndian.Uint64([]byte(key[len(key)-8:]))
		if len(value) < hashBytes(index) {
			return false, l.damaged(index)
		}
		return fn(index, value[:hashBytes(index)], value[hashBytes(index):])
	})
}

// Entry returns the entry at index.
func (l Log) Entry(tx *Tx, index uint64) ([]byte, error) {
	if first, err := l.First(tx); err != nil || index < first {
		return nil, cmp.Or(err, ErrPruned)
	}
	value, err := l.stored(tx, index)
	if err != nil {
		return nil, err
	}
	return value[hashBytes(index):], nil
}

// Range returns the leaves [begin, end) as a range.
func (l Log) Range(tx *Tx, begin, end uint64) (*merkle.Range, error) {
	hashes, err := l.hashes(tx, compact.RangeNodes(begin, end, nil))
	if err != nil {
		return nil, err
	}
	return merkle.NewRange(begin, end, hashes)
}

// Inclusion returns the RFC 6962 audit path of index in the first size entries.
func (l Log) Inclusion(tx *Tx, index, size uint64) ([][]byte, error) {
	nodes, err := proof.Inclusion(index, size)
	if err != nil {
		return nil, err
	}
	return l.path(tx, nodes)
}

// Consistency returns the RFC 6962 proof that the log at size extends the log at older.
func (l Log) Consistency(tx *Tx, older, size uint64) ([][]byte, error) {
	nodes, err := proof.Consistency(older, size)
	if err != nil {
		return nil, err
	}
	return l.path(tx, nodes)
}

// Drop deletes the log. It is not atomic: the name is unusable until it succeeds.
func (l Log) Drop(db *DB) error { return db.drop(l.prefix()) }

func (l Log) path(tx *Tx, nodes proof.Nodes) ([][]byte, error) {
	hashes, err := l.hashes(tx, nodes.IDs)
	if err != nil {
		return nil, err
	}
	return nodes.Rehash(hashes, merkle.NodeHash)
}

func (l Log) hashes(tx *Tx, ids []compact.NodeID) ([][]byte, error) {
	hashes := make([][]byte, len(ids))
	for i, id := range ids {
		_, end := id.Coverage()
		value, err := l.stored(tx, end-1)
		if err != nil {
			return nil, err
		}
		hashes[i] = value[id.Level*merkle.HashSize:][:merkle.HashSize]
	}
	return hashes, nil
}

func (l Log) stored(tx *Tx, index uint64) (value []byte, err error) {
	_, err = tx.read(l.key(index), func(data []byte) error {
		value = bytes.Clone(data)
		return nil
	})
	if err == nil && len(value) < hashBytes(index) {
		err = l.damaged(index)
	}
	return value, err
}

func (l Log) damaged(index uint64) error {
	return fmt.Errorf("entry %d of log %s is missing or damaged", index, l)
}
