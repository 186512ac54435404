package trust

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/vc"
)

// PassportType is the type of a passport's file.
const PassportType = "SuretyPassport"

// ErrForged means that a signature or a proof in a passport does not hold.
// Nothing in such a file counts, since an honest node exports none.
var ErrForged = errors.New("the passport is not genuine")

// Passport is one file with all that is needed to judge an agent offline.
// Every value in it is signed or proven, so it may pass through any hands.
type Passport struct {
	Type     string    `json:"type"`
	AgentLog string    `json:"agent_log" doc:"The agent's did.jsonl."`
	Order    string    `json:"owner_order,omitzero" doc:"The owner's order that ends or suspends the agent."`
	Issuers  []Dossier `json:"issuers"`
}

// Subject is the agent that a verdict is about.
type Subject struct {
	ID     string          `json:"id" doc:"Its SCID or, for an agent of no node, its DID."`
	DID    string          `json:"did,omitzero"`
	Name   string          `json:"name,omitzero" doc:"Unique only at its issuer."`
	Issuer string          `json:"issuer,omitzero" doc:"The DID of its home node."`
	KeyID  string          `json:"key_id,omitzero" doc:"The keyid of its request signatures."`
	Key    proof.PublicKey `json:"key,omitzero"`
}

// Report is a verdict with the agent that it is about.
type Report struct {
	Agent Subject `json:"agent"`
	Verdict
}

// Verify judges a passport's file by a policy at the time now, with no node and
// no network. Let the agent act only if the report says Accepted; what it says
// holds as of its AsOf. Status lists older than the policy's MaxAge give the
// status Unknown.
//
// The error wraps ErrForged if any signed value has been changed.
func Verify(passport []byte, policy Policy, now time.Time) (Report, error) {
	return VerifyWith(passport, policy, now, nil)
}

// Lists supplies the status list at a URL, verified as that of issuer.
type Lists func(url string, issuer vc.Issuer) (vc.List, error)

// VerifyWith is Verify with fresh status lists in place of those in the file.
func VerifyWith(passport []byte, policy Policy, now time.Time, fresh Lists) (Report, error) {
	if err := policy.Check(); err != nil {
		return Report{}, fmt.Errorf("policy: %w", err)
	}
	p, err := parsePassport(passport)
	if err != nil {
		return Report{}, err
	}
	subject, evidence, err := p.open(policy, now, fresh)
	if _, early := errors.AsType[*did.FutureError](err); early {
		return Report{}, err
	} else if err != nil {
		return Report{}, fmt.Errorf("%w: %w", ErrForged, err)
	}
	return Report{Agent: subject, Verdict: policy.Judge(evidence, now)}, nil
}

func parsePassport(data []byte) (p Passport, err error) {
	if len(data) > MaxPassport {
		return p, fmt.Errorf("a passport has at most %d MiB", MaxPassport>>20)
	}
	if !IsPassport(data) {
		return p, fmt.Errorf("this is not a passport: want the JSON, of type %s, that `surety passport export` writes", PassportType)
	}
	if err := json.Unmarshal(data, &p, json.RejectUnknownMembers(true)); err != nil {
		return p, fmt.Errorf("%w: %w", ErrForged, err)
	}
	if len(p.Issuers) > MaxIssuers {
		return p, fmt.Errorf("a passport has at most %d issuers", MaxIssuers)
	}
	return p, nil
}

// IsPassport reports whether data is JSON that calls itself a passport.
func IsPassport(data []byte) bool {
	var head struct {
		Type jsontext.Value `json:"type"`
	}
	return json.Unmarshal(data, &head) == nil && string(head.Type) == `"`+PassportType+`"`
}

// open checks every signature and proof in p.
func (p Passport) open(policy Policy, now time.Time, fresh Lists) (Subject, Evidence, error) {
	agent, err := did.VerifyIdentity([]byte(p.AgentLog), now)
	if err != nil {
		return Subject{}, Evidence{}, fmt.Errorf("agent_log: %w", err)
	}
	keys := agent.Current()
	subject := Subject{ID: string(agent.SCID), DID: agent.DID(), Issuer: keys.Home, KeyID: keys.SigningID, Key: keys.Signing}
	e := Evidence{Agent: agent.SCID, Facts: Facts{Unknown: "the passport has no unexpired registration of the agent's key by its home node"}}
	introductions := map[did.SCID][]Exhibit{}
	for i, dossier := range p.Issuers {
		filed, err := dossier.open(policy, now, fresh)
		if err != nil {
			return Subject{}, Evidence{}, fmt.Errorf("issuers[%d]: %w", i, err)
		}
		if _, twice := introductions[filed.issuer.SCID]; twice {
			return Subject{}, Evidence{}, fmt.Errorf("issuers[%d] is there twice", i)
		}
		introductions[filed.issuer.SCID] = filed.about[filed.issuer.SCID]
		e.Credentials = append(e.Credentials, filed.about[agent.SCID]...)
		if filed.issuer.SCID != agent.Home() {
			continue
		}
		subject.Issuer = filed.issuer.DID()
		if r, facts, ok := registration(filed.about[agent.SCID], keys.SigningID, now); ok {
			subject.Name, e.Facts = r.Name, facts
		}
	}
	e.Circle = policy.Circle(func(node did.SCID) []Exhibit { return introductions[node] }, now)
	if len(policy.WarningsFrom) > 0 {
		e.Facts.Unknown = "the policy heeds warnings, and a passport cannot show that there are none"
	}
	err = p.applyOrder(agent, &e.Facts)
	return subject, e, err
}

// registration finds the credential whose status stands for the agent's. It
// must name the log's last key, or a thief could cut the log short at a stolen one.
func registration(exhibits []Exhibit, keyID string, now time.Time) (Registration, Facts, bool) {
	for _, e := range slices.Backward(exhibits) {
		if c, err := vc.Verify(e.Data, e.Issuer, &e.Index, now); err == nil {
			if r, err := vc.Read[Registration](c); err == nil && r.KeyID == keyID {
				return r, e.Facts, true
			}
		}
	}
	return Registration{}, Facts{}, false
}

func (p Passport) applyOrder(agent *did.Identity, facts *Facts) error {
	if p.Order == "" {
		return nil
	}
	order, err := feed.VerifyOrder(p.Order)
	if err != nil {
		return fmt.Errorf("owner_order: %w", err)
	}
	if order.Agent != agent.SCID || !slices.ContainsFunc(agent.Keys, func(k did.Keys) bool { return k.Control == order.Key }) {
		return errors.New("owner_order is not by this agent's owner")
	}
	switch notice := (&Notice{By: "owner", Time: order.Time, Reason: order.Reason}); order.Action {
	case feed.End:
		facts.Revoked = notice
	case feed.Suspend:
		facts.Suspended = notice
	}
	return nil
}
