package journal

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/natefinch/atomic"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/merkle"
)

// A log alone cannot show that its tail was cut. So its checkpoint is also kept
// beside the store, as the seal, and with the node's peers, as an anchor.

func (j *Journal) checkpoint(tx *store.Tx) (merkle.Checkpoint, error) {
	tree, err := j.log.Tree(tx)
	if err != nil {
		return merkle.Checkpoint{}, err
	}
	return merkle.Checkpoint{Origin: string(j.log), Size: tree.End(), Root: merkle.Root(tree)}, nil
}

// extension returns the checkpoint, unless the journal has parted from an older one.
func (j *Journal) extension(older merkle.Checkpoint) (c merkle.Checkpoint, err error) {
	err = j.DB.View(func(tx *store.Tx) (err error) {
		if c, err = j.checkpoint(tx); err != nil {
			return err
		}
		if first, err := j.log.First(tx); err != nil || older.Size <= first {
			return err
		}
		if then, err := j.log.Range(tx, 0, older.Size); err != nil || !bytes.Equal(merkle.Root(then), older.Root) {
			return errors.New("the journal does not extend its last checkpoint: run `surety journal verify`")
		}
		return nil
	})
	return c, err
}

// Seal saves the checkpoint in the seal file.
func (j *Journal) Seal() error {
	j.sealing.Lock()
	defer j.sealing.Unlock()
	sealed, err := j.sealed()
	if err != nil {
		return err
	}
	c, err := j.extension(sealed)
	if err != nil || c.Size == sealed.Size {
		return err
	}
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return atomic.WriteFile(j.SealFile, bytes.NewReader(text))
}

// sealed returns the checkpoint in the seal file, or that of no entries if the
// file has none for this journal.
func (j *Journal) sealed() (c merkle.Checkpoint, err error) {
	text, err := os.ReadFile(j.SealFile)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return c, err
	}
	if err := json.Unmarshal(text, &c); err != nil {
		return c, fmt.Errorf("%s: %w", j.SealFile, err)
	}
	if c.Origin != string(j.log) {
		return merkle.Checkpoint{}, nil
	}
	return c, nil
}

// anchors holds the latest anchor of each journal.
const anchors = store.Table[Anchor]("journal-anchors")

// Anchor opens an entry of the node's feed. The salt keeps peers from telling
// how much, or whether, the journal grew.
type Anchor struct {
	merkle.Checkpoint
	Salt string    `json:"salt"`
	Time time.Time `json:"time"`
}

func (a Anchor) cid() canon.CID {
	return canon.Sum(fmt.Appendf(nil, "%s\n%s\n%d\n%x\n", a.Salt, a.Origin, a.Size, a.Root))
}

func (j *Journal) anchor(tx *store.Tx) (Anchor, error) {
	a, _, err := anchors.Get(tx, string(j.log))
	return a, err
}

// Anchor publishes the checkpoint, once in each AnchorInterval of the journal's life.
func (j *Journal) Anchor(ctx context.Context, now time.Time) error {
	last, _, err := anchors.Read(j.DB, string(j.log))
	if err != nil || now.Sub(j.started)/AnchorInterval <= max(0, last.Time.Sub(j.started))/AnchorInterval {
		return err
	}
	a := Anchor{Salt: rand.Text(), Time: now}
	if a.Checkpoint, err = j.extension(last.Checkpoint); err != nil {
		return err
	}
	return j.Publish(ctx, feed.Entry{Kind: feed.KindJournal, CID: a.cid()}, func(tx *store.Tx) error {
		return anchors.Put(tx, string(j.log), a)
	})
}
