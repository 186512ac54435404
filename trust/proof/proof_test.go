package proof

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/outside"
	"github.com/surety-network/surety/trust/canon"
)

func TestW3CVector(t *testing.T) {
	read := func(name string) []byte {
		data, err := os.ReadFile(outside.Shared(t, "data/vectors/eddsa-jcs-2022/"+name))
		require.NoError(t, err)
		return data
	}
	var pair struct {
		Public PublicKey `json:"publicKeyMultibase"`
		Secret SecretKey `json:"privateKeyMultibase"`
	}
	var config Proof
	require.NoError(t, json.Unmarshal(read("keyPair.json"), &pair))
	require.NoError(t, json.Unmarshal(read("proofConfigJCS.json"), &config))
	require.Equal(t, pair.Public, pair.Secret.Public())

	signed, err := Signer{Method: config.Method, Key: pair.Secret.Ed25519()}.Sign(jsontext.Value(read("unsigned.json")), Assertion, config.Created)
	require.NoError(t, err)
	want, err := canon.JCS(read("signedJCS.json"))
	require.NoError(t, err)
	require.Equal(t, string(want), string(signed))

	secured, err := Parse(read("signedJCS.json"))
	require.NoError(t, err)
	require.Equal(t, string(read("canonDocJCS.txt")), string(secured.Body))
	require.Equal(t, string(read("proofCanonJCS.txt")), string(secured.Proofs[0].options))
	require.NoError(t, secured.Proofs[0].Verify(secured.Body, pair.Public, Assertion))
	require.Error(t, secured.Proofs[0].Verify(secured.Body, pair.Public, Invocation))
	require.ErrorIs(t, secured.Proofs[0].Verify(secured.Body, SecretKey{}.Public(), Assertion), ErrMismatch)
}

func FuzzOnlyTheSignedDocumentVerifies(f *testing.F) {
	key := SecretKey{1}
	signed, err := Signer{Method: "did:key:k", Key: key.Ed25519()}.Sign(jsontext.Value(`{"@context":["c"],"z":[1]}`), Assertion, time.Unix(1e9, 0))
	require.NoError(f, err)
	f.Add(signed)
	f.Add(bytes.Replace(signed, []byte(`"type"`), []byte(`"more":1,"type"`), 1))
	original, err := Parse(signed)
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, data []byte) {
		s, _ := Parse(data)
		for _, p := range s.Proofs {
			if p.Verify(s.Body, key.Public(), Assertion) == nil {
				require.Equal(t, original.Body, s.Body)
				require.Equal(t, original.Proofs[0], p)
			}
		}
	})
}
