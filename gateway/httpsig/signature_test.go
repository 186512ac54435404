package httpsig

import (
	"crypto/ed25519"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/outside"
)

const testKeyID = "did:webvh:QmScid:surety.invalid#key-1"

type publicKey ed25519.PublicKey

func (k publicKey) Verify(message, signature []byte) bool {
	return ed25519.Verify(ed25519.PublicKey(k), message, signature)
}

func testKey() (ed25519.PrivateKey, publicKey) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	return key, publicKey(key[ed25519.SeedSize:])
}

func TestRFC9421Vector(t *testing.T) {
	data, err := os.ReadFile(outside.Shared(t, "data/vectors/rfc9421/ed25519.json"))
	require.NoError(t, err)
	var v struct {
		JWK     struct{ D string }
		Request struct {
			Method, Target, Body string
			Headers              [][2]string
		}
		SignatureBase, SignatureInput, Signature string
	}
	require.NoError(t, json.Unmarshal(data, &v, json.MatchCaseInsensitiveNames(true)))
	r := httptest.NewRequest(v.Request.Method, "https://example.com"+v.Request.Target, strings.NewReader(v.Request.Body))
	for _, h := range append(v.Request.Headers, [2]string{"Signature-Input", v.SignatureInput}, [2]string{"Signature", v.Signature}) {
		r.Header.Add(h[0], h[1])
	}
	seed, err := base64.RawURLEncoding.DecodeString(v.JWK.D)
	require.NoError(t, err)

	s, err := Parse(r.Header)
	require.NoError(t, err)
	base, err := signatureBase(s.input, r, r.URL)
	require.NoError(t, err)
	require.Equal(t, v.SignatureBase, string(base))
	require.Equal(t, ed25519.Sign(ed25519.NewKeyFromSeed(seed), base), s.value)
	_, err = ReadBody(r, 100)
	require.NoError(t, err)
	require.ErrorContains(t, s.checkCoverage(r), "@query", "the example leaves its query unsigned")
}

// gateway answers with the body of a request that verifies, and otherwise with the reason.
func gateway(t *testing.T, self *Origin) *httptest.Server {
	_, public := testKey()
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s, err := Parse(r.Header)
		if err == nil {
			_, err = s.Verify(r, *self, public, time.Now())
		}
		if err == nil {
			_, err = ReadBody(r, 100)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		_, _ = io.Copy(w, r.Body)
	}))
	t.Cleanup(srv.Close)
	return srv
}

func signed(t *testing.T, target string, at time.Time) *http.Request {
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, target, strings.NewReader("hello"))
	require.NoError(t, err)
	r.Header.Set("Mcp-Session-Id", "s1")
	key, _ := testKey()
	require.NoError(t, Sign(r, testKeyID, key, at))
	return r
}

func answer(t *testing.T, r *http.Request) string {
	resp, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return string(body)
}

func TestAnyChangeIsRefused(t *testing.T) {
	srv, other := gateway(t, &Origin{}), gateway(t, &Origin{})
	input := func(old, with string) func(*http.Request) {
		return func(r *http.Request) {
			r.Header.Set("Signature-Input", strings.Replace(r.Header.Get("Signature-Input"), old, with, 1))
		}
	}
	const mismatch = "the signature is not that of"
	for name, c := range map[string]struct {
		change func(*http.Request)
		want   string
	}{
		"nothing":             {func(*http.Request) {}, "hello"},
		"a proxy's signature": {input("surety=", `proxy=("@method");keyid="p", surety=`), "hello"},
		"method":              {func(r *http.Request) { r.Method = http.MethodPut }, mismatch},
		"path":                {func(r *http.Request) { r.URL.Path, r.URL.RawPath = "/gw/b/mcp", "" }, mismatch},
		"query":               {func(r *http.Request) { r.URL.RawQuery = "q=2" }, mismatch},
		"session":             {func(r *http.Request) { r.Header.Set("Mcp-Session-Id", "s2") }, mismatch},
		"body":                {func(r *http.Request) { setBody(r, []byte("jello")) }, "not the one that was signed"},
		"no body":             {func(r *http.Request) { setBody(r, nil) }, "not the one that was signed"},
		"long body":           {func(r *http.Request) { setBody(r, make([]byte, 101)) }, "too large"},
		"digest":              {func(r *http.Request) { r.Header.Set("Content-Digest", contentDigest(nil)) }, mismatch},
		"gateway":             {func(r *http.Request) { r.URL.Host = other.Listener.Addr().String() }, "not this gateway"},
		"gateway and Host":    {func(r *http.Request) { r.URL.Host, r.Host = other.Listener.Addr().String(), "" }, mismatch},
		"unsigned":            {func(r *http.Request) { clear(r.Header) }, "unsigned"},
		"uncovered body":      {input(` "content-digest"`, ""), `must cover "content-digest"`},
		"uncovered host":      {input(`"@target-uri"`, `"@path" "@query"`), `must cover "@target-uri"`},
		"uncovered method":    {input(`"@method" `, ""), `must cover "@method"`},
		"algorithm":           {input("ed25519", "hmac-sha256"), "only ed25519"},
		"expired":             {input(";keyid", ";expires=1;keyid"), "expired at 1970"},
	} {
		t.Run(name, func(t *testing.T) {
			r := signed(t, srv.URL+"/gw/a%2Fb/mcp?q=1", time.Now())
			c.change(r)
			require.Contains(t, answer(t, r), c.want)
		})
	}
}

func TestClockSkew(t *testing.T) {
	srv := gateway(t, &Origin{})
	require.Equal(t, "hello", answer(t, signed(t, srv.URL, time.Now().Add(30*time.Second))))
	for _, skew := range []time.Duration{time.Hour, -time.Hour} {
		at := time.Now().Add(skew)
		require.Contains(t, answer(t, signed(t, srv.URL, at)), "made at "+at.UTC().Format(time.RFC3339)+", and it is ")
	}
}

func TestBehindAProxy(t *testing.T) {
	var self Origin
	srv := gateway(t, &self)
	inner, err := url.Parse(srv.URL)
	require.NoError(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/surety", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(inner) },
	}))
	defer proxy.Close()
	self.Public, err = url.Parse(proxy.URL + "/surety/")
	require.NoError(t, err)

	key, _ := testKey()
	client := http.Client{Transport: &Transport{KeyID: testKeyID, Key: key}}
	for _, base := range []string{proxy.URL + "/surety", srv.URL, strings.Replace(srv.URL, "127.0.0.1", "LocalHost", 1)} {
		resp, err := client.Get(base + "/gw/a/mcp")
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Equal(t, http.StatusOK, resp.StatusCode, base)
	}
	r := signed(t, "https://other.example/surety/gw/a/mcp", time.Now())
	r.URL.Scheme, r.URL.Host, r.URL.Path = "http", inner.Host, "/gw/a/mcp"
	require.Contains(t, answer(t, r), "over POST "+proxy.URL+"/surety/gw/a/mcp")
}

func FuzzVerify(f *testing.F) {
	f.Add(`a=("@method" "@authority" "@path" "content-digest");created=1;keyid="k";alg="ed25519"`, "a=:AAAA:", "sha-256=:AAAA:")
	f.Add(`a=("@query-param";name="x" 1), b=?1;alg=:AA==:`, "b=(1)", "sha-512=1")
	_, public := testKey()
	f.Fuzz(func(t *testing.T, input, value, digest string) {
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader("x"))
		r.Header = http.Header{"Signature-Input": {input}, "Signature": {value}, "Content-Digest": {digest}}
		_, _ = ReadBody(r, 1)
		if s, err := Parse(r.Header); err == nil {
			_, err = s.Verify(r, Origin{Public: &url.URL{Scheme: "https", Host: "a.example"}}, public, s.Created)
			require.Error(t, err)
		}
	})
}
