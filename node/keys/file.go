// Package keys keeps secrets in files that only their user can read: a node's
// keys and tokens, and the keys of agents and their owners.
package keys

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/settings"
)

// New returns a random key.
func New() (key proof.SecretKey) {
	rand.Read(key[:])
	return key
}

// NewToken returns a random bearer token.
func NewToken(kind string) string { return "surety_" + kind + "_" + rand.Text() }

// Read returns the key in a file.
func Read(path string) (key proof.SecretKey, err error) {
	text, err := ReadText(path)
	if err != nil {
		return key, err
	}
	if err := key.UnmarshalText(text); err != nil {
		return key, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// Write puts a key in a file.
func Write(path string, key proof.SecretKey) error {
	text, _ := key.MarshalText() // never fails
	return write(path, text)
}

// Ensure returns the key in a file, which it creates if need be.
func Ensure(path string) (proof.SecretKey, error) {
	key, err := Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		key = New()
		err = Write(path, key)
	}
	return key, err
}

// EnsureToken returns the token in a file, which it creates if need be.
func EnsureToken(path, kind string) (string, error) {
	text, err := ReadText(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		text = []byte(NewToken(kind))
		err = write(path, text)
	}
	return string(text), err
}

// ReadText returns a file's text, trimmed. Secrets get copied about by hand, so
// it may have been saved with a byte order mark.
func ReadText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data, err = settings.Text(data)
	return bytes.TrimSpace(data), err
}

// write replaces a file whole and durably. A new one gets mode 0600.
func write(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(append(text, '\n')))
}
