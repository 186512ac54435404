package mandate

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/vc"
)

// The types of the owner's credential, and of the node's that files it.
const (
	Type      = "AgentMandate"
	TypeFiled = "AgentMandateFiled"
)

// claims is what an owner signs.
type claims struct {
	ID string `json:"id"`
	// Number orders an agent's mandates: the highest is in force.
	Number int64 `json:"number"`
	Terms  `json:",inline"`
}

func (claims) CredentialType() string { return Type }

// Filed is a home node's word that an owner's credential is the newest that it
// was given. That gives the mandate a place in the feed and in passports, and a
// status. The node can withdraw a mandate, but it cannot write one.
type Filed struct {
	ID     string         `json:"id"`
	Signed jsontext.Value `json:"signed"`
}

// CredentialType implements vc.Claims.
func (Filed) CredentialType() string { return TypeFiled }

// Mandate is terms that an agent's owner has signed. Only Verify makes one.
type Mandate struct {
	*Rules
	ID     canon.CID
	Number int64
	Until  time.Time

	signed *Rules // before any part was handed down
}

// Days returns a validity of so many days, or with 0 the usual one.
func Days(days float64) time.Duration {
	return cmp.Or(time.Duration(min(days, 1e5)*float64(24*time.Hour)), validity)
}

// Sign returns the owner's credential. Its issuer is the did:key of the agent's control key.
func (r *Rules) Sign(agent string, control proof.SecretKey, now time.Time, validity time.Duration) ([]byte, error) {
	if validity <= 0 || validity > MaxValidity {
		return nil, errors.New("a mandate lasts for up to five years")
	}
	return vc.Draft{
		Issuer: did.Key(control.Public()), From: now, Until: now.Add(validity),
		Claims: claims{ID: agent, Number: now.UnixMilli(), Terms: r.Terms},
	}.Sign(did.KeySigner(control))
}

// Verify checks an owner's credential against an agent's current control key.
func Verify(data []byte, agent did.SCID, control proof.PublicKey, now time.Time) (*Mandate, error) {
	c, signed, err := readSigned[claims](data, agent, control, now)
	if err != nil {
		return nil, err
	}
	if time.UnixMilli(c.Number).After(now.Add(did.MaxSkew)) {
		return nil, errors.New("its number, which is the time of signing, lies in the future")
	}
	rules, err := compile(c.Terms)
	if err != nil {
		return nil, err
	}
	return &Mandate{Rules: rules, ID: canon.Sum(signed.JSON()), Number: c.Number, Until: signed.Until(), signed: rules}, nil
}

// readSigned reads a credential that a key has signed about an agent. A gateway
// that passed over a term that it does not know would allow more than was signed.
func readSigned[C vc.Claims](data []byte, agent did.SCID, key proof.PublicKey, now time.Time) (c C, v vc.Verified, err error) {
	if v, err = vc.Verify(data, vc.Foreign{Document: did.KeyDocument(key)}, nil, now); err != nil {
		return c, v, err
	}
	switch subject, _ := did.ParseSCID(v.Subject()); {
	case v.Type() != c.CredentialType():
		return c, v, fmt.Errorf("it is not of type %s", c.CredentialType())
	case subject != agent:
		return c, v, errors.New("it is about another agent")
	case v.Until().IsZero() || v.Until().Sub(v.From()) > MaxValidity:
		return c, v, errors.New("it must expire within five years")
	}
	subject, err := json.Marshal(v.Claims())
	if err == nil {
		err = json.Unmarshal(subject, &c, json.RejectUnknownMembers(true))
	}
	return c, v, err
}
