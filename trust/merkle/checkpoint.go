package merkle

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
)

const (
	maxNote        = 8 << 10
	cosignatureV1  = 0x04 // the signature type of c2sp.org/tlog-cosignature
	cosignatureLen = 4 + 8 + ed25519.SignatureSize
	maxTimestamp   = 1 << 37 // past the year 6000, and still an RFC 3339 time
)

// ErrNotSigned means that a note has no signature by the key asked about.
var ErrNotSigned = errors.New("the checkpoint is not signed by this key")

// Checkpoint names a log and its state (c2sp.org/tlog-checkpoint).
type Checkpoint struct {
	Origin string `json:"origin"`
	Size   uint64 `json:"size"`
	Root   []byte `json:"root"`
}

func (c Checkpoint) text() string {
	return fmt.Sprintf("%s\n%d\n%s\n", c.Origin, c.Size, base64.StdEncoding.EncodeToString(c.Root))
}

// Sign returns c as a note with one timestamped cosignature. The name has no
// spaces or plus signs.
func (c Checkpoint) Sign(name string, key ed25519.PrivateKey, at time.Time) string {
	text := c.text()
	sig := binary.BigEndian.AppendUint32(nil, keyID(name, key.Public().(ed25519.PublicKey)))
	sig = binary.BigEndian.AppendUint64(sig, uint64(at.Unix()))
	sig = append(sig, ed25519.Sign(key, cosigned(text, at))...)
	return text + "\n— " + name + " " + base64.StdEncoding.EncodeToString(sig) + "\n"
}

// Note is a checkpoint with signatures that are not yet verified.
type Note struct {
	Checkpoint
	sigs []note.Signature
}

// ParseNote reads a signed checkpoint. Extension lines are refused.
func ParseNote(text string) (Note, error) {
	if len(text) > maxNote {
		return Note{}, fmt.Errorf("a checkpoint has at most %d bytes", maxNote)
	}
	_, err := note.Open([]byte(text), nil)
	unverified, ok := errors.AsType[*note.UnverifiedNoteError](err)
	if !ok {
		return Note{}, fmt.Errorf("checkpoint: %w", err)
	}
	n := Note{sigs: unverified.Note.UnverifiedSigs}
	if lines := strings.Split(unverified.Note.Text, "\n"); len(lines) == 4 {
		// A field that does not parse fails the comparison below.
		n.Origin = lines[0]
		n.Size, _ = strconv.ParseUint(lines[1], 10, 64)
		n.Root, _ = base64.StdEncoding.DecodeString(lines[2])
	}
	if n.Origin == "" || n.Size > MaxSize || len(n.Root) != HashSize || n.text() != unverified.Note.Text {
		return Note{}, errors.New("checkpoint: want three lines: origin, size and root")
	}
	return n, nil
}

// SignedAt verifies the cosignature of name's key and returns its time.
func (n Note) SignedAt(name string, key ed25519.PublicKey) (time.Time, error) {
	id := keyID(name, key)
	for _, s := range n.sigs {
		if s.Name != name || s.Hash != id {
			continue
		}
		sig, err := base64.StdEncoding.Strict().DecodeString(s.Base64)
		if err != nil || len(sig) != cosignatureLen || binary.BigEndian.Uint64(sig[4:]) > maxTimestamp {
			return time.Time{}, errors.New("the checkpoint's signature is malformed")
		}
		at := time.Unix(int64(binary.BigEndian.Uint64(sig[4:])), 0).UTC()
		if !ed25519.Verify(key, cosigned(n.text(), at), sig[12:]) {
			return time.Time{}, errors.New("the checkpoint's signature is wrong")
		}
		return at, nil
	}
	return time.Time{}, ErrNotSigned
}

func cosigned(text string, at time.Time) []byte {
	return fmt.Appendf(nil, "cosignature/v1\ntime %d\n%s", at.Unix(), text)
}

func keyID(name string, key ed25519.PublicKey) uint32 {
	sum := sha256.Sum256(append(append([]byte(name), '\n', cosignatureV1), key...))
	return binary.BigEndian.Uint32(sum[:])
}
