// Package merkle holds the RFC 6962 tree and the C2SP checkpoints that both
// the journal and the feed are built on.
package merkle

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"
	"golang.org/x/mod/sumdb/tlog"
)

// HashSize is the length of every hash in a tree.
const HashSize = tlog.HashSize

// MaxSize bounds a log, so that sizes stay exact as JSON numbers.
const MaxSize = 1 << 50

// Range is a run of leaves, held as the roots of the perfect subtrees that
// cover it. Adjacent ranges merge; one that starts at 0 has a root.
type Range = compact.Range

// ranges is shared because only ranges of one factory merge.
var ranges = &compact.RangeFactory{Hash: NodeHash}

// LeafHash returns the hash of an entry.
func LeafHash(entry []byte) []byte {
	hash := tlog.RecordHash(entry)
	return hash[:]
}

// NodeHash returns the hash of two adjacent subtrees.
func NodeHash(left, right []byte) []byte {
	hash := tlog.NodeHash(tlog.Hash(left), tlog.Hash(right))
	return hash[:]
}

// EmptyRange returns the range of no leaves at begin.
func EmptyRange(begin uint64) *Range { return ranges.NewEmptyRange(begin) }

// NewRange returns the range [begin, end) that hashes cover.
func NewRange(begin, end uint64, hashes [][]byte) (*Range, error) {
	for _, hash := range hashes {
		if len(hash) != HashSize {
			return nil, fmt.Errorf("a hash has %d bytes, not %d", len(hash), HashSize)
		}
	}
	// A range grows in place, so it gets its own slice.
	return ranges.NewRange(begin, end, append([][]byte(nil), hashes...))
}

// Root returns the root of the tree whose leaves are r, which starts at 0.
func Root(r *Range) []byte {
	if root, _ := r.GetRootHash(nil); root != nil {
		return root
	}
	return rfc6962.DefaultHasher.EmptyRoot()
}

// VerifyInclusion checks an RFC 6962 audit path from the leaf at index to c.
func (c Checkpoint) VerifyInclusion(index uint64, leafHash []byte, path [][]byte) error {
	return proof.VerifyInclusion(rfc6962.DefaultHasher, index, c.Size, leafHash, path, c.Root)
}

// VerifyConsistency checks an RFC 6962 proof that c extends older.
func (c Checkpoint) VerifyConsistency(older Checkpoint, path [][]byte) error {
	return proof.VerifyConsistency(rfc6962.DefaultHasher, older.Size, c.Size, path, older.Root, c.Root)
}

// Span is a run of entries with the hashes of all that lies on either side.
// It verifies against a checkpoint with no other state, however much of the
// log the reader lacks; with no entries it is a consistency proof.
type Span struct {
	Start   uint64   `json:"start"`
	Left    [][]byte `json:"left,omitempty"` // covers [0, Start)
	Entries [][]byte `json:"entries,omitempty"`
	Right   [][]byte `json:"right,omitempty"` // covers [End, size)
}

// End returns the index after the last entry.
func (s Span) End() uint64 { return s.Start + uint64(len(s.Entries)) }

// Verify checks that s is part of the log at c.
func (s Span) Verify(c Checkpoint) error {
	if s.Start > c.Size || s.End() > c.Size {
		return fmt.Errorf("entries from %d lie past the log's size %d", s.Start, c.Size)
	}
	whole, err := s.Prefix(s.End())
	if err != nil {
		return err
	}
	right, err := NewRange(s.End(), c.Size, s.Right)
	if err != nil {
		return err
	}
	if err := whole.AppendRange(right, nil); err != nil {
		return err
	}
	if !bytes.Equal(Root(whole), c.Root) {
		return errors.New("the entries do not hash to the checkpoint's root")
	}
	return nil
}

// Prefix returns the range [0, size), for a size from Start to End.
func (s Span) Prefix(size uint64) (*Range, error) {
	r, err := NewRange(0, s.Start, s.Left)
	if err != nil {
		return nil, err
	}
	return r, extend(r, s.Entries[:size-s.Start])
}

// At returns the span of no entries at index, from Start to End, in a log of
// the given size: the proof of what that log's root was at index.
func (s Span) At(index, size uint64) (Span, error) {
	left, err := s.Prefix(index)
	if err != nil {
		return Span{}, err
	}
	rest, err := NewRange(s.End(), size, s.Right)
	if err != nil {
		return Span{}, err
	}
	right := EmptyRange(index)
	err = errors.Join(extend(right, s.Entries[index-s.Start:]), right.AppendRange(rest, nil))
	return Span{Start: index, Left: left.Hashes(), Right: right.Hashes()}, err
}

func extend(r *Range, entries [][]byte) error {
	for _, entry := range entries {
		if err := r.Append(LeafHash(entry), nil); err != nil {
			return err
		}
	}
	return nil
}
