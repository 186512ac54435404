// Package trust judges an agent's passport by a verifier's policy. It and its
// sub-packages hold Surety's formats and judgement: they use no network, disk
// or goroutines, and time is an argument.
package trust

import (
	"time"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/vc"
)

// Evidence is all that a verifier has gathered about one agent.
type Evidence struct {
	Agent       did.SCID
	Facts       Facts // its home node's and its owner's word on it
	Credentials []Exhibit
}

// Exhibit is a credential that an issuer's feed records, with the issuer's word on it.
type Exhibit struct {
	CID    canon.CID
	Data   []byte // nil if it could not be had
	Issuer *did.Identity
	Index  uint64 // in the issuer's feed
	Facts  Facts
}

// Verdict says how far a policy lets an agent be believed, and why.
type Verdict struct {
	Level int `json:"level" doc:"0: nothing proven. 1: domain. 2: and owner. 3: and a clean scan and reputation."`
	Standing
	Attestations []Attestation `json:"attestations"`
	Missing      []string      `json:"missing_for_next_level"`
}

// Attestation says what became of one credential.
type Attestation struct {
	ID      canon.CID `json:"id"`
	Type    string    `json:"type,omitzero"`
	Issuer  string    `json:"issuer"`
	Valid   bool      `json:"valid"`
	Counted bool      `json:"counted"`
	Reason  string    `json:"reason,omitzero" doc:"Why it did not count."`
}

// Judge applies p to the evidence. Of each type, the newest valid credential
// from a trusted issuer counts.
func (p Policy) Judge(e Evidence, now time.Time) Verdict {
	v := Verdict{Standing: p.Standing(e.Facts, now), Attestations: make([]Attestation, len(e.Credentials))}
	counted, at := map[string]vc.Verified{}, map[string]int{}
	for i, exhibit := range e.Credentials {
		c, a := p.examine(e.Agent, exhibit, now)
		if a.Reason == "" {
			a.Reason = "a newer credential of its type counts in its place"
			if best, ok := counted[a.Type]; !ok || !c.From().Before(best.From()) {
				counted[a.Type], at[a.Type] = c, i
			}
		}
		v.Attestations[i] = a
	}
	if v.Status != Good {
		for _, i := range at {
			v.Attestations[i].Reason = "the agent's status is " + string(v.Status)
		}
		v.Missing = []string{"the status good"}
		return v
	}
	for _, i := range at {
		v.Attestations[i].Counted, v.Attestations[i].Reason = true, ""
	}
	v.Level, v.Missing = level(counted)
	return v
}

// examine leaves the attestation's reason empty if the credential can count.
func (p Policy) examine(agent did.SCID, e Exhibit, now time.Time) (vc.Verified, Attestation) {
	a := Attestation{ID: e.CID, Issuer: e.Issuer.DID()}
	if e.Data == nil {
		a.Reason = "its issuer's feed records it, but no reachable node supplied it"
		return vc.Verified{}, a
	}
	c, err := vc.Verify(e.Data, e.Issuer, &e.Index, now)
	if err != nil {
		a.Reason = err.Error()
		return c, a
	}
	a.Type = c.Type()
	if subject, _ := did.ParseSCID(c.Subject()); subject != agent {
		a.Reason = "it is about another agent"
	} else if standing := p.Standing(e.Facts, now); standing.Status != Good {
		a.Reason = standing.Reason
	} else if a.Valid = true; !p.Trusts(e.Issuer.SCID, a.Type) {
		a.Reason = "the policy does not trust its issuer for this type"
	}
	return c, a
}

func level(counted map[string]vc.Verified) (int, []string) {
	if c, ok := counted[TypeScan]; ok {
		if scan, err := vc.Read[Scan](c); err != nil || scan.Result == "block" {
			delete(counted, TypeScan)
		}
	}
	steps := [][]string{{TypeDomainControl}, {TypeOwnerVerified}, {TypeScan, TypeReputation}}
	for reached, step := range steps {
		var missing []string
		for _, needed := range step {
			if _, ok := counted[needed]; !ok {
				missing = append(missing, needed)
			}
		}
		if missing != nil {
			return reached, missing
		}
	}
	return len(steps), nil
}
