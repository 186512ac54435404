package journal

import (
	"bytes"
	"fmt"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/merkle"
)

// Problem is what is wrong with a journal.
type Problem string

// The problems.
const (
	Changed   Problem = "changed"
	Removed   Problem = "removed"
	Reordered Problem = "reordered"
	Added     Problem = "added"     // it lies past the signed end, or repeats an entry
	Cut       Problem = "cut"       // all that is there is intact, but the end is missing
	Unsigned  Problem = "signature" // the checkpoint does not verify
)

// Verdict is the result of a verification.
type Verdict struct {
	OK       bool      `json:"ok"`
	Entries  uint64    `json:"entries" doc:"How many entries the checkpoint covers."`
	Pruned   uint64    `json:"pruned,omitzero" doc:"How many of the first are past the retention, and left only as hashes."`
	Proved   uint64    `json:"proved,omitzero" doc:"The one entry that a receipt proves."`
	Signer   string    `json:"signer,omitzero"`
	SignedAt time.Time `json:"signed_at,omitzero"`
	Anchored uint64    `json:"anchored,omitzero" doc:"How many entries the anchor covers."`
	Anchor   canon.CID `json:"anchor,omitzero" doc:"The CID of the latest salted checkpoint, to be found in the node's feed."`
	Problem  Problem   `json:"problem,omitzero"`
	At       uint64    `json:"at,omitzero" doc:"The number of the first bad entry, from 1."`
	Detail   string    `json:"detail,omitzero"`
}

func (v Verdict) fail(problem Problem, at uint64) Verdict {
	v.OK, v.Problem, v.At = false, problem, at
	switch problem {
	case Cut:
		v.Detail = fmt.Sprintf("the tail is cut: the first %d entries are intact, and the checkpoint covers %d", at-1, v.Entries)
	case Reordered:
		v.Detail = fmt.Sprintf("entry %d was reordered: another stands in its place", at)
	case Added:
		v.Detail = fmt.Sprintf("an entry was added in the place of number %d", at)
	default:
		v.Detail = fmt.Sprintf("entry %d was %s", at, problem)
	}
	return v
}

// Verify checks the journal in the store: each entry against its hash, and all
// of them against the tree's root, the last seal and the last anchor.
func (j *Journal) Verify() (v Verdict, err error) {
	sealed, err := j.sealed() // before the snapshot, so that it cannot be ahead of it
	if err != nil {
		return v, err
	}
	err = j.DB.View(func(tx *store.Tx) error {
		c, err := j.checkpoint(tx)
		if err != nil {
			return err
		}
		anchor, err := j.anchor(tx)
		if err != nil {
			return err
		}
		v = Verdict{OK: true, Entries: max(c.Size, sealed.Size, anchor.Size)}
		if v.Pruned, err = j.log.First(tx); err != nil {
			return err
		}
		tree, err := j.log.Range(tx, 0, v.Pruned)
		if err != nil {
			return err
		}
		err = j.log.Scan(tx, 0, func(index uint64, leaf, entry []byte) bool {
			hash := merkle.LeafHash(entry)
			switch {
			case index != tree.End():
				v = v.fail(Removed, tree.End()+1)
			case !bytes.Equal(hash, leaf) || tree.Append(hash, nil) != nil:
				v = v.fail(Changed, index+1)
			case contradicts(tree, sealed) || contradicts(tree, anchor.Checkpoint) || contradicts(tree, c):
				v = v.rewritten(tree.End())
			}
			return v.OK
		})
		if v.OK && tree.End() < v.Entries {
			v = v.fail(Cut, tree.End()+1)
		}
		v = v.anchored(anchor)
		return err
	})
	return v, err
}

func (v Verdict) rewritten(entries uint64) Verdict {
	v.OK, v.Problem = false, Changed
	v.Detail = fmt.Sprintf("the first %d entries are not those of an earlier checkpoint: they were rewritten with their hashes", entries)
	return v
}

func (v Verdict) anchored(a Anchor) Verdict {
	if v.OK && a.Size > v.Pruned {
		v.Anchored, v.Anchor = a.Size, a.cid()
	}
	return v
}

func contradicts(tree *merkle.Range, c merkle.Checkpoint) bool {
	return tree.End() == c.Size && !bytes.Equal(merkle.Root(tree), c.Root)
}
