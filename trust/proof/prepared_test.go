package proof

import (
	"crypto/ed25519"
	"crypto/sha512"
	"math/big"
	"slices"
	"testing"

	"github.com/oasisprotocol/curve25519-voi/curve"
	"github.com/oasisprotocol/curve25519-voi/curve/scalar"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func warm(k PublicKey) Verifier {
	p := k.Prepare().(*prepared)
	p.uses.Store(prepareAfter)
	return p
}

func addLittleEndian(data []byte, n *big.Int) {
	slices.Reverse(data)
	new(big.Int).Add(new(big.Int).SetBytes(data), n).FillBytes(data)
	slices.Reverse(data)
}

// drawPoint returns [n]B plus a point of small order, which is where
// implementations of Ed25519 differ, in any of its encodings.
func drawPoint(t *rapid.T) (*scalar.Scalar, []byte) {
	n := scalar.NewFromUint64(rapid.OneOf(rapid.Just[uint64](0), rapid.Uint64()).Draw(t, "n"))
	var point curve.EdwardsPoint
	point.Add(point.MulBasepoint(curve.ED25519_BASEPOINT_TABLE, n), rapid.SampledFrom(curve.EIGHT_TORSION[:]).Draw(t, "torsion"))
	encoded := new(curve.CompressedEdwardsY).SetEdwardsPoint(&point)[:]
	switch small := encoded[0] < 19 && !slices.ContainsFunc(encoded[1:31], func(b byte) bool { return b != 0 }); rapid.IntRange(0, 5).Draw(t, "encoding") {
	case 0:
		encoded[31] ^= 0x80
	case 1:
		if small {
			addLittleEndian(encoded, new(big.Int).Sub(new(big.Int).Lsh(big.NewInt(1), 255), big.NewInt(19)))
		}
	}
	return n, encoded
}

func TestPreparedKeyAgreesWithTheStandardLibrary(t *testing.T) {
	order, _ := new(big.Int).SetString("7237005577332262213973186563042994240857116359379907606001950938285454250989", 10)
	outcomes := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		a, key := drawPoint(t)
		verifier := warm(PublicKey(key))
		for i := range 16 {
			n, r := drawPoint(t)
			message := []byte{byte(i)}
			digest := sha512.Sum512(slices.Concat(r, key, message))
			k, err := scalar.NewFromBytesModOrderWide(digest[:])
			require.NoError(t, err)
			s, err := k.Add(n, k.Mul(k, a)).MarshalBinary()
			require.NoError(t, err)
			if i == 0 {
				addLittleEndian(s, order)
			}
			want := ed25519.Verify(key, message, append(r, s...))
			require.Equal(t, want, verifier.Verify(message, append(r, s...)))
			outcomes[want]++
		}
	})
	require.NotZero(t, outcomes[true])
	require.NotZero(t, outcomes[false])
}

func FuzzPreparedKey(f *testing.F) {
	secret := SecretKey{1}
	f.Add([]byte(secret.Public().Ed25519()), []byte("m"), ed25519.Sign(secret.Ed25519(), []byte("m")))
	f.Add(append([]byte{2}, make([]byte, 31)...), []byte{}, make([]byte, 64))
	f.Fuzz(func(t *testing.T, key, message, signature []byte) {
		var k PublicKey
		copy(k[:], key)
		require.Equal(t, k.Verify(message, signature), warm(k).Verify(message, signature))
	})
}
