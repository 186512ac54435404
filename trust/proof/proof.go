// Package proof makes and checks W3C Data Integrity proofs of the
// eddsa-jcs-2022 cryptosuite, and the Multikeys that they use.
package proof

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	voi "github.com/oasisprotocol/curve25519-voi/primitives/ed25519"

	"github.com/surety-network/surety/trust/canon"
)

const (
	proofType   = "DataIntegrityProof"
	cryptosuite = "eddsa-jcs-2022"
	maxProofs   = 32
)

// ErrMismatch means that the key did not sign this content.
var ErrMismatch = errors.New("the signature does not match the content")

// Purpose is the verification relationship under which a key signs.
type Purpose string

// The purposes in use: statements about others, and an owner's orders.
const (
	Assertion  Purpose = "assertionMethod"
	Invocation Purpose = "capabilityInvocation"
)

// Signer is a key with the DID URL that names it.
type Signer struct {
	Method string
	Key    ed25519.PrivateKey
}

// Proof is one proof on a document.
type Proof struct {
	Context     jsontext.Value `json:"@context,omitzero"`
	Type        string         `json:"type"`
	Cryptosuite string         `json:"cryptosuite"`
	Created     time.Time      `json:"created,omitzero"`
	Expires     time.Time      `json:"expires,omitzero"`
	Method      string         `json:"verificationMethod"`
	Purpose     Purpose        `json:"proofPurpose"`
	Value       string         `json:"proofValue,omitzero"`

	options []byte // the proof as received, canonical, without its value
}

// Create returns a proof over doc, which has none.
func (s Signer) Create(doc canon.Object, purpose Purpose, at time.Time) (Proof, error) {
	body, err := canon.Marshal(doc)
	if err != nil {
		return Proof{}, err
	}
	return s.prove(body, purpose, at)
}

// Sign returns the canonical JSON of v with a proof added.
func (s Signer) Sign(v any, purpose Purpose, at time.Time) ([]byte, error) {
	body, err := canon.Marshal(v)
	if err != nil {
		return nil, err
	}
	if body[0] != '{' {
		return nil, errors.New("only a JSON object can have a proof")
	}
	body, _ = canon.Cut(body, "proof")
	p, err := s.prove(body, purpose, at)
	if err != nil {
		return nil, err
	}
	return canon.Insert(body, "proof", canon.Insert(p.options, "proofValue", []byte(`"`+p.Value+`"`))), nil
}

func (s Signer) prove(body []byte, purpose Purpose, at time.Time) (p Proof, err error) {
	p = Proof{Type: proofType, Cryptosuite: cryptosuite, Created: at.UTC().Truncate(time.Second), Method: s.Method, Purpose: purpose}
	_, p.Context = canon.Cut(body, "@context")
	if p.options, err = canon.Marshal(p); err != nil {
		return Proof{}, err
	}
	p.Value = base58(voi.Sign(voi.PrivateKey(s.Key), p.message(body)))
	return p, nil
}

// Verify checks that key made p over body, for the given purpose. The body is
// hashed as it stands: unlike the cryptosuite, this tolerates no context added
// after signing.
func (p Proof) Verify(body []byte, key Verifier, purpose Purpose) error {
	if p.Type != proofType || p.Cryptosuite != cryptosuite {
		return fmt.Errorf("the proof is not a %s of %s", proofType, cryptosuite)
	}
	if p.Purpose != purpose {
		return fmt.Errorf("the proof's purpose is not %s", purpose)
	}
	signature := make([]byte, ed25519.SignatureSize)
	if err := decode(signature, "", p.Value, "an Ed25519 signature in base58btc"); err != nil {
		return fmt.Errorf("proofValue: %w", err)
	}
	if !key.Verify(p.message(body), signature) {
		return ErrMismatch
	}
	return nil
}

func (p Proof) message(body []byte) []byte {
	options, document := sha256.Sum256(p.options), sha256.Sum256(body)
	return append(options[:], document[:]...)
}

// Secured is a document apart from its proofs, none of them verified yet.
type Secured struct {
	Members canon.Object // without "proof"
	Body    []byte       // Members as canonical JSON
	Proofs  []Proof      // at least one
}

// Parse reads a document that has a proof or a set of them.
func Parse(data []byte) (s Secured, err error) {
	if data, err = canon.Strict(data); err != nil {
		return Secured{}, err
	}
	if s.Body, s.Proofs, err = Split(data); err != nil {
		return Secured{}, err
	}
	err = json.Unmarshal(s.Body, &s.Members)
	return s, err
}

// Split parts a canonical document into its body and its proofs, of which there is at least one.
func Split(canonical []byte) (body []byte, proofs []Proof, err error) {
	body, value := canon.Cut(canonical, "proof")
	set := []jsontext.Value{value}
	if value.Kind() == '[' {
		set = nil
		err = json.Unmarshal(value, &set)
	}
	if err != nil || len(set) == 0 || len(set) > maxProofs || set[0].Kind() != '{' {
		return nil, nil, fmt.Errorf("the document needs 1 to %d proofs", maxProofs)
	}
	proofs = make([]Proof, len(set))
	for i, raw := range set {
		if err := json.Unmarshal(raw, &proofs[i]); err != nil {
			return nil, nil, fmt.Errorf("proof: %w", err)
		}
		proofs[i].options, _ = canon.Cut(raw, "proofValue")
	}
	return body, proofs, nil
}
