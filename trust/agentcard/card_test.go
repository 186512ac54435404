package agentcard

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/outside"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

const plainAgent = `{"url": "https://a.example", "name": "clerk", "capabilities": ["look", {"name": "pay", "description": "Pays."}],
	"mcp_servers": ["https://a.example/mcp", "filesystem", {"name": "git", "url": "npx git-mcp", "tools": ["log"]}]}`

func jcs(t testing.TB, text string) []byte {
	data, err := canon.JCS([]byte(text))
	require.NoError(t, err)
	return data
}

func TestPlainForm(t *testing.T) {
	secret := proof.SecretKey{1}
	public := secret.Public()
	der, err := x509.MarshalPKIXPublicKey(public.Ed25519())
	require.NoError(t, err)
	jwk, err := jose.JSONWebKey{Key: public.Ed25519()}.MarshalJSON()
	require.NoError(t, err)
	keys := []string{string(jwk)}
	for _, text := range []string{
		base64.StdEncoding.EncodeToString(public[:]), base64.RawURLEncoding.EncodeToString(public[:]), hex.EncodeToString(public[:]),
		public.String(), did.Key(public), base64.StdEncoding.EncodeToString(der), string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})),
	} {
		keys = append(keys, strconv.Quote(text))
	}
	signature := ed25519.Sign(secret.Ed25519(), jcs(t, plainAgent))
	for _, key := range keys {
		for _, encode := range []func([]byte) string{hex.EncodeToString, base64.StdEncoding.EncodeToString, base64.RawURLEncoding.EncodeToString} {
			text := fmt.Sprintf(`{"agent": %s, "signature": %q, "public_key": %s}`, plainAgent, encode(signature), key)
			c, err := Verify([]byte(text))
			require.NoError(t, err, text)
			require.Equal(t, Card{
				Name: "clerk", URL: "https://a.example", Key: Key(base64.StdEncoding.EncodeToString(der)), ID: canon.Sum(jcs(t, plainAgent)),
				Servers: []Server{{URL: "https://a.example/mcp"}, {Name: "filesystem"}, {Name: "git", Tools: []Tool{{Name: "log"}}}},
				Tools:   []Tool{{Name: "look"}, {Name: "pay", Description: "Pays."}},
			}, c)
			_, err = Verify([]byte(strings.Replace(text, "look", "book", 1)))
			require.ErrorIs(t, err, ErrSignature)
		}
	}
}

// withJWS returns card with an ES256 signature over payload.
func withJWS(t *testing.T, card, payload string) []byte {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, &jose.SignerOptions{EmbedJWK: true})
	require.NoError(t, err)
	jws, err := signer.Sign(jcs(t, payload))
	require.NoError(t, err)
	compact, err := jws.DetachedCompactSerialize()
	require.NoError(t, err)
	protected, signature, _ := strings.Cut(compact, "..")
	return fmt.Appendf(nil, `{"signatures": [{"protected": %q, "signature": %q}], %s`, protected, signature, card[1:])
}

func TestEachReadingOfDefaultValues(t *testing.T) {
	const card = `{"name": "a", "description": "", "capabilities": {"streaming": false, "extensions": []}, "skills": [], "url": "https://a.example"}`
	for payload, url := range map[string]string{
		card: "https://a.example",
		`{"name": "a", "description": "", "capabilities": {"streaming": false}, "skills": [], "url": "https://a.example"}`: "https://a.example",
		`{"name": "a", "capabilities": {"streaming": false}}`:                                                              "",
		`{"name": "a", "url": "https://a.example"}`:                                                                        "https://a.example",
	} {
		signed := withJWS(t, card, payload)
		c, err := Verify(signed)
		require.NoError(t, err, payload)
		require.Equal(t, url, c.URL, "what the signer left out is not read")
		_, err = Verify([]byte(strings.Replace(string(signed), `"streaming": false`, `"streaming": true`, 1)))
		require.ErrorIs(t, err, ErrSignature)
	}
}

func TestSign(t *testing.T) {
	secret := proof.SecretKey{1}
	data, err := A2A{
		Name: "clerk", Interfaces: []Interface{{URL: "https://a.example/mcp", Binding: BindingMCP}}, Skills: []Skill{{ID: "look"}},
	}.Sign(secret.Ed25519(), "key-1", "https://a.example/jwks.json")
	require.NoError(t, err)
	_, err = Verify(data)
	require.ErrorContains(t, err, "give public_key")

	keys, err := ParseKeys([]byte(strconv.Quote(secret.Public().String())))
	require.NoError(t, err)
	c, err := Verify(data, keys...)
	require.NoError(t, err)
	require.Equal(t, []Server{{URL: "https://a.example/mcp"}}, c.Servers)
	require.Equal(t, []Tool{{Name: "look"}}, c.Tools)
}

func TestSpecificationsCard(t *testing.T) {
	data, err := os.ReadFile(outside.Shared(t, "data/vectors/a2a/agent-card.json"))
	require.NoError(t, err)
	members, err := canon.ParseObject(data)
	require.NoError(t, err)
	delete(members, "signatures") // its key is not published
	card, err := canon.Marshal(members)
	require.NoError(t, err)
	c, err := Verify(withJWS(t, string(card), string(card)))
	require.NoError(t, err)
	require.Equal(t, "https://georoute-agent.example.com/a2a/v1", c.URL)
	require.True(t, c.Before(Card{Version: "1.10.0"}))
	require.False(t, c.Before(Card{Version: "latest"}))
}

func FuzzVerify(f *testing.F) {
	f.Add(`{"agent": ` + plainAgent + `, "signature": "00", "public_key": {"keys": [{"kty": "OKP"}]}}`)
	f.Add(`{"name": "a", "skills": [{}], "signatures": [{"protected": "eyJhbGciOiJFZERTQSJ9", "signature": "AA"}]}`)
	f.Fuzz(func(t *testing.T, card string) {
		if c, err := Verify([]byte(card)); err == nil {
			require.NotNil(t, c.Key.public())
		}
	})
}
