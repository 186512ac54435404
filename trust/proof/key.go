package proof

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"

	"github.com/multiformats/go-multibase"
)

// Multicodec prefixes, as varints.
const (
	publicCodec = "\xed\x01"
	secretCodec = "\x80\x26"
)

// PublicKey is an Ed25519 key whose text form is a Multikey ("z6Mk...").
type PublicKey [ed25519.PublicKeySize]byte

// ParsePublicKey reads a Multikey.
func ParsePublicKey(text string) (key PublicKey, err error) {
	err = key.UnmarshalText([]byte(text))
	return key, err
}

func (k PublicKey) String() string { return base58(append([]byte(publicCodec), k[:]...)) }

// Ed25519 returns the key in the standard library's type.
func (k PublicKey) Ed25519() ed25519.PublicKey { return k[:] }

// Verify reports whether k signed message.
func (k PublicKey) Verify(message, signature []byte) bool {
	return ed25519.Verify(k[:], message, signature)
}

// MarshalText returns the Multikey.
func (k PublicKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a Multikey.
func (k *PublicKey) UnmarshalText(text []byte) error {
	return decode(k[:], publicCodec, string(text), "an Ed25519 Multikey (z6Mk...)")
}

// SecretKey is the seed of an Ed25519 key, whose text form is a secret Multikey.
type SecretKey [ed25519.SeedSize]byte

// Ed25519 expands the seed.
func (k SecretKey) Ed25519() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(k[:]) }

// Public returns the key that verifies k's signatures.
func (k SecretKey) Public() PublicKey { return PublicKey(k.Ed25519()[ed25519.SeedSize:]) }

// MarshalText returns the secret Multikey.
func (k SecretKey) MarshalText() ([]byte, error) {
	return []byte(base58(append([]byte(secretCodec), k[:]...))), nil
}

// UnmarshalText reads a secret Multikey.
func (k *SecretKey) UnmarshalText(text []byte) error {
	return decode(k[:], secretCodec, string(text), "a secret Ed25519 Multikey (z3u2...)")
}

func base58(data []byte) string { return multibase.MustNewEncoder(multibase.Base58BTC).Encode(data) }

// decode fills dst from base58btc text whose bytes begin with codec. The length
// is checked first, since base58 takes quadratic time.
func decode(dst []byte, codec, text, what string) error {
	if len(text) > 2*(len(codec)+len(dst)) {
		return fmt.Errorf("too long to be %s", what)
	}
	base, data, err := multibase.Decode(text)
	data, ok := bytes.CutPrefix(data, []byte(codec))
	if err != nil || base != multibase.Base58BTC || !ok || len(data) != len(dst) {
		return errors.New("not " + what)
	}
	copy(dst, data)
	return nil
}
