package trust

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/trust/did"
)

const (
	// DefaultMaxAge is how old an issuer's last word may be, unless a policy says otherwise.
	DefaultMaxAge = 10 * time.Minute
	// MaxNamed bounds each list of identities in a policy.
	MaxNamed = 256

	maxAgeSeconds = 100 * 365 * 86400
)

// Policy is a verifier's decision on whom to believe. Identities are given as
// DIDs or SCIDs, never by name. The zero Policy trusts nobody.
type Policy struct {
	TrustedIssuers map[string][]string `json:"trusted_issuers,omitzero" doc:"Issuers by credential type, or by * for every type."`
	MaxAgeSeconds  int64               `json:"max_age_seconds,omitzero" doc:"How old an issuer's newest head may be. Default 600."`
	Witnesses      Witnesses           `json:"witnesses,omitzero"`
	WarningsFrom   []string            `json:"warnings_from,omitzero" doc:"Nodes whose warning about an agent or its issuer counts as a suspension."`
}

// Witnesses requires that some of the named nodes have cosigned an issuer's recent head.
type Witnesses struct {
	Required int      `json:"required"`
	Of       []string `json:"of"`
}

// Check reports the first part of p that cannot be used.
func (p Policy) Check() error {
	if p.MaxAgeSeconds < 0 || p.MaxAgeSeconds > maxAgeSeconds {
		return fmt.Errorf("max_age_seconds must be from 1 to %d", int64(maxAgeSeconds))
	}
	lists := map[string][]string{"witnesses.of": p.Witnesses.Of, "warnings_from": p.WarningsFrom}
	for _, issuers := range p.TrustedIssuers {
		lists["trusted_issuers"] = append(lists["trusted_issuers"], issuers...)
	}
	for field, list := range lists {
		if len(list) > MaxNamed {
			return fmt.Errorf("%s names more than %d identities", field, MaxNamed)
		}
		for _, ref := range list {
			foreign := field == "trusted_issuers" && (strings.HasPrefix(ref, "did:web:") || strings.HasPrefix(ref, "did:key:"))
			if _, err := did.ParseSCID(ref); err != nil && !foreign {
				return fmt.Errorf("%s: %w", field, err)
			}
		}
	}
	if n := len(SCIDs(p.Witnesses.Of)); p.Witnesses.Required < 0 || p.Witnesses.Required > n {
		return fmt.Errorf("witnesses.required must be from 0 to %d, the number of distinct witnesses in witnesses.of", n)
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

// Trusts reports whether p believes issuer about credentials of this type.
func (p Policy) Trusts(issuer did.SCID, credentialType string) bool {
	return names(p.TrustedIssuers[credentialType], issuer) || names(p.TrustedIssuers["*"], issuer)
}

// Issuers returns the nodes that p trusts for any type.
func (p Policy) Issuers() []did.SCID {
	var refs []string
	for _, issuers := range p.TrustedIssuers {
		refs = append(refs, issuers...)
	}
	return SCIDs(refs)
}

// Named returns every node that p relies on.
func (p Policy) Named() []did.SCID {
	return slices.Concat(p.Issuers(), SCIDs(p.Witnesses.Of), SCIDs(p.WarningsFrom))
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

func names(refs []string, scid did.SCID) bool { return slices.Contains(SCIDs(refs), scid) }
