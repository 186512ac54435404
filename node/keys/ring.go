package keys

import (
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/surety-network/surety/trust/proof"
)

// Ring is a node's signing keys, each in a file named for its public half. A
// rotation writes the new key before the store names it, and deletes the old
// one after, so a crash between the steps loses nothing.
type Ring struct {
	dir  string
	mu   sync.Mutex
	open map[proof.PublicKey]ed25519.PrivateKey
}

// NewRing returns the ring of the node in a data folder.
func NewRing(dir string) *Ring {
	return &Ring{dir: filepath.Join(dir, "keys", "signing"), open: map[proof.PublicKey]ed25519.PrivateKey{}}
}

// Add makes a key.
func (r *Ring) Add() (proof.PublicKey, error) {
	key := New()
	return key.Public(), Write(filepath.Join(r.dir, key.Public().String()), key)
}

// Secret returns the secret half of a key, or nil if it cannot be read.
func (r *Ring) Secret(public proof.PublicKey) ed25519.PrivateKey {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open[public] == nil {
		if key, err := Read(filepath.Join(r.dir, public.String())); err == nil && key.Public() == public {
			r.open[public] = key.Ed25519()
		}
	}
	return r.open[public]
}

// KeepOnly deletes every other key.
func (r *Ring) KeepOnly(public proof.PublicKey) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.open)
	files, err := os.ReadDir(r.dir)
	for _, file := range files {
		if file.Name() != public.String() {
			err = errors.Join(err, os.Remove(filepath.Join(r.dir, file.Name())))
		}
	}
	return err
}

// RecoveryPath is where a new node writes its recovery seed, which belongs off the machine.
func RecoveryPath(dir string) string { return filepath.Join(dir, "recovery.key") }

// AdminTokenPath is where a node keeps its admin token.
func AdminTokenPath(dir string) string { return filepath.Join(dir, "admin.token") }

// PeerPath is where a node keeps its libp2p key.
func PeerPath(dir string) string { return filepath.Join(dir, "keys", "peer") }

// CustodyPath is where a node keeps the key from which it derives the seeds of
// agents whose owners hold only a token.
func CustodyPath(dir string) string { return filepath.Join(dir, "keys", "custody") }
