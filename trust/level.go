package trust

import (
	"fmt"
	"slices"
	"time"

	"github.com/surety-network/surety/trust/vc"
)

// MaxLevel is the highest level.
const MaxLevel = 3

// level returns the level that the counted types reach, and the types that the next one lacks.
func level(counts func(credentialType string) bool) (int, []string) {
	steps := [MaxLevel][]string{{TypeDomainControl}, {TypeOwnerVerified}, {TypeScan, TypeReputation}}
	for reached, step := range steps {
		if missing := slices.DeleteFunc(step, counts); len(missing) > 0 {
			return reached, missing
		}
	}
	return MaxLevel, nil
}

// meets says why what a valid credential claims is not enough for p.
func (p Policy) meets(c vc.Verified, now time.Time) error {
	switch c.Type() {
	case TypeOwnerVerified:
		return judgeClaims(c, p.Require.owner)
	case TypeScan:
		return judgeClaims(c, func(s Scan) error {
			if s.Result != "ok" && s.Result != "warn" {
				return fmt.Errorf("the scan's result is %.20q", s.Result)
			}
			return nil
		})
	case TypeCapabilities:
		return judgeClaims(c, func(k Capabilities) error {
			if !k.Match {
				return fmt.Errorf("of the declared tools, %d differ, %d are missing and %d are unattested", len(k.Differing), len(k.Missing), len(k.Unattested))
			}
			return nil
		})
	case TypeReputation:
		return judgeClaims(c, func(r Reputation) error { return p.Reputation.check(r, now) })
	}
	return nil
}

func judgeClaims[C vc.Claims](c vc.Verified, judge func(C) error) error {
	claims, err := vc.Read[C](c)
	if err != nil {
		return fmt.Errorf("its claims are malformed: %w", err)
	}
	return judge(claims)
}

func (r Require) owner(o OwnerVerified) error {
	country, _ := Country(o.Country) // a malformed one matches nothing
	if len(r.OwnerCountry) > 0 && !slices.ContainsFunc(r.OwnerCountry, func(code string) bool {
		allowed, err := Country(code)
		return err == nil && allowed == country
	}) {
		return fmt.Errorf("the owner's country is %.20q, and the policy requires one of %v", o.Country, r.OwnerCountry)
	}
	return nil
}

func (t Thresholds) check(r Reputation, now time.Time) error {
	minAge, maxRate, minCalls := t.values()
	age := max(now.Sub(r.Registered).Hours()/24, 0)
	if r.Registered.IsZero() {
		age = 0
	}
	switch rate := float64(r.Errors) / float64(max(r.Calls, 1)); {
	case age < minAge:
		return fmt.Errorf("the agent is %.1f days old, and the policy requires %g", age, minAge)
	case r.Calls < minCalls:
		return fmt.Errorf("others have made %d calls, and the policy requires %d", r.Calls, minCalls)
	case rate > maxRate:
		return fmt.Errorf("its error rate is %.3g, and the policy allows %g", rate, maxRate)
	}
	return nil
}
