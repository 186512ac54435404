package feed

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/merkle"
)

// ErrOtherKey means that a head is of another epoch or key than the identity's
// current one. Either the head or the verifier's DID log is out of date, so it
// proves nothing and is no sign of malice.
var ErrOtherKey = errors.New("the head is not of the issuer's current key")

// Head is a checkpoint of a feed with the time of the issuer's own cosignature.
type Head struct {
	merkle.Checkpoint
	Time time.Time `json:"time"`
	Note string    `json:"note"` // as signed
}

// Origin names the log that is the node's feed in its current epoch.
func Origin(node *did.Identity) string {
	return fmt.Sprintf("%s/feed/%d", KeyName(node.SCID), node.Current().Feed.Epoch)
}

// KeyName is the name under which a node signs and cosigns checkpoints.
func KeyName(node did.SCID) string { return "surety/" + string(node) }

// SignHead signs the state of the node's own feed.
func SignHead(node *did.Identity, key ed25519.PrivateKey, tree *merkle.Range, at time.Time) Head {
	c := merkle.Checkpoint{Origin: Origin(node), Size: tree.End(), Root: merkle.Root(tree)}
	return Head{Checkpoint: c, Time: at.UTC().Truncate(time.Second), Note: c.Sign(KeyName(node.SCID), key, at)}
}

// VerifyHead checks that issuer's current key signed note. See did.VerifyLog for now.
func VerifyHead(note string, issuer *did.Identity, now time.Time) (Head, error) {
	n, err := merkle.ParseNote(note)
	if err != nil {
		return Head{}, err
	}
	at, err := n.SignedAt(KeyName(issuer.SCID), issuer.Current().Signing.Ed25519())
	switch {
	case errors.Is(err, merkle.ErrNotSigned) || n.Origin != Origin(issuer):
		return Head{}, ErrOtherKey
	case err != nil:
		return Head{}, err
	case !now.IsZero() && at.After(now.Add(did.MaxSkew)):
		return Head{}, &did.FutureError{Signed: at, Now: now}
	}
	return Head{Checkpoint: n.Checkpoint, Time: at, Note: note}, nil
}

// After reports whether h is later than other, a head of the same log.
func (h Head) After(other Head) bool {
	return h.Size > other.Size || h.Size == other.Size && h.Time.After(other.Time)
}

// Cosign returns the witness's note on a head that it holds in full.
func (h Head) Cosign(witness did.SCID, key ed25519.PrivateKey, at time.Time) string {
	return h.Sign(KeyName(witness), key, at)
}

// VerifyCosignature checks that note is the witness's cosignature of h.
func (h Head) VerifyCosignature(note string, witness *did.Identity) error {
	n, err := merkle.ParseNote(note)
	if err != nil {
		return err
	}
	if n.Origin != h.Origin || n.Size != h.Size || string(n.Root) != string(h.Root) {
		return errors.New("the cosignature is of another checkpoint")
	}
	_, err = n.SignedAt(KeyName(witness.SCID), witness.Current().Signing.Ed25519())
	return err
}
