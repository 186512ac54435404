package proof

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha512"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/oasisprotocol/curve25519-voi/curve"
	"github.com/oasisprotocol/curve25519-voi/curve/scalar"
)

// prepareAfter is how many checks a key makes before it gets a table, which
// takes 30 KiB and about as long to build as that many checks save.
const prepareAfter = 8

// Verifier is a PublicKey, or one that was prepared.
type Verifier interface {
	Verify(message, signature []byte) bool
}

// Prepare returns a verifier for a key that may check many signatures. It
// accepts exactly what crypto/ed25519 does, in under half the time.
func (k PublicKey) Prepare() Verifier {
	return &prepared{key: k, table: sync.OnceValue(k.negatedTable)}
}

type prepared struct {
	key   PublicKey
	uses  atomic.Int64
	table func() *curve.EdwardsBasepointTable
}

// negatedTable returns the multiples of -A, or nil if k is not a point.
func (k PublicKey) negatedTable() *curve.EdwardsBasepointTable {
	var point curve.EdwardsPoint
	if _, err := point.SetCompressedY((*curve.CompressedEdwardsY)(&k)); err != nil {
		return nil
	}
	return curve.NewEdwardsBasepointTable(point.Neg(&point))
}

// Verify makes the standard library's test: S is reduced, and [S]B - [k]A
// encodes as R. With a table for A as for B, no point is doubled on the way.
func (p *prepared) Verify(message, signature []byte) bool {
	if p.uses.Add(1) <= prepareAfter {
		return p.key.Verify(message, signature)
	}
	table := p.table()
	if table == nil || len(signature) != ed25519.SignatureSize {
		return false
	}
	r := signature[:curve.CompressedPointSize]
	digest := sha512.Sum512(slices.Concat(r, p.key[:], message))
	var s, k scalar.Scalar
	if _, err := s.SetCanonicalBytes(signature[len(r):]); err != nil {
		return false
	}
	if _, err := k.SetBytesModOrderWide(digest[:]); err != nil {
		return false
	}
	var sum, term curve.EdwardsPoint
	var encoded curve.CompressedEdwardsY
	sum.Add(sum.MulBasepoint(curve.ED25519_BASEPOINT_TABLE, &s), term.MulBasepoint(table, &k))
	return bytes.Equal(encoded.SetEdwardsPoint(&sum)[:], r)
}
