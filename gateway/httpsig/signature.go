// Package httpsig signs and verifies HTTP requests by RFC 9421, with Ed25519.
// A signature must cover the method, the whole target and, through
// Content-Digest (RFC 9530), the body. Each is accepted once: see Replays.
package httpsig

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dunglas/httpsfv"
)

// AcceptSignature is the Accept-Signature field that tells a refused caller what to sign.
const AcceptSignature = label + `=("@method" "@target-uri" "content-digest");created;alg="` + algorithm + `"`

const (
	label     = "surety"
	algorithm = "ed25519"
)

// ErrUnsigned means that a request carries no signature.
var ErrUnsigned = errors.New("the request is unsigned: sign it by RFC 9421, or call through `surety gate --url URL --as AGENT`")

// Key is an Ed25519 public key.
type Key interface {
	Verify(message, signature []byte) bool
}

// Signature is what a request claims. None of it is proven before Verify.
type Signature struct {
	KeyID   string
	Created time.Time

	expires time.Time // zero if none
	input   httpsfv.InnerList
	covered []string
	value   []byte
}

// Parse reads a request's signature. Proxies may add their own, so of several
// it takes the first whose keyid is a DID URL.
func Parse(header http.Header) (*Signature, error) {
	inputs, values := header["Signature-Input"], header["Signature"]
	if len(inputs) == 0 && len(values) == 0 {
		return nil, ErrUnsigned
	}
	if len(strings.Join(inputs, ""))+len(strings.Join(values, "")) > maxHeader {
		return nil, fmt.Errorf("the signature fields are over %d bytes", maxHeader)
	}
	inputDict, err := httpsfv.UnmarshalDictionary(inputs)
	if err != nil {
		return nil, fmt.Errorf("malformed Signature-Input: %w", err)
	}
	valueDict, err := httpsfv.UnmarshalDictionary(values)
	if err != nil {
		return nil, fmt.Errorf("malformed Signature: %w", err)
	}
	name, input, found := choose(inputDict)
	if !found {
		return nil, errors.New("the Signature-Input field lists no covered components")
	}
	s := &Signature{input: input}
	if s.value, found = byteSequence(valueDict, name); !found {
		return nil, fmt.Errorf("the Signature field has no value labelled %q", name)
	}
	return s, s.readInput()
}

func choose(inputs *httpsfv.Dictionary) (name string, input httpsfv.InnerList, found bool) {
	for _, candidate := range inputs.Names() {
		member, _ := inputs.Get(candidate)
		if list, ok := member.(httpsfv.InnerList); ok {
			name, input, found = candidate, list, true
			if keyID, _ := param[string](list, "keyid"); strings.HasPrefix(keyID, "did:") {
				break
			}
		}
	}
	return name, input, found
}

func (s *Signature) readInput() error {
	for _, item := range s.input.Items {
		name, ok := item.Value.(string)
		switch {
		case !ok || name != strings.ToLower(name) || slices.Contains(s.covered, name):
			return fmt.Errorf("covered component %v must be a quoted, lower-case name, given once", item.Value)
		case len(item.Params.Names()) > 0:
			return fmt.Errorf("covered component %q has parameters, which are not supported", name)
		}
		s.covered = append(s.covered, name)
	}
	var ok bool
	if s.KeyID, ok = param[string](s.input, "keyid"); !ok {
		return errors.New("the signature has no keyid")
	}
	created, ok := param[int64](s.input, "created")
	if !ok {
		return errors.New("the signature has no created time")
	}
	s.Created = time.Unix(created, 0)
	if expires, ok := param[int64](s.input, "expires"); ok {
		s.expires = time.Unix(expires, 0)
	}
	if alg, ok := s.input.Params.Get("alg"); ok && alg != any(algorithm) {
		return fmt.Errorf("the signature's alg is %v, and only %s is accepted", alg, algorithm)
	}
	return nil
}

// Verify checks that key signed r, lately, for this server, and returns the
// value by which Replays knows the signature. It does not read the body, which
// ReadBody must then check.
func (s *Signature) Verify(r *http.Request, self Origin, key Key, now time.Time) (ID, error) {
	if err := errors.Join(s.checkCoverage(r), s.checkTime(now)); err != nil {
		return ID{}, err
	}
	targets, err := self.targets(r)
	if err != nil {
		return ID{}, err
	}
	for _, target := range targets {
		base, err := signatureBase(s.input, r, target)
		if err != nil {
			return ID{}, err
		}
		if key.Verify(base, s.value) {
			sum := sha256.Sum256(base)
			return ID(sum[:]), nil
		}
	}
	return ID{}, fmt.Errorf("the signature is not that of %s over %s %s", s.KeyID, r.Method, targets[0])
}

func (s *Signature) checkCoverage(r *http.Request) error {
	has := func(name string) bool { return slices.Contains(s.covered, name) }
	path := has("@request-target") || has("@path") && (has("@query") || r.URL.RawQuery == "")
	target := has("@target-uri") || has("@authority") && path
	switch {
	case !has("@method"):
		return errors.New(`the signature must cover "@method"`)
	case !target:
		return errors.New(`the signature must cover "@target-uri", or "@authority", "@path" and any "@query"`)
	case r.ContentLength != 0 && !has("content-digest"):
		return errors.New(`the signature must cover "content-digest", since the request has a body`)
	}
	return nil
}

func (s *Signature) checkTime(now time.Time) error {
	stamp := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	switch {
	case now.Sub(s.Created).Abs() > Window:
		return fmt.Errorf("the signature was made at %s, and it is %s here: they may differ by %s", stamp(s.Created), stamp(now), Window)
	case !s.expires.IsZero() && now.Unix() > s.expires.Unix():
		return fmt.Errorf("the signature expired at %s, and it is %s here", stamp(s.expires), stamp(now))
	}
	return nil
}

// signatureBase builds the bytes that are signed (RFC 9421, section 2.5).
func signatureBase(input httpsfv.InnerList, r *http.Request, target *url.URL) ([]byte, error) {
	base := make([]byte, 0, 512)
	for _, item := range input.Items {
		name, _ := item.Value.(string)
		value, ok := component(name, r, target)
		if !ok {
			return nil, fmt.Errorf("the signature covers %q, which the request does not have", name)
		}
		base = fmt.Appendf(base, "%q: %s\n", name, value)
	}
	params, err := httpsfv.Marshal(input)
	return append(append(base, `"@signature-params": `...), params...), err
}

func component(name string, r *http.Request, target *url.URL) (string, bool) {
	switch name {
	case "@method":
		return r.Method, true
	case "@target-uri":
		return target.Scheme + "://" + authority(target) + target.RequestURI(), true
	case "@scheme":
		return target.Scheme, true
	case "@authority", "host":
		return authority(target), true
	case "@request-target":
		return target.RequestURI(), true
	case "@path":
		path, _, _ := strings.Cut(target.RequestURI(), "?")
		return path, true
	case "@query":
		return "?" + target.RawQuery, true
	}
	values := r.Header.Values(name)
	return strings.Join(values, ", "), len(values) > 0
}

// authority is in the normal form of RFC 9110: lower case, without a default port.
func authority(u *url.URL) string {
	port := ":80"
	if u.Scheme == "https" {
		port = ":443"
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), port)
}

func param[T any](list httpsfv.InnerList, name string) (T, bool) {
	value, _ := list.Params.Get(name)
	typed, ok := value.(T)
	return typed, ok
}

func byteSequence(dict *httpsfv.Dictionary, name string) ([]byte, bool) {
	member, _ := dict.Get(name)
	item, _ := member.(httpsfv.Item)
	value, ok := item.Value.([]byte)
	return value, ok
}
