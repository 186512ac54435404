// Package vc issues and verifies W3C Verifiable Credentials 2.0.
package vc

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

// MaxSize bounds one credential.
const MaxSize = 64 << 10

const (
	baseContext = "https://www.w3.org/ns/credentials/v2"
	baseType    = "VerifiableCredential"
	// termsContext gives our own terms a meaning in JSON-LD with no host to keep.
	termsContext = "https://www.w3.org/ns/credentials/undefined-terms/v2"
)

// Claims is the credentialSubject of one type of credential. Its JSON has an "id".
type Claims interface {
	CredentialType() string
}

type credential struct {
	Context    []string       `json:"@context"`
	Type       []string       `json:"type"`
	Issuer     string         `json:"issuer"`
	ValidFrom  time.Time      `json:"validFrom"`
	ValidUntil time.Time      `json:"validUntil"`
	Subject    jsontext.Value `json:"credentialSubject"`
	Status     []StatusEntry  `json:"credentialStatus,omitempty"`
}

// Draft is a credential before it is signed.
type Draft struct {
	Issuer      string
	Claims      Claims
	From, Until time.Time
	Status      []StatusEntry
}

// Sign returns the credential as canonical JSON.
func (d Draft) Sign(signer proof.Signer) ([]byte, error) {
	subject, err := json.Marshal(d.Claims)
	if err != nil {
		return nil, err
	}
	data, err := signer.Sign(credential{
		Context: []string{baseContext, termsContext}, Type: []string{baseType, d.Claims.CredentialType()},
		Issuer: d.Issuer, Subject: subject, Status: d.Status,
		ValidFrom: d.From.UTC().Truncate(time.Second), ValidUntil: d.Until.UTC().Truncate(time.Second),
	}, proof.Assertion, d.From)
	if err == nil && len(data) > MaxSize {
		err = fmt.Errorf("the credential is over %d KiB", MaxSize>>10)
	}
	return data, err
}

// Verified is a credential whose proof and dates hold. Only Verify makes one.
// Whether it has been revoked is a separate question.
type Verified struct {
	c       credential
	subject string
}

// Verify checks a credential of issuer. Logged is its index in the issuer's
// feed, or nil: a retired key's credential counts only from before its cut.
func Verify(data []byte, issuer *did.Identity, logged *uint64, now time.Time) (Verified, error) {
	secured, c, err := parse(data)
	if err != nil {
		return Verified{}, err
	}
	if !issuer.Named(c.Issuer) {
		return Verified{}, fmt.Errorf("it is not issued by %s", issuer.DID())
	}
	p := secured.Proofs[0]
	key, retired, cut, err := issuer.SigningKey(p.Method)
	if err != nil {
		return Verified{}, err
	}
	if retired && (logged == nil || *logged >= cut) {
		return Verified{}, errors.New("it is signed by a retired key, and the issuer's feed does not hold it from before the rotation")
	}
	if err := p.Verify(secured.Body, key, proof.Assertion); err != nil {
		return Verified{}, err
	}
	if c.ValidFrom.After(now.Add(did.MaxSkew)) {
		return Verified{}, &did.FutureError{Signed: c.ValidFrom, Now: now}
	}
	if !now.Before(c.ValidUntil) {
		return Verified{}, fmt.Errorf("it expired at %s", c.ValidUntil.UTC().Format(time.RFC3339))
	}
	var subject struct {
		ID string `json:"id"`
	}
	if err := json.Unmarshal(c.Subject, &subject); err != nil {
		return Verified{}, fmt.Errorf("credentialSubject: %w", err)
	}
	return Verified{c: c, subject: subject.ID}, nil
}

func parse(data []byte) (secured proof.Secured, c credential, err error) {
	if len(data) > MaxSize {
		return secured, c, fmt.Errorf("a credential has at most %d KiB", MaxSize>>10)
	}
	if secured, err = proof.Parse(data); err != nil {
		return secured, c, err
	}
	if err := json.Unmarshal(secured.Body, &c); err != nil {
		return secured, c, err
	}
	switch {
	case len(c.Context) == 0 || c.Context[0] != baseContext || !slices.Contains(c.Type, baseType):
		err = errors.New("it is not a Verifiable Credential 2.0")
	case len(secured.Proofs) != 1:
		err = errors.New("a credential has exactly one proof")
	case c.ValidUntil.IsZero():
		err = errors.New("it has no validUntil")
	}
	return secured, c, err
}

// Type returns the most specific type, such as AgentDomainControl.
func (v Verified) Type() string { return v.c.Type[len(v.c.Type)-1] }

// Subject returns the DID that the credential is about.
func (v Verified) Subject() string { return v.subject }

// From returns when the credential became valid.
func (v Verified) From() time.Time { return v.c.ValidFrom }

// Until returns when the credential expires.
func (v Verified) Until() time.Time { return v.c.ValidUntil }

// Read returns the claims of a credential of C's type.
func Read[C Claims](v Verified) (claims C, err error) {
	if v.Type() != claims.CredentialType() {
		return claims, fmt.Errorf("the credential is not of type %s", claims.CredentialType())
	}
	err = json.Unmarshal(v.c.Subject, &claims)
	return claims, err
}
