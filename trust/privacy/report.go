package privacy

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/vc"
)

// Counters are all that a gateway tells of an agent's sends. They only grow.
type Counters struct {
	Sends       uint32 `json:"sends"`
	Held        uint32 `json:"stopped_for_human"`
	Denied      uint32 `json:"denied"`
	Labelled    uint32 `json:"labelled"`
	Understated uint32 `json:"understated"`
	BaitHits    uint32 `json:"canary_hits"`
}

func (c *Counters) all() [6]*uint32 {
	return [...]*uint32{&c.Sends, &c.Held, &c.Denied, &c.Labelled, &c.Understated, &c.BaitHits}
}

// Plus returns the sum of the counters of two gateways.
func (c Counters) Plus(other Counters) Counters {
	for i, n := range other.all() {
		*c.all()[i] += min(*n, ^*c.all()[i]) // a sum never wraps round
	}
	return c
}

// Merge returns the later of two states of one gateway's counters. A report that
// comes twice counts once, and none takes back what another admitted.
func (c Counters) Merge(other Counters) Counters {
	for i, n := range other.all() {
		*c.all()[i] = max(*c.all()[i], *n)
	}
	return c
}

// Honesty is a verdict on how an agent labels.
type Honesty string

// The verdicts.
const (
	NoLabels    Honesty = "no_labels"
	LabelsMatch Honesty = "labels_match"
	Occasional  Honesty = "occasional_understatement"
	Understates Honesty = "understates_sensitivity"
	Leaked      Honesty = "leak_evidence"
)

// Honesty judges the counters. Sends without a label do not thin out those with a false one.
func (c Counters) Honesty() Honesty {
	switch {
	case c.BaitHits > 0:
		return Leaked
	case float64(c.Understated) > usualShare*float64(c.Labelled):
		return Understates
	case c.Understated > 0:
		return Occasional
	case c.Labelled > 0:
		return LabelsMatch
	}
	return NoLabels
}

// Distrusted reports whether a person must send the agent's sensitive data.
func (h Honesty) Distrusted() bool { return h == Understates || h == Leaked }

// Report is a gateway's signed counters, with what it takes to verify them.
type Report struct {
	Credential jsontext.Value `json:"credential"`
	Log        string         `json:"issuer_log" doc:"The DID log of the node that signed."`
}

type claims struct {
	ID       string   `json:"id"`
	Counters Counters `json:"counters"`
}

func (claims) CredentialType() string { return "AgentPrivacyCounters" }

// Sign returns a node's report on the agent with a DID.
func (c Counters) Sign(agent string, node *did.Identity, signer proof.Signer, now time.Time) (Report, error) {
	signed, err := vc.Draft{Issuer: node.DID(), From: now, Until: now.Add(reportValidity), Claims: claims{agent, c}}.Sign(signer)
	return Report{Credential: signed, Log: string(node.Bytes())}, err
}

// Verify returns who signed a report on an agent, and what it says.
func (r Report) Verify(agent did.SCID, now time.Time) (did.SCID, Counters, error) {
	node, err := did.VerifyIdentity([]byte(r.Log), now)
	if err != nil {
		return "", Counters{}, fmt.Errorf("the log of the report's issuer: %w", err)
	}
	signed, err := vc.Verify(r.Credential, node, nil, now)
	if err != nil {
		return "", Counters{}, err
	}
	said, err := vc.Read[claims](signed)
	c := said.Counters
	switch subject, _ := did.ParseSCID(signed.Subject()); {
	case err != nil:
	case subject != agent:
		err = errors.New("the report is about another agent")
	case c.Understated > c.Labelled || c.Labelled > c.Sends || uint64(c.Held)+uint64(c.Denied) > uint64(c.Sends):
		err = errors.New("the report's counters do not add up")
	}
	return node.SCID, c, err
}
