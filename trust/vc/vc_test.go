package vc

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/outside"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

const listURL = "https://a.example/status/revocation/0"

type note struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

func (note) CredentialType() string { return "Note" }

func newNode(t testing.TB, now time.Time) (*did.Identity, proof.Signer) {
	key := proof.SecretKey{1}
	id, err := did.NewNode(proof.SecretKey{}, "a.example", key.Public(), now)
	require.NoError(t, err)
	return id, id.Signer(key)
}

func TestDatesAndKeys(t *testing.T) {
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	id, signer := newNode(t, now)
	data, err := Draft{Issuer: id.DID(), Claims: note{"did:key:a", "hi"}, From: now, Until: now.Add(time.Hour)}.Sign(signer)
	require.NoError(t, err)

	c, err := Verify(data, id, nil, now.Add(-30*time.Second))
	require.NoError(t, err)
	claims, err := Read[note](c)
	require.NoError(t, err)
	require.Equal(t, note{"did:key:a", "hi"}, claims)

	_, err = Verify(data, id, nil, now.Add(-time.Hour))
	require.ErrorContains(t, err, "dated 2027-01-01T12:00:00Z but the time here is 2027-01-01T11:00:00Z")
	_, err = Verify(data, id, nil, now.Add(time.Hour))
	require.ErrorIs(t, err, ErrExpired)
	_, err = Verify(bytes.Replace(data, []byte(`"hi"`), []byte(`"ho"`), 1), id, nil, now.Add(time.Hour))
	require.ErrorIs(t, err, proof.ErrMismatch, "a forgery is not excused as expired")

	rotated, err := id.Rotate(proof.SecretKey{}, "", did.Keys{Signing: proof.SecretKey{2}.Public(), Feed: did.Feed{Cut: &did.Cut{Size: 5}}}, now)
	require.NoError(t, err)
	_, err = Verify(data, rotated, new(uint64(4)), now)
	require.NoError(t, err)
	for _, logged := range []*uint64{nil, new(uint64(5))} {
		_, err = Verify(data, rotated, logged, now)
		require.ErrorContains(t, err, "retired key")
	}
}

func TestOthersShapes(t *testing.T) {
	key := proof.SecretKey{3}
	issuer := Foreign{did.KeyDocument(key.Public())}
	data, err := did.KeySigner(key).Sign(jsontext.Value(`{
		"@context": ["`+baseContext+`", {"@vocab": "urn:x:"}], "type": ["NoteCredential", "VerifiableCredential"],
		"issuer": {"id": "`+issuer.DID()+`", "name": "Others"}, "credentialSubject": {"id": "did:key:a"},
		"credentialStatus": {"type": "BitstringStatusListEntry", "statusPurpose": "revocation", "statusListIndex": "7", "statusListCredential": "`+listURL+`"}
	}`), proof.Assertion, time.Now())
	require.NoError(t, err)
	c, err := Verify(data, issuer, nil, time.Now())
	require.NoError(t, err)
	require.Equal(t, "Note", c.Type())
	require.Equal(t, []StatusEntry{NewStatusEntry(Revocation, listURL, 7)}, c.Status())
	_, err = Verify(data, Foreign{did.KeyDocument(proof.SecretKey{4}.Public())}, nil, time.Now())
	require.ErrorContains(t, err, "not issued by")
}

func TestBitOrderAndEncoding(t *testing.T) {
	bits := NewBits()
	bits.Set(0, true)
	text, err := bits.MarshalText()
	require.NoError(t, err)
	require.Regexp(t, `^u[\w-]+$`, string(text))
	z, err := gzip.NewReader(base64.NewDecoder(base64.RawURLEncoding, bytes.NewReader(text[1:])))
	require.NoError(t, err)
	raw, err := io.ReadAll(z)
	require.NoError(t, err)
	require.Equal(t, append([]byte{0x80}, make([]byte, ListSize/8-1)...), raw)

	short, _ := Bits{0}.MarshalText()
	huge, _ := make(Bits, maxBits/8+1).MarshalText()
	for _, bad := range [][]byte{text[1:], append(bytes.Clone(text), '='), text[:len(text)-4], []byte("uAAAA"), short, huge} {
		require.Error(t, new(Bits).UnmarshalText(bad))
	}
}

func TestList(t *testing.T) {
	now, bits := time.Now(), NewBits()
	id, signer := newNode(t, now)
	bits.Set(0, true)
	data, err := ListDraft{URL: listURL, Issuer: id.DID(), Purpose: Revocation, Bits: bits, From: now, Until: now.Add(time.Hour)}.Sign(signer)
	require.NoError(t, err)
	list, err := VerifyList(data, id, now)
	require.NoError(t, err)
	for index, want := range map[int]bool{0: true, 7: false, ListSize - 1: false} {
		set, err := list.Bit(NewStatusEntry(Revocation, listURL, index))
		require.NoError(t, err)
		require.Equal(t, want, set)
	}
	for _, e := range []StatusEntry{
		NewStatusEntry(Revocation, listURL, ListSize), NewStatusEntry(Revocation, listURL, -1),
		NewStatusEntry(Suspension, listURL, 7), NewStatusEntry(Revocation, listURL+"1", 7),
	} {
		_, err := list.Bit(e)
		require.Error(t, err, e)
	}
}

func TestW3CList(t *testing.T) {
	data, err := os.ReadFile(outside.Shared(t, "data/vectors/bitstring-status-list/a-status-list-verifiable-credential.json"))
	require.NoError(t, err)
	var example struct {
		Subject listClaims `json:"credentialSubject"`
	}
	require.NoError(t, json.Unmarshal(data, &example))
	require.Equal(t, NewBits(), example.Subject.Bits)
}

func FuzzParse(f *testing.F) {
	now := time.Now()
	id, signer := newNode(f, now)
	list, err := ListDraft{URL: listURL, Issuer: id.DID(), Purpose: Revocation, Bits: NewBits(), From: now, Until: now.Add(time.Hour)}.Sign(signer)
	require.NoError(f, err)
	f.Add(string(list))
	f.Add(strings.Replace(string(list), `"id"`, `"credentialStatus":{},"id"`, 1))
	f.Fuzz(func(t *testing.T, text string) {
		_ = new(Bits).UnmarshalText([]byte(text))
		if l, err := VerifyList([]byte(text), id, now); err == nil {
			require.Equal(t, NewBits(), l.claims.Bits)
		}
	})
}
