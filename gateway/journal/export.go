package journal

import (
	"bufio"
	"errors"
	"io"
	"math/bits"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/merkle"
)

// An export is JSON Lines: a header, then one Line for each entry.
//
// The lines walk the tree from the root, left to right. Each carries the part
// of its inclusion proof that earlier lines have not given, on average one
// hash. So every entry is proved as it is read, and the first that fails is the
// first that was touched, even if the hashes around it were made to fit.

// header is the first line of an export, or all of a receipt.
type header struct {
	Receipt
	Anchor Anchor `json:"anchor,omitzero"`
	// Pruned is the signed checkpoint of the entries that are left out, so that
	// nobody else can leave any out. Parts has the hashes of the tree cut there.
	Pruned string   `json:"pruned,omitzero"`
	Parts  [][]byte `json:"parts,omitempty"`
}

// prunedKind begins the origin of that checkpoint, after the SCID.
const prunedKind = "pruned-"

// Line is one entry of an export or a receipt.
type Line struct {
	N     uint64         `json:"n,omitzero"` // from 1
	Entry jsontext.Value `json:"entry,omitzero"`
	Path  [][]byte       `json:"path,omitempty"` // from the leaf upwards
}

// leafHash ignores what JSON tools change: spacing, the spelling of escapes and
// the order of members, which is that of their names.
func (l Line) leafHash() []byte {
	entry := l.Entry.Clone()
	_ = entry.Format(jsontext.ReorderRawObjects(true)) // what is not JSON hashes as it is, and fails
	return merkle.LeafHash(entry)
}

type subtree struct {
	begin, end uint64
	hash       []byte
}

// walk holds the subtrees that are yet to be visited, the leftmost last.
type walk []subtree

// next steps to the next leaf. It returns the subtree that the leaf begins,
// and the leaf's siblings within it from the top down, whose hashes are unset.
func (w *walk) next() (top subtree, siblings []subtree) {
	depth := len(*w) - 1
	top, *w = (*w)[depth], (*w)[:depth]
	for end := top.end; end-top.begin > 1; {
		middle := subtree{begin: top.begin, end: end}.middle()
		*w, end = append(*w, subtree{begin: middle, end: end}), middle
	}
	return top, (*w)[depth:]
}

// parts cuts a subtree into the fewest that each lie wholly before or from an
// index. It has hashOf fill in their hashes, left to right, and returns the whole's.
func (s subtree) parts(index uint64, hashOf func(subtree) []byte) []byte {
	if s.end <= index || s.begin >= index {
		return hashOf(s)
	}
	left := subtree{begin: s.begin, end: s.middle()}.parts(index, hashOf)
	return merkle.NodeHash(left, subtree{begin: s.middle(), end: s.end}.parts(index, hashOf))
}

func (s subtree) middle() uint64 { return s.begin + 1<<(bits.Len64(s.end-s.begin-1)-1) }

// Export writes all that the journal retains.
func (j *Journal) Export(w io.Writer, now time.Time) error {
	out := bufio.NewWriter(w)
	enc := jsontext.NewEncoder(out)
	err := j.DB.View(func(tx *store.Tx) error {
		first, rest, err := j.header(tx, now)
		if err != nil {
			return err
		}
		err = json.MarshalEncode(enc, first)
		scanErr := j.log.Scan(tx, 0, func(index uint64, _, entry []byte) bool {
			if err != nil || len(rest) == 0 {
				return false
			}
			line := Line{N: index + 1, Entry: entry}
			_, siblings := rest.next()
			for _, s := range slices.Backward(siblings) {
				line.Path = append(line.Path, j.hash(tx, s, &err))
			}
			if err == nil {
				err = json.MarshalEncode(enc, line)
			}
			return true
		})
		return errors.Join(err, scanErr)
	})
	return errors.Join(err, out.Flush())
}

func (j *Journal) header(tx *store.Tx, now time.Time) (h header, rest walk, err error) {
	head, c, headErr := j.head(tx, now)
	anchor, anchorErr := j.anchor(tx)
	first, err := j.log.First(tx)
	h.Head, h.Anchor = head, anchor
	if err = errors.Join(err, headErr, anchorErr); err != nil || first == 0 {
		return h, walk{{end: c.Size}}, err
	}
	signed, err := j.sign(tx, merkle.Checkpoint{Origin: prunedKind + c.Origin, Size: first, Root: j.hash(tx, subtree{end: first}, &headErr)}, now)
	h.Pruned = signed.Checkpoint
	subtree{end: c.Size}.parts(first, func(s subtree) []byte {
		if h.Parts = append(h.Parts, j.hash(tx, s, &headErr)); s.begin >= first {
			rest = slices.Insert(rest, 0, s)
		}
		return h.Parts[len(h.Parts)-1]
	})
	return h, rest, errors.Join(err, headErr)
}

// hash returns that of a subtree, or adds to failed.
func (j *Journal) hash(tx *store.Tx, s subtree, failed *error) (hash []byte) {
	r, err := j.log.Range(tx, s.begin, s.end)
	if err != nil {
		*failed = errors.Join(*failed, err)
		return nil
	}
	for _, left := range slices.Backward(r.Hashes()) {
		if hash == nil {
			hash = left
		} else {
			hash = merkle.NodeHash(left, hash)
		}
	}
	return hash
}
