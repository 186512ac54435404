// Package trust judges an agent's passport by a verifier's policy. Verify does
// so for a passport's file, with no node. This package and those beneath it hold
// Surety's formats and judgement: they use no network, disk or goroutines, and
// time is an argument.
package trust

import (
	"cmp"
	"fmt"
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
	Accepted bool `json:"accepted" doc:"The status is good, a trusted issuer vouches for the agent, and it has all that the policy requires."`
	Level    int  `json:"level" doc:"0: nothing proven. 1: domain. 2: and owner. 3: and a clean scan and reputation."`
	Standing
	Deprecated   *Deprecation  `json:"deprecated,omitzero"`
	Attestations []Attestation `json:"attestations"`
	Missing      []string      `json:"missing_for_next_level"`
	Unmet        []string      `json:"unmet,omitempty" doc:"Why an agent whose status is good is not accepted."`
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
	h := hearing{policy: p, now: now, credentials: make([]vc.Verified, len(e.Credentials))}
	h.Standing, h.Attestations = p.Standing(e.Facts, now), make([]Attestation, len(e.Credentials))
	for i, exhibit := range e.Credentials {
		if h.credentials[i], h.Attestations[i] = p.weigh(e, exhibit, now); h.Attestations[i].Reason == "" {
			h.sound = append(h.sound, i)
		}
	}
	if e.Foreign != "" {
		h.Standing = standingOf(h.Attestations)
	}
	if h.Status != Good {
		for _, i := range h.sound {
			h.Attestations[i].Reason = "the agent's status is " + string(h.Status)
		}
		h.Missing = []string{"the status good"}
		return h.Verdict
	}
	counted := h.countNewest()
	if d, err := vc.Read[Deprecation](counted[TypeDeprecation]); err == nil {
		h.Deprecated = &d
	}
	counts := func(credentialType string) bool { _, ok := counted[credentialType]; return ok }
	h.Level, h.Missing = level(counts)
	h.require(len(counted) > 0, counts(TypeOwnerVerified))
	h.Accepted = len(h.Unmet) == 0
	return h.Verdict
}

// hearing is a verdict in the making.
type hearing struct {
	Verdict
	policy      Policy
	now         time.Time
	credentials []vc.Verified // beside Attestations
	sound       []int         // those that are valid and from a trusted issuer
}

// countNewest returns, by type, the credentials that count.
func (h *hearing) countNewest() map[string]vc.Verified {
	slices.SortStableFunc(h.sound, func(a, b int) int { return h.credentials[a].From().Compare(h.credentials[b].From()) })
	slices.Reverse(h.sound)
	counted, seen := map[string]vc.Verified{}, map[string]bool{}
	for _, i := range h.sound {
		c := h.credentials[i]
		if seen[c.Type()] {
			h.Attestations[i].Reason = "a newer credential of its type counts in its place"
		} else if seen[c.Type()] = true; h.count(i, h.policy.meets(c, h.now)) {
			counted[c.Type()] = c
		}
	}
	return counted
}

// count marks a credential as counted, unless there is an objection to it.
func (h *hearing) count(i int, objection error) bool {
	a := &h.Attestations[i]
	if a.Counted, a.Reason = objection == nil, ""; a.Counted {
		h.AsOf = earlier(h.AsOf, a.AsOf)
	} else {
		a.Reason = objection.Error()
	}
	return a.Counted
}

// require notes each thing that the policy asks for and the agent lacks.
func (h *hearing) require(vouched, ownerCounts bool) {
	r := h.policy.Require
	lacks := func(format string, args ...any) { h.Unmet = append(h.Unmet, fmt.Sprintf(format, args...)) }
	if !vouched {
		lacks("no credential from a trusted issuer counts")
	}
	if h.Level < r.Level {
		lacks("its level is %d, and the policy requires %d", h.Level, r.Level)
	}
	if len(r.OwnerCountry) > 0 && !ownerCounts {
		lacks("the policy requires a verified owner from one of %v", r.OwnerCountry)
	}
	for _, need := range r.Credentials {
		at := slices.IndexFunc(h.sound, func(i int) bool { return need.picks(h.credentials[i]) })
		if at < 0 {
			lacks("%s: no valid one from a trusted issuer fits the policy", need.Type)
		} else if i := h.sound[at]; !h.count(i, cmp.Or(h.policy.meets(h.credentials[i], h.now), need.holds(h.credentials[i]))) {
			lacks("%s: %s", need.Type, h.Attestations[i].Reason)
		}
	}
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
