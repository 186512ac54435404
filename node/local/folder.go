// Package local is how the programs of one data folder find its node. Badger
// admits one process, so commands and gates all go through a socket; when no
// node runs, they start one on demand, which yields to `surety node`.
package local

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	maxSocketPath = 100 // systems allow from 104 to 108 bytes
	poll          = 10 * time.Millisecond
)

// socketPath is in the data folder unless that is too deep for a socket. Either
// way only the folder's user can reach it.
func socketPath(dir string) (string, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	folder := filepath.Join(dir, "run")
	if len(folder)+len("/node.sock") > maxSocketPath {
		sum := sha256.Sum256([]byte(dir))
		folder = filepath.Join(shortRoot(), fmt.Sprintf("surety-%d-%x", os.Getuid(), sum[:8]))
	}
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return filepath.Join(folder, "node.sock"), makePrivate(folder)
}

// Listen opens the folder's socket. The caller has the store open, so a socket
// that is already there is a dead node's.
func Listen(dir string) (net.Listener, error) {
	path, err := socketPath(dir)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return net.Listen("unix", path)
}

func claimLock(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "node.lock")) }

// Claim marks the folder as that of a node which the operator runs, until the
// returned lock is closed. It reports false if another such node has it.
func Claim(dir string) (*flock.Flock, bool, error) {
	// Claimed holds the lock for an instant, so one failure proves nothing.
	ctx, cancel := context.WithTimeout(context.Background(), 30*poll)
	defer cancel()
	lock := claimLock(dir)
	held, err := lock.TryLockContext(ctx, poll)
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return lock, held, err
}

// Claimed reports whether a node that the operator runs has the folder, or is waiting for it.
func Claimed(dir string) bool {
	lock := claimLock(dir)
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
