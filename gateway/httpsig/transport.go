package httpsig

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"time"

	"github.com/dunglas/httpsfv"
)

// Transport signs every request that passes through it.
type Transport struct {
	KeyID string // the signer's DID URL
	Key   ed25519.PrivateKey
	Base  http.RoundTripper // nil for http.DefaultTransport
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if err := Sign(r, t.KeyID, t.Key, time.Now()); err != nil {
		return nil, err
	}
	return cmp.Or(t.Base, http.DefaultTransport).RoundTrip(r)
}

// Sign signs r's method, target, body and MCP session, under a fresh nonce.
func Sign(r *http.Request, keyID string, key ed25519.PrivateKey, now time.Time) error {
	body, err := readAll(r.Body, r.ContentLength)
	if err != nil {
		return err
	}
	setBody(r, body)
	r.Header.Set("Content-Digest", contentDigest(body))

	input := httpsfv.InnerList{Params: httpsfv.NewParams()}
	for _, name := range []string{"@method", "@target-uri", "content-digest", "mcp-session-id"} {
		if name[0] == '@' || r.Header.Get(name) != "" {
			input.Items = append(input.Items, httpsfv.NewItem(name))
		}
	}
	input.Params.Add("created", now.Unix())
	input.Params.Add("keyid", keyID)
	input.Params.Add("alg", algorithm)
	input.Params.Add("nonce", rand.Text())

	target := *r.URL
	target.Host = cmp.Or(r.Host, target.Host)
	base, err := signatureBase(input, r, &target)
	if err != nil {
		return err
	}
	params, err := httpsfv.Marshal(input)
	r.Header.Set("Signature-Input", label+"="+params)
	r.Header.Set("Signature", label+"=:"+base64.StdEncoding.EncodeToString(ed25519.Sign(key, base))+":")
	return err
}
