// Package trust judges an agent's passport by a verifier's policy. Verify does
// so for a passport's file, with no node. This package and those beneath it hold
// Surety's formats and judgement: they use no network, disk or goroutines, and
// time is an argument.
package trust

import (
	"cmp"
	"slices"
	"time"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/vc"
)

// Evidence is all that a verifier has gathered about one agent.
type Evidence struct {
	Agent did.SCID
	Facts Facts // its home node's and its owner's word on it
	// Foreign is set, in place of Agent and Facts, to the DID of an agent of no
	// node. Its status is that of its credentials.
	Foreign     string
	Credentials []Exhibit
	Circle      Circle
}

// Exhibit is a credential with its issuer's word on it.
type Exhibit struct {
	CID    canon.CID
	Data   []byte    // nil if it could not be had
	Issuer vc.Issuer // nil if it was not resolved: Facts.Unknown says why
	Index  uint64    // in the issuer's feed
	Facts  Facts
}

// Verdict says how far a policy lets an agent be believed, and why.
type Verdict struct {
	Accepted bool `json:"accepted" doc:"The status is good, a trusted issuer vouches for the agent, and it has the level that the policy requires."`
	Level    int  `json:"level" doc:"0: nothing proven. 1: domain. 2: and owner. 3: and a clean scan and reputation."`
	Standing
	Deprecated   *Deprecation  `json:"deprecated,omitzero"`
	Attestations []Attestation `json:"attestations"`
	Missing      []string      `json:"missing_for_next_level"`
}

// Attestation says what became of one credential.
type Attestation struct {
	ID         canon.CID `json:"id"`
	Type       string    `json:"type,omitzero"`
	Issuer     string    `json:"issuer"`
	Issued     time.Time `json:"issued,omitzero"`
	Expires    time.Time `json:"expires,omitzero"`
	Status     Status    `json:"status,omitzero" doc:"Left out if its proof or dates fail."`
	AsOf       time.Time `json:"as_of,omitzero"`
	Valid      bool      `json:"valid"`
	Counted    bool      `json:"counted"`
	Introducer string    `json:"introducer,omitzero" doc:"Whose introduction made its issuer trusted."`
	Reason     string    `json:"reason,omitzero" doc:"Why it did not count."`

	trusted bool
}

// Judge applies p to the evidence. Of each type, the newest valid credential
// from a trusted issuer counts, if its claims meet p.
func (p Policy) Judge(e Evidence, now time.Time) Verdict {
	v := Verdict{Standing: p.Standing(e.Facts, now), Attestations: make([]Attestation, len(e.Credentials))}
	credentials, newest := make([]vc.Verified, len(e.Credentials)), map[string]int{}
	for i, exhibit := range e.Credentials {
		c, a := p.weigh(e, exhibit, now)
		if a.Reason == "" {
			a.Reason = "a newer credential of its type counts in its place"
			if best, ok := newest[a.Type]; !ok || !c.From().Before(credentials[best].From()) {
				newest[a.Type] = i
			}
		}
		credentials[i], v.Attestations[i] = c, a
	}
	if e.Foreign != "" {
		v.Standing = standingOf(v.Attestations)
	}
	for _, i := range newest {
		if a := &v.Attestations[i]; v.Status != Good {
			a.Reason = "the agent's status is " + string(v.Status)
		} else if err := p.meets(credentials[i], now); err != nil {
			a.Reason = err.Error()
		} else {
			a.Counted, a.Reason, v.AsOf, v.Accepted = true, "", earlier(v.AsOf, a.AsOf), true
		}
	}
	if v.Status != Good {
		v.Missing = []string{"the status good"}
		return v
	}
	if i, ok := newest[TypeDeprecation]; ok {
		if d, err := vc.Read[Deprecation](credentials[i]); err == nil {
			v.Deprecated = &d
		}
	}
	v.Level, v.Missing = level(func(credentialType string) bool {
		i, ok := newest[credentialType]
		return ok && v.Attestations[i].Counted
	})
	v.Accepted = v.Accepted && v.Level >= p.Require.Level
	return v
}

// weigh leaves the attestation's reason empty if the credential can count.
func (p Policy) weigh(e Evidence, exhibit Exhibit, now time.Time) (vc.Verified, Attestation) {
	c, a := p.examine(exhibit, now)
	if c.Subject() != "" || a.Valid {
		if !Same(cmp.Or(e.Foreign, string(e.Agent)), c.Subject()) {
			a.Valid, a.Reason = false, "it is about another agent"
			return c, a
		}
	}
	a.trusted = p.Trusts(a.Issuer, a.Type)
	issuer, _ := did.ParseSCID(a.Issuer) // nobody introduces a foreign issuer
	for _, i := range p.Introducers {
		if asOf, ok := e.Circle.vouches(i, issuer, a.Type); ok && !a.trusted {
			a.trusted, a.Introducer, a.AsOf = true, i.ID, earlier(a.AsOf, asOf)
		}
	}
	if a.Valid && !a.trusted {
		a.Reason = "the policy does not trust its issuer for this type"
	}
	return c, a
}

// examine checks a credential's proof, dates and status, whatever it is about.
func (p Policy) examine(e Exhibit, now time.Time) (vc.Verified, Attestation) {
	a := Attestation{ID: e.CID}
	if _, foreign := e.Issuer.(vc.Foreign); foreign {
		p.Witnesses = Witnesses{} // it has no feed to witness
	}
	standing := p.Standing(e.Facts, now)
	parsed, err := vc.Parse(e.Data)
	if err == nil {
		a.Type, a.Issuer, a.Issued, a.Expires = parsed.Type(), parsed.Issuer(), parsed.From(), parsed.Until()
	}
	var c vc.Verified
	if e.Issuer != nil {
		if a.Issuer = e.Issuer.DID(); err == nil {
			c, err = parsed.Verify(e.Issuer, &e.Index, now)
		}
	}
	switch {
	case e.Data == nil && standing.Status != Revoked:
		a.Status, a.Reason = Unknown, "its issuer's feed records it, but no reachable node supplied it"
	case e.Data != nil && err != nil:
		a.Reason = err.Error()
	default:
		a.Status, a.AsOf, a.Reason = standing.Status, standing.AsOf, standing.Reason
		a.Valid = standing.Status == Good && e.Issuer != nil
	}
	return c, a
}

// standingOf is good if any trusted credential is, and otherwise the gravest of their statuses.
func standingOf(attestations []Attestation) Standing {
	for _, status := range []Status{Good, Revoked, Forked, Suspended, Unknown, Stale} {
		if i := slices.IndexFunc(attestations, func(a Attestation) bool { return a.trusted && a.Status == status }); i >= 0 {
			if status == Good {
				return Standing{Status: Good, AsOf: attestations[i].AsOf}
			}
			return Standing{Status: status, AsOf: attestations[i].AsOf, Reason: attestations[i].Reason}
		}
	}
	return Standing{Status: Unknown, Reason: "no trusted issuer has a sound credential about it"}
}
