package trust

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/settings"
)

// DefaultMaxAge is how old an issuer's last word may be, unless a policy says otherwise.
const DefaultMaxAge = 10 * time.Minute

// AnyType stands for every type of credential, in a policy or a scope.
const AnyType = "*"

// Policy is a verifier's decision on whom to believe. Identities are given as
// DIDs or SCIDs, never by name. The zero Policy trusts nobody.
type Policy struct {
	TrustedIssuers map[string][]string `json:"trusted_issuers,omitzero" doc:"Issuers by credential type, or by * for every type that has no list of its own."`
	Introducers    []Introducer        `json:"introducers,omitzero"`
	Require        Require             `json:"require,omitzero"`
	Reputation     Thresholds          `json:"reputation,omitzero"`
	MaxAgeSeconds  int64               `json:"max_age_seconds,omitzero" doc:"How old an issuer's newest head, or offline its status list, may be. Default 600."`
	Witnesses      Witnesses           `json:"witnesses,omitzero"`
	WarningsFrom   []string            `json:"warnings_from,omitzero" doc:"Nodes whose warning about an agent or its issuer counts as a suspension."`
}

// ParsePolicy reads a policy's file: JSON, with or without comments, or YAML.
func ParsePolicy(data []byte) (p Policy, err error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return Policy{}, errors.New("the file is empty")
	}
	if err := settings.Unmarshal(data, &p); err != nil {
		return Policy{}, err
	}
	return p, p.Check()
}

// Trusting returns the policy that believes these issuers about everything.
func Trusting(issuers ...string) Policy {
	return Policy{TrustedIssuers: map[string][]string{AnyType: issuers}}
}

// Introducer is a node whose introductions of other issuers are believed. That
// does not make its own credentials count.
type Introducer struct {
	ID    string   `json:"id"`
	Depth int      `json:"depth,omitzero" doc:"How many introductions a chain may have. Default 1."`
	Scope []string `json:"scope" doc:"The types of credential for which it may introduce, or *."`
}

// Require is what a policy asks of an agent.
type Require struct {
	Level        int      `json:"level,omitzero" doc:"The least level that is accepted."`
	OwnerCountry []string `json:"owner_country,omitzero" doc:"The owner must be verified, and from one of these countries (ISO 3166-1 alpha-2)."`
	Credentials  []Need   `json:"credentials,omitzero"`
}

// Anything reports whether r asks for more than a good status.
func (r Require) Anything() bool { return r.Level+len(r.OwnerCountry)+len(r.Credentials) > 0 }

// Thresholds are what a reputation needs to count.
type Thresholds struct {
	MinAgeDays   *float64 `json:"min_age_days,omitzero" doc:"Since registration. Default 7."`
	MaxErrorRate *float64 `json:"max_error_rate,omitzero" doc:"Default 0.05."`
	MinCalls     *int64   `json:"min_calls,omitzero" doc:"Default 20."`
}

func (t Thresholds) values() (minAgeDays, maxErrorRate float64, minCalls int64) {
	return orDefault(t.MinAgeDays, 7), orDefault(t.MaxErrorRate, 0.05), orDefault(t.MinCalls, 20)
}

func orDefault[T any](set *T, fallback T) T {
	if set == nil {
		return fallback
	}
	return *set
}

// Witnesses requires that some of the named nodes have cosigned an issuer's recent head.
type Witnesses struct {
	Required int      `json:"required"`
	Of       []string `json:"of"`
}

// Country returns the ISO 3166-1 alpha-2 code for a country's code in any letter case.
func Country(code string) (string, error) {
	region, err := language.ParseRegion(strings.TrimSpace(code))
	if err != nil || !region.IsCountry() {
		return "", fmt.Errorf("%.20q is not a country code such as DE or US", code)
	}
	return region.Canonicalize().String(), nil
}

// Check reports the first part of p that cannot be used.
func (p Policy) Check() error {
	age, rate, calls := p.Reputation.values()
	switch n := len(SCIDs(p.Witnesses.Of)); {
	case p.MaxAgeSeconds < 0 || p.MaxAgeSeconds > maxAgeSeconds:
		return fmt.Errorf("max_age_seconds must be from 1 to %d", int64(maxAgeSeconds))
	case p.Require.Level < 0 || p.Require.Level > MaxLevel:
		return fmt.Errorf("require.level must be from 0 to %d", MaxLevel)
	case len(p.Require.Credentials) > maxNeeds:
		return fmt.Errorf("require.credentials has at most %d entries", maxNeeds)
	case age < 0 || calls < 0 || rate < 0 || rate > 1:
		return errors.New("reputation takes no negative number, and a max_error_rate from 0 to 1")
	case p.Witnesses.Required < 0 || p.Witnesses.Required > n:
		return errors.Join(checkNodes("witnesses.of", p.Witnesses.Of),
			fmt.Errorf("witnesses.required must be from 0 to %d, the number of distinct witnesses in witnesses.of", n))
	}
	for _, code := range p.Require.OwnerCountry {
		if _, err := Country(code); err != nil {
			return fmt.Errorf("require.owner_country: %w", err)
		}
	}
	for _, need := range p.Require.Credentials {
		if err := need.check(); err != nil {
			return err
		}
	}
	for _, i := range p.Introducers {
		if i.Depth < 0 || i.Depth > MaxDepth || len(i.Scope) == 0 || len(i.Scope) > MaxNamed {
			return fmt.Errorf("introducers: each has a depth from 1 to %d and a scope, which may be [%q]", MaxDepth, AnyType)
		}
	}
	if max(len(p.TrustedIssuers), len(p.issuerRefs())) > MaxNamed {
		return fmt.Errorf("trusted_issuers names more than %d identities", MaxNamed)
	}
	return errors.Join(
		checkNodes("trusted_issuers", slices.DeleteFunc(p.issuerRefs(), IsForeign)), checkNodes("introducers", p.introducerRefs()),
		checkNodes("witnesses.of", p.Witnesses.Of), checkNodes("warnings_from", p.WarningsFrom))
}

func checkNodes(field string, refs []string) error {
	if len(refs) > MaxNamed {
		return fmt.Errorf("%s names more than %d identities", field, MaxNamed)
	}
	for _, ref := range refs {
		if _, err := did.ParseSCID(ref); err != nil {
			return fmt.Errorf("%s: %w", field, err)
		}
	}
	return nil
}

// MaxAge returns how old an issuer's newest head may be.
func (p Policy) MaxAge() time.Duration {
	if p.MaxAgeSeconds == 0 {
		return DefaultMaxAge
	}
	return time.Duration(p.MaxAgeSeconds) * time.Second
}

// Trusts reports whether p itself names issuer, a DID or an SCID, for credentials of this type.
func (p Policy) Trusts(issuer, credentialType string) bool {
	var refs []string
	own := false
	for spelt, issuers := range p.TrustedIssuers {
		if sameType(spelt, credentialType) {
			refs, own = append(refs, issuers...), true
		}
	}
	if !own {
		refs = p.TrustedIssuers[AnyType]
	}
	return slices.ContainsFunc(refs, func(ref string) bool { return Same(ref, issuer) })
}

// Issuers returns the nodes that p trusts for any type.
func (p Policy) Issuers() []did.SCID { return SCIDs(p.issuerRefs()) }

// Named returns every node that p relies on.
func (p Policy) Named() []did.SCID {
	return SCIDs(slices.Concat(p.issuerRefs(), p.introducerRefs(), p.Witnesses.Of, p.WarningsFrom))
}

func (p Policy) issuerRefs() (refs []string) {
	for _, issuers := range p.TrustedIssuers {
		refs = append(refs, issuers...)
	}
	return refs
}

func (p Policy) introducerRefs() (refs []string) {
	for _, i := range p.Introducers {
		refs = append(refs, i.ID)
	}
	return refs
}

// SCIDs returns the distinct nodes in a list of a policy, in order of SCID.
func SCIDs(refs []string) []did.SCID {
	var scids []did.SCID
	for _, ref := range refs {
		if scid, err := did.ParseSCID(ref); err == nil {
			scids = append(scids, scid)
		}
	}
	slices.Sort(scids)
	return slices.Compact(scids)
}

// IsForeign reports whether ref is a DID of a method that others use and Surety accepts.
func IsForeign(ref string) bool {
	return strings.HasPrefix(ref, "did:web:") || strings.HasPrefix(ref, "did:key:")
}

// Same reports whether two DIDs or SCIDs stand for one identity.
func Same(a, b string) bool {
	scidA, errA := did.ParseSCID(a)
	scidB, errB := did.ParseSCID(b)
	if errA != nil || errB != nil {
		return a == b && a != ""
	}
	return scidA == scidB
}

func names(refs []string, scid did.SCID) bool {
	return slices.ContainsFunc(refs, func(ref string) bool { return Same(ref, string(scid)) })
}
