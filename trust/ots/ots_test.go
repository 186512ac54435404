package ots

import (
	"crypto/sha256"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/outside"
)

func vector(t *testing.T, name string) *Stamp {
	path := outside.Shared(t, "data/vectors/opentimestamps/"+name)
	stamped, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := os.ReadFile(path + ".ots")
	require.NoError(t, err)
	s, err := ParseFile(file)
	require.NoError(t, err)
	require.Equal(t, New(stamped).Message, s.Message)
	require.Equal(t, file, s.File())
	for n := range file {
		_, err := ParseFile(file[:n])
		require.Error(t, err)
	}
	return s
}

func TestPublishedProofs(t *testing.T) {
	s := vector(t, "hello-world.txt")
	require.Equal(t, []Anchor{{358391, "8a1b66ecb7cbd07d8139a7e7d7f2c41aab1f5009b8364aaf61d03ad245e47e00"}}, s.Anchors())
	require.Empty(t, s.Promises())

	s = vector(t, "incomplete.txt")
	require.Empty(t, s.Anchors())
	require.Len(t, s.Promises(), 1)
	require.Equal(t, "https://alice.btc.calendar.opentimestamps.org", s.Promises()[0].Calendar)
}

const (
	promised = "\xf1\x02hi" + "\x00" + pendingTag + "\x0b\x0ahttp://cal"
	anchored = "\x08" + "\x00" + bitcoinTag + "\x02\x80\x01"
)

func TestUpgrade(t *testing.T) {
	s := New([]byte("head"))
	tip, err := s.Hash(nil, []byte("nonce"))
	require.NoError(t, err)
	require.Equal(t, sha256.Sum256(append(s.Message, "nonce"...)), [32]byte(tip.Message))
	require.NoError(t, tip.Merge([]byte(promised)))

	before := s.File()
	promise := s.Promises()[0]
	require.Equal(t, "hi"+string(tip.Message), string(promise.Stamp.Message))
	for _, bad := range []string{anchored[:5], anchored + "x", strings.Repeat("\x08", 300) + anchored, strings.Repeat("\xf3", 9) + anchored} {
		require.Error(t, promise.Stamp.Merge([]byte(bad)))
		require.Equal(t, before, s.File())
	}
	for range 2 {
		require.NoError(t, promise.Stamp.Merge([]byte(anchored)))
	}
	s, err = ParseFile(s.File())
	require.NoError(t, err)
	require.Len(t, s.Anchors(), 1)
	require.EqualValues(t, 128, s.Anchors()[0].Height)
}

func FuzzFile(f *testing.F) {
	f.Add([]byte("\xff" + promised + anchored))
	f.Fuzz(func(t *testing.T, answer []byte) {
		s := New(nil)
		if s.Merge(answer) != nil {
			return
		}
		again, err := ParseFile(s.File())
		require.NoError(t, err)
		require.Equal(t, s.File(), again.File())
		require.ElementsMatch(t, s.Anchors(), again.Anchors())
		require.Len(t, again.Promises(), len(s.Promises()))
	})
}
