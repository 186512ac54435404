package did

import (
	"bytes"
	"encoding/hex"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/testnet/outside"
	"github.com/surety-network/surety/trust/proof"
)

var (
	now  = time.Unix(1_800_000_000, 0)
	seed = proof.SecretKey{1}
)

func key(n byte) proof.PublicKey { return proof.SecretKey{2, n}.Public() }

// rotated returns a node that has rotated at sizes 10 and 20, and then recovered with a cut at 15.
func rotated(t require.TestingT) *Identity {
	id, err := NewNode(seed, NoHost, key(0), now)
	for i, feed := range []Feed{{Cut: &Cut{Size: 10}}, {Cut: &Cut{Size: 20}}, {Epoch: 1, Cut: &Cut{Size: 15}, Stolen: true}} {
		require.NoError(t, err)
		id, err = id.Rotate(seed, "", Keys{Signing: key(byte(i + 1)), Feed: feed}, now)
	}
	require.NoError(t, err)
	return id
}

func TestPublishedLogs(t *testing.T) {
	logs, err := filepath.Glob(filepath.Join(outside.Shared(t, "data/vectors/did-webvh"), "*", "*", "did.jsonl"))
	require.NoError(t, err)
	require.NotEmpty(t, logs)
	for _, path := range logs {
		beside := func(name string) []byte {
			data, _ := os.ReadFile(filepath.Join(filepath.Dir(path), name))
			return data
		}
		var want struct {
			DIDDocument         struct{ ID string }
			DIDDocumentMetadata struct {
				VersionID   string
				Deactivated bool
			}
		}
		require.NoError(t, json.Unmarshal(beside("resolutionResult.json"), &want, json.MatchCaseInsensitiveNames(true)), path)
		log, err := VerifyLog(beside("did.jsonl"), beside("did-witness.json"), now)
		require.NoError(t, err, path)
		require.Equal(t, want.DIDDocumentMetadata.VersionID, log.Latest().ID, path)
		require.Equal(t, want.DIDDocumentMetadata.Deactivated, log.Deactivated, path)
		if !log.Deactivated {
			require.Equal(t, want.DIDDocument.ID, log.DID(), path)
		}
		if log.Witnessed() {
			_, err := VerifyLog(beside("did.jsonl"), []byte("[]"), now)
			require.ErrorContains(t, err, "witnesses", path)
		}
	}
}

func TestPublishedKeys(t *testing.T) {
	data, err := os.ReadFile(outside.Shared(t, "data/vectors/did-key/ed25519-x25519.json"))
	require.NoError(t, err)
	var vectors map[string]struct {
		Seed string `json:"seed"`
	}
	require.NoError(t, json.Unmarshal(data, &vectors))
	require.NotEmpty(t, vectors)
	for want, v := range vectors {
		secret, err := hex.DecodeString(v.Seed)
		require.NoError(t, err)
		parsed, err := ParseKey(want)
		require.NoError(t, err)
		require.Equal(t, proof.SecretKey(secret).Public(), parsed)
		require.Equal(t, want, Key(parsed))
	}
}

func TestURL(t *testing.T) {
	scid := string(rotated(t).SCID)
	for did, want := range map[string]string{
		"did:web:a.example":                    "https://a.example/.well-known/did.json",
		"did:web:a.example%3A8443:bots:x":      "https://a.example:8443/bots/x/did.json",
		"did:webvh:" + scid + ":a.example:x":   "https://a.example/x/did.jsonl",
		"did:web:127.0.0.1":                    "",
		"did:web:localhost":                    "",
		"did:web:a.example:%2E%2E:x":           "",
		"did:web:a.example%2Fx":                "",
		"did:web:user%40a.example":             "",
		"did:web:a.example%3A0":                "",
		"did:webvh:QmNotAnID:a.example:agents": "",
	} {
		got, err := URL(did)
		if want == "" {
			require.Error(t, err, did)
			continue
		}
		require.NoError(t, err, did)
		require.Equal(t, want, got.String())
	}
}

func TestALaterCutAlsoBindsEarlierKeys(t *testing.T) {
	id := rotated(t)
	for i, want := range []uint64{10, 15, 15} {
		_, retired, until, err := id.SigningKey(id.Keys[i].SigningID)
		require.NoError(t, err)
		require.True(t, retired)
		require.Equal(t, want, until)
	}
	_, retired, _, err := id.SigningKey(id.Current().SigningID)
	require.NoError(t, err)
	require.False(t, retired)
}

func TestOnlyTheSeedExtendsALog(t *testing.T) {
	id, thief := rotated(t), proof.SecretKey{9}
	next := Keys{Signing: key(9), Feed: Feed{Epoch: 1, Cut: &Cut{Size: 30}}}
	_, err := id.Rotate(thief, "", next, now)
	require.ErrorIs(t, err, ErrWrongSeed)
	_, err = id.write(thief, NoHost, next, now.Add(time.Hour))
	require.ErrorContains(t, err, "not one that the entry before committed to")
}

func TestAMoveKeepsTheSCID(t *testing.T) {
	id := rotated(t)
	moved, err := id.Rotate(seed, Location(&url.URL{Host: "a.example:8443", Path: "/node"}), Keys{Signing: key(9), Feed: id.Current().Feed}, now)
	require.ErrorContains(t, err, "next epoch", "a theft needs a new epoch")
	require.Nil(t, moved)
	moved, err = id.Rotate(seed, "a.example%3A8443:node", Keys{Signing: key(9), Feed: Feed{Epoch: 1, Cut: &Cut{Size: 30}}}, now)
	require.NoError(t, err)
	require.Equal(t, "did:webvh:"+string(id.SCID)+":a.example%3A8443:node", moved.DID())
	require.True(t, moved.Named(id.DID()))
}

func TestClockSkew(t *testing.T) {
	log := rotated(t).Bytes()
	_, err := VerifyIdentity(log, now.Add(-30*time.Second))
	require.NoError(t, err)
	_, err = VerifyIdentity(log, now.Add(-time.Hour))
	require.ErrorContains(t, err, "one of the two clocks is wrong")
}

func TestNoChangedByteLeavesALogValid(t *testing.T) {
	log := rotated(t).Bytes()
	rapid.Check(t, func(t *rapid.T) {
		changed := bytes.Clone(log)
		changed[rapid.IntRange(0, len(log)-2).Draw(t, "at")] ^= rapid.ByteRange(1, 255).Draw(t, "by")
		_, err := VerifyIdentity(changed, now)
		require.Error(t, err)
	})
}

func FuzzLog(f *testing.F) {
	id := rotated(f)
	agent, err := NewAgent(seed, id.DID(), key(1), key(2), now)
	require.NoError(f, err)
	f.Add(id.Bytes())
	f.Add(agent.Bytes())
	f.Fuzz(func(t *testing.T, log []byte) {
		if got, err := VerifyIdentity(log, now); err == nil {
			require.True(t, id.Has(got.Latest().ID) || agent.Has(got.Latest().ID), "only what the seed signed verifies")
		}
	})
}

func FuzzURL(f *testing.F) {
	f.Add("did:web:a.example%3A8443:bots:x")
	f.Fuzz(func(t *testing.T, did string) {
		if u, err := URL(did); err == nil {
			again, err := url.Parse(u.String())
			require.NoError(t, err)
			require.Equal(t, url.URL{Scheme: "https", Host: u.Host, Path: u.Path}, url.URL{Scheme: again.Scheme, Host: again.Host, Path: again.Path, RawQuery: again.RawQuery})
		}
	})
}
