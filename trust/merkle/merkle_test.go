package merkle

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	cosign "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/testnet/outside"
)

func TestPublishedProofs(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(outside.Shared(t, "data/vectors/merkle-rfc6962"), "*.json"))
	require.NoError(t, err)
	require.Len(t, files, 10)
	for _, file := range files {
		var v struct {
			LeafIdx, TreeSize, Size1, Size2 uint64
			Root, LeafHash, Root1, Root2    []byte
			Proof                           [][]byte
		}
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &v, json.MatchCaseInsensitiveNames(true)))
		verify := func() error {
			if v.Root != nil {
				return Checkpoint{Size: v.TreeSize, Root: v.Root}.VerifyInclusion(v.LeafIdx, v.LeafHash, v.Proof)
			}
			return Checkpoint{Size: v.Size2, Root: v.Root2}.VerifyConsistency(Checkpoint{Size: v.Size1, Root: v.Root1}, v.Proof)
		}
		require.NoError(t, verify(), file)
		v.LeafHash, v.Root2 = LeafHash([]byte("other")), LeafHash([]byte("other"))
		require.Error(t, verify(), file)
	}
}

func rangeOf(t require.TestingT, entries [][]byte, begin, end int) *Range {
	r := EmptyRange(uint64(begin))
	require.NoError(t, extend(r, entries[begin:end]))
	return r
}

func TestASpanProvesItsEntriesAndNoOthers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 70).Draw(t, "size")
		start := rapid.IntRange(0, size-1).Draw(t, "start")
		end := rapid.IntRange(start+1, size).Draw(t, "end")
		var entries [][]byte
		for i := range size {
			entries = append(entries, fmt.Append(nil, i))
		}
		c := Checkpoint{Size: uint64(size), Root: Root(rangeOf(t, entries, 0, size))}
		span := Span{
			Start: uint64(start), Entries: slices.Clone(entries[start:end]),
			Left: rangeOf(t, entries, 0, start).Hashes(), Right: rangeOf(t, entries, end, size).Hashes(),
		}
		require.NoError(t, span.Verify(c))

		index := rapid.IntRange(start, end).Draw(t, "index")
		point, err := span.At(uint64(index), c.Size)
		require.NoError(t, err)
		require.NoError(t, point.Verify(c))
		require.Equal(t, rangeOf(t, entries, 0, index).Hashes(), append([][]byte(nil), point.Left...))

		shifted := span
		shifted.Start++
		require.Error(t, shifted.Verify(c))
		span.Entries[rapid.IntRange(0, end-start-1).Draw(t, "changed")] = []byte("changed")
		require.Error(t, span.Verify(c))
	})
}

var (
	testKey  = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	testTime = time.Unix(1_800_000_000, 0).UTC()
	testNote = Checkpoint{Origin: "example/log", Size: 3, Root: LeafHash(nil)}.Sign("witness", testKey, testTime)
)

func TestCosignaturesVerifyWithTheReferenceLibrary(t *testing.T) {
	vkey, err := note.NewEd25519VerifierKey("witness", testKey.Public().(ed25519.PublicKey))
	require.NoError(t, err)
	verifier, err := cosign.NewVerifierForCosignatureV1(vkey)
	require.NoError(t, err)
	opened, err := note.Open([]byte(testNote), note.VerifierList(verifier))
	require.NoError(t, err)
	at, err := cosign.CoSigV1Timestamp(opened.Sigs[0])
	require.NoError(t, err)
	require.True(t, at.Equal(testTime))
}

func FuzzNote(f *testing.F) {
	f.Add(testNote)
	f.Add(strings.Replace(testNote, "\n3\n", "\n03\n", 1))
	f.Add(strings.Replace(testNote, "\n\n", "\nextension\n\n", 1))
	f.Fuzz(func(t *testing.T, text string) {
		n, err := ParseNote(text)
		if err != nil {
			return
		}
		if at, err := n.SignedAt("witness", testKey.Public().(ed25519.PublicKey)); err == nil {
			require.Equal(t, testNote, n.Sign("witness", testKey, at), "only what was signed verifies")
		}
	})
}
