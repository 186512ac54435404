// Package vc issues and verifies W3C Verifiable Credentials 2.0, and the
// Bitstring Status Lists that they point to.
package vc

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

const (
	baseContext = "https://www.w3.org/ns/credentials/v2"
	baseType    = "VerifiableCredential"
	// termsContext gives our own terms a meaning in JSON-LD with no host to keep.
	termsContext = "https://www.w3.org/ns/credentials/undefined-terms/v2"
)

// ErrExpired marks a credential that was sound until its validUntil.
var ErrExpired = errors.New("it expired")

// Claims is the credentialSubject of one type of credential. Its JSON has an "id".
type Claims interface {
	CredentialType() string
}

// Draft is a credential before it is signed.
type Draft struct {
	ID          string // only a status list needs one
	Issuer      string
	Claims      Claims
	From, Until time.Time
	Status      []StatusEntry
}

// Sign returns the credential as canonical JSON.
func (d Draft) Sign(signer proof.Signer) ([]byte, error) {
	data, err := signer.Sign(struct {
		Context    [2]string     `json:"@context"`
		Status     []StatusEntry `json:"credentialStatus,omitempty"`
		Subject    Claims        `json:"credentialSubject"`
		ID         string        `json:"id,omitzero"`
		Issuer     string        `json:"issuer"`
		Type       [2]string     `json:"type"`
		ValidFrom  time.Time     `json:"validFrom"`
		ValidUntil time.Time     `json:"validUntil"`
	}{
		Context: [2]string{baseContext, termsContext}, Type: [2]string{baseType, d.Claims.CredentialType()},
		ID: d.ID, Issuer: d.Issuer, Subject: d.Claims, Status: d.Status,
		ValidFrom: d.From.UTC().Truncate(time.Second), ValidUntil: d.Until.UTC().Truncate(time.Second),
	}, proof.Assertion, d.From)
	if err == nil && len(data) > MaxSize {
		err = fmt.Errorf("the credential is over %d KiB", MaxSize>>10)
	}
	return data, err
}

// Parsed is a well-formed credential, none of whose claims is proven.
type Parsed struct {
	c         credential
	subject   string
	canonical []byte
	body      []byte
	proof     proof.Proof
}

type credential struct {
	Context    []jsontext.Value  `json:"@context"`
	ID         string            `json:"id"`
	Type       []string          `json:"type"`
	Issuer     reference         `json:"issuer"`
	ValidFrom  time.Time         `json:"validFrom"`
	ValidUntil time.Time         `json:"validUntil"`
	Subject    jsontext.Value    `json:"credentialSubject"`
	Status     list[StatusEntry] `json:"credentialStatus"`
}

// Parse reads a credential.
func Parse(data []byte) (Parsed, error) { return parse(data, MaxSize) }

func parse(data []byte, limit int) (p Parsed, err error) {
	if len(data) > limit {
		return Parsed{}, fmt.Errorf("a credential has at most %d KiB", limit>>10)
	}
	var proofs []proof.Proof
	if p.canonical, err = canon.Strict(data); err != nil {
		return Parsed{}, err
	}
	if p.body, proofs, err = proof.Split(p.canonical); err != nil {
		return Parsed{}, err
	}
	// Strict has refused duplicate names.
	if err := json.Unmarshal(p.body, &p.c, jsontext.AllowDuplicateNames(true)); err != nil {
		return Parsed{}, err
	}
	var subject reference
	switch c := p.c; {
	case len(c.Context) == 0 || string(c.Context[0]) != `"`+baseContext+`"` || !slices.Contains(c.Type, baseType):
		return Parsed{}, errors.New("it is not a Verifiable Credential 2.0")
	case len(proofs) != 1:
		return Parsed{}, errors.New("a credential has exactly one proof")
	case c.Subject.Kind() != '{' || json.Unmarshal(c.Subject, &subject) != nil:
		return Parsed{}, errors.New("credentialSubject must be one object")
	case len(c.Status) > maxEntries:
		return Parsed{}, fmt.Errorf("a credential has at most %d status entries", maxEntries)
	}
	p.subject, p.proof = string(subject), proofs[0]
	return p, nil
}

// Issuer is a node's *did.Identity, or a Foreign issuer.
type Issuer interface {
	DID() string
	Named(did string) bool
	SigningKey(method string) (key proof.Verifier, retired bool, cut uint64, err error)
}

// Verified is a credential whose proof and dates hold. Only Verify makes one.
// Whether it has been revoked is a separate question.
type Verified struct{ parsed }

// parsed gives Verified the accessors of Parsed in a field that no other package can set.
type parsed = Parsed

// Verify is Parse, then Parsed.Verify.
func Verify(data []byte, issuer Issuer, logged *uint64, now time.Time) (Verified, error) {
	p, err := Parse(data)
	if err != nil {
		return Verified{}, err
	}
	return p.Verify(issuer, logged, now)
}

// Verify checks a credential of issuer. Logged is its index in the issuer's
// feed, or nil: a retired key's credential counts only from before its cut.
func (p Parsed) Verify(issuer Issuer, logged *uint64, now time.Time) (Verified, error) {
	if !issuer.Named(p.Issuer()) {
		return Verified{}, fmt.Errorf("it is not issued by %s", issuer.DID())
	}
	key, retired, cut, err := issuer.SigningKey(p.proof.Method)
	if err != nil {
		return Verified{}, err
	}
	if retired && (logged == nil || *logged >= cut) {
		return Verified{}, errors.New("it is signed by a retired key, and the issuer's feed does not hold it from before the rotation")
	}
	if err := p.proof.Verify(p.body, key, proof.Assertion); err != nil {
		return Verified{}, err
	}
	if _, foreign := issuer.(Foreign); !foreign && p.c.ValidUntil.IsZero() {
		return Verified{}, errors.New("it has no validUntil")
	}
	if p.From().After(now.Add(did.MaxSkew)) {
		return Verified{}, &did.FutureError{Signed: p.From(), Now: now}
	}
	for _, end := range []time.Time{p.c.ValidUntil, p.proof.Expires} {
		if !end.IsZero() && !now.Before(end) {
			return Verified{}, fmt.Errorf("%w at %s", ErrExpired, end.UTC().Format(time.RFC3339))
		}
	}
	return Verified{p}, nil
}

// JSON returns the credential in canonical form, which its CID names.
func (p Parsed) JSON() []byte { return p.canonical }

// Type returns the most specific type in its short form, such as
// AgentDomainControl, which others may write as AgentDomainControlCredential.
func (p Parsed) Type() string {
	for _, name := range slices.Backward(p.c.Type) {
		if name != baseType {
			return strings.TrimSuffix(name, "Credential")
		}
	}
	return baseType
}

// Issuer returns the DID of the issuer.
func (p Parsed) Issuer() string { return string(p.c.Issuer) }

// Subject returns the DID that the credential is about.
func (p Parsed) Subject() string { return p.subject }

// From returns when the credential became valid or, if it does not say, was signed.
func (p Parsed) From() time.Time {
	if p.c.ValidFrom.IsZero() {
		return p.proof.Created
	}
	return p.c.ValidFrom
}

// Until returns when the credential expires. A foreign one may give the zero time.
func (p Parsed) Until() time.Time { return p.c.ValidUntil }

// Status returns the credential's status entries.
func (p Parsed) Status() []StatusEntry { return p.c.Status }

// Claim returns the canonical JSON at a dotted path in the credential's subject, or nil.
func (v Verified) Claim(path string) jsontext.Value {
	value := v.c.Subject
	for name := range strings.SplitSeq(path, ".") {
		_, value = canon.Cut(value, name)
	}
	return value
}

// Claims returns the credential's subject, to be signed again under another name.
func (v Verified) Claims() Claims { return rawClaims{v.Type(), v.c.Subject} }

type rawClaims struct {
	name    string
	subject jsontext.Value
}

func (r rawClaims) CredentialType() string       { return r.name }
func (r rawClaims) MarshalJSON() ([]byte, error) { return r.subject, nil }

// Read returns the claims of a credential of C's type.
func Read[C Claims](v Verified) (claims C, err error) {
	if v.Type() != claims.CredentialType() {
		return claims, fmt.Errorf("the credential is not of type %s", claims.CredentialType())
	}
	err = json.Unmarshal(v.c.Subject, &claims)
	return claims, err
}
