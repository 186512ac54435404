package agentcard

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/trust/canon"
)

// BindingMCP is the protocolBinding of an interface that speaks MCP.
const BindingMCP = "MCP"

// A2A is the part of an A2A 1.0 card that Surety writes.
type A2A struct {
	Name             string       `json:"name"`
	Description      string       `json:"description"`
	Version          string       `json:"version"`
	DocumentationURL string       `json:"documentationUrl,omitzero"`
	Interfaces       []Interface  `json:"supportedInterfaces"`
	Capabilities     Capabilities `json:"capabilities"`
	InputModes       []string     `json:"defaultInputModes"`
	OutputModes      []string     `json:"defaultOutputModes"`
	Skills           []Skill      `json:"skills"`
	Signatures       []Signature  `json:"signatures,omitempty"`
}

// Interface is an endpoint of an agent.
type Interface struct {
	URL     string `json:"url"`
	Binding string `json:"protocolBinding"`
	Version string `json:"protocolVersion"`
}

// Capabilities are the optional features of the protocol that an agent supports.
type Capabilities struct {
	Streaming bool `json:"streaming"`
}

// Skill is one thing that an agent can do.
type Skill struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
}

// Signature is a JWS whose payload is the rest of the card.
type Signature struct {
	Protected string `json:"protected"`
	Signature string `json:"signature"`
}

// Sign returns the card's JSON with an EdDSA signature, whose key is published
// under keyID in the JWK set at the URL keySet. Verifiers agree on the payload
// only if no value of the card is empty.
func (c A2A) Sign(key ed25519.PrivateKey, keyID, keySet string) ([]byte, error) {
	c.Signatures = nil
	payload, err := canon.Marshal(c)
	if err != nil {
		return nil, err
	}
	options := new(jose.SignerOptions).WithType("JOSE").WithHeader("kid", keyID).WithHeader("jku", keySet)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, options)
	if err != nil {
		return nil, err
	}
	jws, err := signer.Sign(payload)
	if err != nil {
		return nil, err
	}
	compact, err := jws.DetachedCompactSerialize()
	if err != nil {
		return nil, err
	}
	protected, signature, _ := strings.Cut(compact, "..")
	c.Signatures = []Signature{{Protected: protected, Signature: signature}}
	return canon.Marshal(c)
}

func verifyA2A(members canon.Object, given []Key) (Card, error) {
	var signatures []Signature
	if json.Unmarshal(members["signatures"], &signatures) != nil || len(signatures) == 0 || len(signatures) > maxSignatures {
		return Card{}, fmt.Errorf("want {agent, signature, public_key}, or an A2A card with 1 to %d signatures", maxSignatures)
	}
	delete(members, "signatures")
	payloads, err := payloads(members)
	if err != nil {
		return Card{}, err
	}
	failure := errors.New("the card's key is unknown, and a jku is not fetched: give public_key, or put jwk or a did:key kid in the protected header")
	for _, s := range signatures {
		jws, err := jose.ParseDetached(s.Protected+".."+s.Signature, payloads[0], []jose.SignatureAlgorithm{jose.EdDSA, jose.ES256})
		if err != nil {
			failure = fmt.Errorf("the card's signature is not a JWS by EdDSA or ES256: %w", err)
			continue
		}
		for _, key := range candidates(given, jws.Signatures[0].Protected) {
			failure = ErrSignature
			for _, payload := range payloads {
				if jws.DetachedVerify(payload, key.public()) == nil {
					return readA2A(payload, key)
				}
			}
		}
	}
	return Card{}, failure
}

// candidates returns the given keys or, without any, those that a header holds.
func candidates(given []Key, header jose.Header) (keys []Key) {
	if len(given) > 0 {
		return given
	}
	if header.JSONWebKey != nil {
		if key, err := newKey(header.JSONWebKey.Key); err == nil {
			keys = append(keys, key)
		}
	}
	if key, err := parseText(header.KeyID); err == nil && strings.HasPrefix(header.KeyID, "did:key:") {
		keys = append(keys, key)
	}
	return keys
}

func readA2A(payload []byte, key Key) (Card, error) {
	var a struct {
		A2A
		URL     string   `json:"url"` // before 1.0
		Servers []Server `json:"mcp_servers"`
	}
	if err := json.Unmarshal(payload, &a); err != nil {
		return Card{}, err
	}
	c := Card{Name: a.Name, Description: a.Description, Version: a.Version, URL: a.URL, Servers: a.Servers, Key: key, ID: canon.Sum(payload)}
	for _, i := range a.Interfaces {
		if c.URL = cmp.Or(c.URL, i.URL); strings.EqualFold(i.Binding, BindingMCP) {
			c.Servers = append(c.Servers, Server{URL: i.URL}.normal())
		}
	}
	// Skills are tools only to an agent that speaks MCP.
	for _, skill := range a.Skills {
		if len(c.Servers) > 0 {
			c.Tools = append(c.Tools, Tool{Name: skill.ID})
		}
	}
	return c, nil
}
