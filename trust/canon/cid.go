package canon

import (
	"crypto/sha256"
	"strings"

	"github.com/ipfs/go-cid"
	"github.com/multiformats/go-multihash"
)

// CID is the text form of a CIDv1 (raw, sha2-256, base32).
type CID string

// Sum returns the CID of data.
func Sum(data []byte) CID {
	return CID(cid.NewCidV1(cid.Raw, Multihash(data)).String())
}

// Multihash returns the sha2-256 multihash of data.
func Multihash(data []byte) multihash.Multihash {
	sum := sha256.Sum256(data)
	hash, _ := multihash.Encode(sum[:], multihash.SHA2_256) // Encode's error is always nil.
	return hash
}

// Valid reports whether c has the form that Sum gives.
func (c CID) Valid() bool {
	return len(c) == 59 && c[:7] == "bafkrei" && strings.Trim(string(c), "abcdefghijklmnopqrstuvwxyz234567") == ""
}
