package rulebook

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/vc"
)

// Proposal is what a descendant signs.
type Proposal struct {
	ID string `json:"id"`
	// Number is the time of signing. A descendant's newest proposal replaces its others.
	Number int64  `json:"number"`
	Rules  []Rule `json:"rules"`
}

// CredentialType implements vc.Claims.
func (Proposal) CredentialType() string { return "AgentProposal" }

// Propose signs rules with a descendant's signing key.
func Propose(rules []Rule, agent string, key proof.SecretKey, now time.Time) ([]byte, error) {
	if err := check(rules); err != nil {
		return nil, err
	}
	return vc.Draft{
		Issuer: did.Key(key.Public()), From: now, Until: now.Add(validity), Claims: Proposal{ID: agent, Number: now.UnixMilli(), Rules: rules},
	}.Sign(did.KeySigner(key))
}

func check(rules []Rule) error {
	if len(rules) == 0 || len(rules) > MaxProposed {
		return fmt.Errorf("rules: a proposal has 1 to %d", MaxProposed)
	}
	_, err := Compile(rules)
	return err
}

// Verify reads an agent's proposal, whose rules must lie within its scope. Each then has its category and author.
func Verify(data []byte, agent did.SCID, key proof.PublicKey, scope mandate.Scope, now time.Time) (p Proposal, err error) {
	signed, err := vc.Verify(data, vc.Foreign{Document: did.KeyDocument(key)}, nil, now)
	if err == nil {
		p, err = vc.Read[Proposal](signed)
	}
	switch subject, _ := did.ParseSCID(p.ID); {
	case err != nil:
		return p, err
	case subject != agent || time.UnixMilli(p.Number).After(now.Add(did.MaxSkew)):
		return p, errors.New("it must name the agent, and be numbered by the time of signing")
	}
	for i := range p.Rules {
		r := &p.Rules[i]
		if r.By, r.Category = agent, cmp.Or(r.Category, scope.Category); !scope.Covers(r.Category) {
			return p, fmt.Errorf("rules.%d.category: %.80q lies outside the agent's scope, %q", i, r.Category, scope.Category)
		}
	}
	return p, check(p.Rules)
}

// Contribution is a node's word on what one descendant's rules add to a merge.
type Contribution struct {
	ID        string    `json:"id"`
	To        did.SCID  `json:"to" doc:"The ancestor whose rules were improved."`
	Base      canon.CID `json:"base" doc:"The version of those rules that the trial started from."`
	Generator Generator `json:"generator"`
	Credit    `json:",inline"`
}

// Generator names where held-out tasks came from.
type Generator struct {
	Name     string    `json:"name"`
	Version  canon.CID `json:"version"`
	Currency string    `json:"currency"`
}

// Credit is what is lost when one descendant's rules are taken out of a merge.
type Credit struct {
	Agent  did.SCID       `json:"agent"`
	Rules  int            `json:"rules"`
	Saving trial.Interval `json:"saving" doc:"On one task."`
	Share  float64        `json:"share" doc:"Of all contributors' savings."`
}

// CredentialType implements vc.Claims.
func (Contribution) CredentialType() string { return "AgentContribution" }

// Replaces keeps a repeated trial from earning twice.
func (c Contribution) Replaces(earlier vc.Verified) bool {
	old, err := vc.Read[Contribution](earlier)
	return err == nil && old.To == c.To && old.Base == c.Base
}
