package journal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/merkle"
	"github.com/surety-network/surety/trust/proof"
)

// current holds, under the empty key, the journal in use.
const current = store.Table[edition]("journal")

type edition struct {
	Started  time.Time `json:"started"`
	Restores int       `json:"restores"`
	// Former holds the start of each earlier journal that is still kept.
	Former []time.Time `json:"former,omitempty"`
}

// Config is what a journal needs of its node.
type Config struct {
	DB *store.DB
	// Signer returns the node's identity and its signing key, as they are now.
	Signer func(*store.Tx) (*did.Identity, proof.Signer, error)
	// Publish adds an entry to the node's feed, in the same update as with.
	Publish func(ctx context.Context, e feed.Entry, with func(*store.Tx) error) error
	// SealFile keeps the latest checkpoint outside the store, so that a store
	// that was cut or rolled back does not pass for whole.
	SealFile string
	// Restores is how often the store has been found to be a restored copy.
	Restores int
	Retain   Retention
}

// Journal is the log of one node.
type Journal struct {
	Config
	log     store.Log
	started time.Time
	sealing sync.Mutex
}

// Open returns the journal in use. After a restore it calls restored and starts
// another: the old one lacks its end, and to extend it would contradict
// receipts that are already out.
func Open(cfg Config, now time.Time, restored func() error) (*Journal, error) {
	e, found, err := current.Read(cfg.DB, "")
	if err == nil && found && e.Restores != cfg.Restores {
		e.Former, found, err = append(e.Former, e.Started), false, restored()
	}
	if err == nil && !found {
		e.Started, e.Restores = now, cfg.Restores
		err = current.Write(cfg.DB, "", e)
	}
	return &Journal{Config: cfg, log: logOf(e.Started), started: e.Started}, err
}

func logOf(started time.Time) store.Log {
	return store.Log(fmt.Sprintf("journal-%d", started.UnixMicro()))
}

// Size returns how many entries the journal has had.
func (j *Journal) Size() (size uint64, err error) {
	err = j.DB.View(func(tx *store.Tx) error {
		c, err := j.checkpoint(tx)
		size = c.Size
		return err
	})
	return size, err
}

// Append adds entries to the journal, as part of tx.
func (j *Journal) Append(tx *store.Tx, entries ...Entry) error {
	encoded := make([][]byte, len(entries))
	for i := range entries {
		encoded[i] = entries[i].Encode()
	}
	return j.AppendEncoded(tx, encoded)
}

// AppendEncoded adds entries that a gate has encoded.
func (j *Journal) AppendEncoded(tx *store.Tx, entries [][]byte) error {
	_, err := j.log.Append(tx, entries...)
	return err
}

// Head is a signed checkpoint with what a stranger needs to check the signature.
type Head struct {
	Checkpoint string `json:"checkpoint"`
	Identity   string `json:"identity"` // the node's did:webvh log
}

func (j *Journal) head(tx *store.Tx, now time.Time) (Head, merkle.Checkpoint, error) {
	c, err := j.checkpoint(tx)
	if err != nil {
		return Head{}, c, err
	}
	h, err := j.sign(tx, c, now)
	return h, c, err
}

// sign signs a checkpoint under an origin that begins with the node's SCID.
func (j *Journal) sign(tx *store.Tx, c merkle.Checkpoint, now time.Time) (Head, error) {
	id, signer, err := j.Signer(tx)
	if err != nil {
		return Head{}, err
	}
	c.Origin = string(id.SCID) + "/" + c.Origin
	return Head{Checkpoint: c.Sign(string(id.SCID), signer.Key, now), Identity: string(id.Bytes())}, nil
}

// verify checks the signature on a checkpoint whose origin, after the SCID,
// begins with kind. It returns what was signed as a passing verdict.
func (h Head) verify(kind string, now time.Time) (merkle.Checkpoint, Verdict, error) {
	id, err := did.VerifyIdentity([]byte(h.Identity), now)
	if err != nil {
		return merkle.Checkpoint{}, Verdict{}, fmt.Errorf("the signer's identity: %w", err)
	}
	note, err := merkle.ParseNote(h.Checkpoint)
	if err != nil {
		return merkle.Checkpoint{}, Verdict{}, err
	}
	if !strings.HasPrefix(note.Origin, string(id.SCID)+"/"+kind) {
		return merkle.Checkpoint{}, Verdict{}, errors.New("the checkpoint is not of the signer's journal")
	}
	at, err := note.SignedAt(string(id.SCID), id.Current().Signing.Ed25519())
	return note.Checkpoint, Verdict{OK: true, Entries: note.Size, Signer: id.DID(), SignedAt: at}, err
}
