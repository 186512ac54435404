package agentcard

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/multiformats/go-multibase"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

var errKeyForm = errors.New("want an Ed25519 or P-256 public key: a JWK, a JWK set, PEM, a Multikey, a did:key, base64 or hex")

// Key is an Ed25519 or P-256 public key, as base64 of its SubjectPublicKeyInfo,
// so that one key has one spelling.
type Key string

func newKey(public crypto.PublicKey) (Key, error) {
	if ec, ok := public.(*ecdsa.PublicKey); !ok || ec.Curve != elliptic.P256() {
		if _, ok := public.(ed25519.PublicKey); !ok {
			return "", errKeyForm
		}
	}
	der, err := x509.MarshalPKIXPublicKey(public)
	return Key(base64.StdEncoding.EncodeToString(der)), err
}

// ParseKeys reads one key, or the usable keys of a JWK set, from a JSON value.
func ParseKeys(value jsontext.Value) ([]Key, error) {
	var text string
	if json.Unmarshal(value, &text) == nil {
		key, err := parseText(strings.TrimSpace(text))
		return []Key{key}, err
	}
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if json.Unmarshal(value, &set) != nil || set.Keys == nil {
		set.Keys = []jsontext.Value{value}
	}
	if len(set.Keys) > maxKeys {
		return nil, fmt.Errorf("a key set has at most %d keys", maxKeys)
	}
	var keys []Key
	for _, raw := range set.Keys {
		var jwk jose.JSONWebKey
		if jwk.UnmarshalJSON(raw) != nil {
			continue
		}
		if key, err := newKey(jwk.Key); err == nil {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return nil, errKeyForm
	}
	return keys, nil
}

func parseText(text string) (Key, error) {
	if len(text) > maxText {
		return "", errKeyForm
	}
	if key, err := did.ParseKey("did:key:" + strings.TrimPrefix(text, "did:key:")); err == nil {
		return newKey(key.Ed25519())
	}
	candidates := decodings(text)
	if block, _ := pem.Decode([]byte(text)); block != nil {
		candidates = [][]byte{block.Bytes}
	}
	for _, data := range candidates {
		if len(data) == ed25519.PublicKeySize {
			return newKey(ed25519.PublicKey(data))
		}
		if public, err := x509.ParsePKIXPublicKey(data); err == nil {
			return newKey(public)
		}
	}
	return "", errKeyForm
}

// decodings returns the bytes that text can stand for. The plain form fixes no
// encoding, so the length of a key or the check of a signature decides.
func decodings(text string) (candidates [][]byte) {
	add := func(data []byte, err error) {
		if err == nil {
			candidates = append(candidates, data)
		}
	}
	text = strings.TrimPrefix(text, "ed25519:")
	add(hex.DecodeString(text))
	add(base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=")))
	add(base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "=")))
	_, data, err := multibase.Decode(text)
	add(data, err)
	return candidates
}

func (k Key) public() crypto.PublicKey {
	der, _ := base64.StdEncoding.DecodeString(string(k))
	public, _ := x509.ParsePKIXPublicKey(der) // nil for a damaged key, which then verifies nothing
	return public
}

// Ed25519 returns the key if it is of that kind.
func (k Key) Ed25519() (proof.PublicKey, bool) {
	if public, ok := k.public().(ed25519.PublicKey); ok {
		return proof.PublicKey(public), true
	}
	return proof.PublicKey{}, false
}

// verify takes an ECDSA signature as DER or as r and s side by side.
func (k Key) verify(message, signature []byte) bool {
	switch public := k.public().(type) {
	case ed25519.PublicKey:
		return ed25519.Verify(public, message, signature)
	case *ecdsa.PublicKey:
		digest, half := sha256.Sum256(message), len(signature)/2
		r, s := new(big.Int).SetBytes(signature[:half]), new(big.Int).SetBytes(signature[half:])
		return ecdsa.Verify(public, digest[:], r, s) || ecdsa.VerifyASN1(public, digest[:], signature)
	}
	return false
}
