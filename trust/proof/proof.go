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

	"github.com/surety-network/surety/trust/canon"
)

const (
	proofType   = "DataIntegrityProof"
	cryptosuite = "eddsa-jcs-2022"
	maxProofs   = 32
)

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
	p := Proof{
		Context: doc["@context"], Type: proofType, Cryptosuite: cryptosuite,
		Created: at.UTC().Truncate(time.Second), Method: s.Method, Purpose: purpose,
	}
	body, err := canon.Marshal(doc)
	if err != nil {
		return Proof{}, err
	}
	if p.options, err = canon.Marshal(p); err != nil {
		return Proof{}, err
	}
	p.Value = base58(ed25519.Sign(s.Key, p.message(body)))
	return p, nil
}

// Sign returns the canonical JSON of v with a proof added.
func (s Signer) Sign(v any, purpose Purpose, at time.Time) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	doc, err := canon.ParseObject(data)
	if err != nil {
		return nil, err
	}
	p, err := s.Create(doc, purpose, at)
	if err != nil {
		return nil, err
	}
	if doc["proof"], err = json.Marshal(p); err != nil {
		return nil, err
	}
	return canon.Marshal(doc)
}

// Verify checks that key made p over body, for the given purpose. The body is
// hashed as it stands: unlike the cryptosuite, this tolerates no context added
// after signing.
func (p Proof) Verify(body []byte, key PublicKey, purpose Purpose) error {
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
	if !ed25519.Verify(key.Ed25519(), p.message(body), signature) {
		return errors.New("the signature does not match the content")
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
func Parse(data []byte) (Secured, error) {
	doc, err := canon.ParseObject(data)
	if err != nil {
		return Secured{}, err
	}
	set := []jsontext.Value{doc["proof"]}
	if set[0].Kind() == '[' {
		err = json.Unmarshal(doc["proof"], &set)
	}
	if err != nil || len(set) == 0 || len(set) > maxProofs || set[0].Kind() != '{' {
		return Secured{}, fmt.Errorf("the document needs 1 to %d proofs", maxProofs)
	}
	delete(doc, "proof")
	s := Secured{Members: doc, Proofs: make([]Proof, len(set))}
	for i, raw := range set {
		if s.Proofs[i], err = parseProof(raw); err != nil {
			return Secured{}, fmt.Errorf("proof: %w", err)
		}
	}
	s.Body, err = canon.Marshal(doc)
	return s, err
}

func parseProof(raw []byte) (p Proof, err error) {
	var options canon.Object
	if err := errors.Join(json.Unmarshal(raw, &p), json.Unmarshal(raw, &options)); err != nil {
		return Proof{}, err
	}
	delete(options, "proofValue")
	p.options, err = canon.Marshal(options)
	return p, err
}
