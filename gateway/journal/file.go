package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/merkle"
)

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
	c, v, err := first.verify("journal-", now)
	switch {
	case err != nil:
		return Verdict{Problem: Unsigned, Detail: fmt.Sprintf("the checkpoint does not verify: %v", err)}, nil
	case signer != "" && !strings.HasPrefix(c.Origin, string(signer)+"/"):
		return Verdict{Problem: Unsigned, Signer: v.Signer, SignedAt: v.SignedAt, Detail: "another node signed it"}, nil
	case first.Entry == nil:
		return in.verifyExport(first, c, v, now), nil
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

// start returns the entries that an export leaves out, and the walk over the others.
func (h header) start(c merkle.Checkpoint, now time.Time) (*merkle.Range, walk, error) {
	if h.Pruned == "" {
		return merkle.EmptyRange(0), walk{{end: c.Size, hash: c.Root}}, nil
	}
	_, name, _ := strings.Cut(c.Origin, "/")
	pruned, _, err := Head{Checkpoint: h.Pruned, Identity: h.Identity}.verify(prunedKind+name, now)
	if err != nil {
		return nil, nil, err
	}
	var (
		before [][]byte
		rest   walk
	)
	root := subtree{end: c.Size}.parts(pruned.Size, func(s subtree) []byte {
		if len(h.Parts) > 0 && len(h.Parts[0]) == merkle.HashSize {
			s.hash, h.Parts = h.Parts[0], h.Parts[1:]
		}
		if s.begin >= pruned.Size {
			rest = slices.Insert(rest, 0, s)
		} else {
			before = append(before, s.hash)
		}
		return s.hash
	})
	if !bytes.Equal(root, c.Root) || pruned.Size >= c.Size {
		return nil, nil, errors.New("the parts do not make up the tree")
	}
	tree, err := merkle.NewRange(0, pruned.Size, before)
	return tree, rest, err
}

func (in *reader) verifyExport(h header, c merkle.Checkpoint, v Verdict, now time.Time) Verdict {
	tree, rest, err := h.start(c, now)
	if err != nil {
		return Verdict{Problem: Unsigned, Detail: fmt.Sprintf("what is left out at the start does not verify: %v", err)}
	}
	v.Pruned = tree.End()
	return in.verifyLines(c, h.Anchor, tree, rest, v).anchored(h.Anchor)
}

func (in *reader) verifyLines(c merkle.Checkpoint, anchor Anchor, tree *merkle.Range, rest walk, v Verdict) Verdict {
	for n := tree.End() + 1; n <= c.Size; n++ {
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
