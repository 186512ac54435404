package journal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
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
}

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
		middle := top.begin + 1<<(bits.Len64(end-top.begin-1)-1)
		*w, end = append(*w, subtree{begin: middle, end: end}), middle
	}
	return top, (*w)[depth:]
}

// Export writes the whole journal as it is now.
func (j *Journal) Export(w io.Writer, now time.Time) error {
	out := bufio.NewWriter(w)
	enc := jsontext.NewEncoder(out)
	err := j.DB.View(func(tx *store.Tx) error {
		head, c, err := j.head(tx, now)
		if err != nil {
			return err
		}
		first := header{Receipt: Receipt{Head: head}}
		if first.Anchor, err = j.anchor(tx); err != nil {
			return err
		}
		err = json.MarshalEncode(enc, first)
		rest := walk{{end: c.Size}}
		scanErr := j.log.Scan(tx, 0, func(index uint64, _, entry []byte) bool {
			if err != nil || len(rest) == 0 {
				return false
			}
			line := Line{N: index + 1, Entry: entry}
			if line.Path, err = j.path(tx, &rest); err == nil {
				err = json.MarshalEncode(enc, line)
			}
			return true
		})
		return errors.Join(err, scanErr)
	})
	return errors.Join(err, out.Flush())
}

func (j *Journal) path(tx *store.Tx, rest *walk) (path [][]byte, err error) {
	_, siblings := rest.next()
	for _, s := range slices.Backward(siblings) {
		r, err := j.log.Range(tx, s.begin, s.end)
		if err != nil {
			return nil, err
		}
		var hash []byte
		for _, left := range slices.Backward(r.Hashes()) {
			if hash == nil {
				hash = left
			} else {
				hash = merkle.NodeHash(left, hash)
			}
		}
		path = append(path, hash)
	}
	return path, nil
}

// proves reports whether line is the walk's next leaf.
func (w *walk) proves(line Line) bool {
	top, siblings := w.next()
	if len(line.Path) != len(siblings) {
		return false
	}
	hash := line.leafHash()
	for i, sibling := range line.Path {
		if len(sibling) != merkle.HashSize {
			return false
		}
		siblings[len(siblings)-1-i].hash, hash = sibling, merkle.NodeHash(hash, sibling)
	}
	return bytes.Equal(hash, top.hash)
}

// VerifyFile checks an export or a receipt, with no node. It proves what the
// verdict's Signer signed, who must be signer unless that is empty.
// An error means that r is neither.
func VerifyFile(r io.Reader, signer did.SCID, now time.Time) (Verdict, error) {
	in := &reader{limit: io.LimitedReader{R: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}}
	in.dec = jsontext.NewDecoder(&in.limit)
	var first header
	if err := in.read(&first); err != nil || first.Checkpoint == "" {
		return Verdict{}, errors.Join(errors.New("not an exported journal or a receipt: it does not begin with a checkpoint"), err)
	}
	c, v, err := first.verify(now)
	switch {
	case err != nil:
		return Verdict{Problem: Unsigned, Detail: fmt.Sprintf("the checkpoint does not verify: %v", err)}, nil
	case signer != "" && !strings.HasPrefix(c.Origin, string(signer)+"/"):
		return Verdict{Problem: Unsigned, Signer: v.Signer, SignedAt: v.SignedAt, Detail: "another node signed it"}, nil
	case first.Entry == nil:
		return in.verifyLines(c, first.Anchor, v).anchored(first.Anchor), nil
	case c.VerifyInclusion(first.N-1, first.leafHash(), first.Path) != nil:
		return v.fail(Changed, first.N), nil //nolint:nilerr // a failed proof is a verdict
	}
	v.Proved = first.N
	return in.verifyEnd(v), nil
}

type reader struct {
	limit io.LimitedReader
	dec   *jsontext.Decoder
}

func (in *reader) read(into any) error {
	in.limit.N = maxValue
	return json.UnmarshalDecode(in.dec, into, json.RejectUnknownMembers(true))
}

func (in *reader) verifyLines(c merkle.Checkpoint, anchor Anchor, v Verdict) Verdict {
	rest, tree := walk{{end: c.Size, hash: c.Root}}, merkle.EmptyRange(0)
	for n := uint64(1); n <= c.Size; n++ {
		var line Line
		switch err := in.read(&line); {
		case in.limit.N > 0 && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
			return v.fail(Cut, n)
		case err != nil:
			return v.fail(Changed, n)
		case rest.proves(line):
			if line.N != n {
				return v.fail(Changed, n)
			} else if tree.Append(line.leafHash(), nil) != nil || contradicts(tree, anchor.Checkpoint) {
				return v.rewritten(n)
			}
		case line.N == n:
			return v.fail(Changed, n)
		case line.N < n:
			return v.fail(Added, n)
		case in.holds(n):
			return v.fail(Reordered, n)
		default:
			return v.fail(Removed, n)
		}
	}
	if anchor.Size > c.Size {
		v.Entries = anchor.Size
		return v.fail(Cut, c.Size+1)
	}
	return in.verifyEnd(v)
}

func (in *reader) verifyEnd(v Verdict) Verdict {
	if !errors.Is(in.read(new(jsontext.Value)), io.EOF) {
		return v.fail(Added, v.Entries+1)
	}
	return v
}

// holds reports whether entry n comes later in the file.
func (in *reader) holds(n uint64) bool {
	var line Line
	for line.N != n && in.read(&line) == nil {
		continue
	}
	return line.N == n
}
