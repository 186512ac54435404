package did

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/proof"
)

// witnessRule is the witness parameter of did:webvh. Surety's own logs set
// none: their witnesses cosign the feed.
type witnessRule struct {
	Threshold int       `json:"threshold,omitzero"`
	Witnesses []witness `json:"witnesses,omitzero"`
}

type witness struct {
	ID string `json:"id"`
}

// check returns the rule, or nil for the empty one that turns witnessing off.
func (r *witnessRule) check() (*witnessRule, error) {
	if r.Threshold == 0 && len(r.Witnesses) == 0 {
		return nil, nil
	}
	seen := map[proof.PublicKey]bool{}
	for _, w := range r.Witnesses {
		key, err := ParseKey(w.ID)
		if err != nil || seen[key] {
			return nil, errors.New("witnesses must be distinct Ed25519 did:keys")
		}
		seen[key] = true
	}
	if r.Threshold < 1 || r.Threshold > len(r.Witnesses) {
		return nil, errors.New("the witness threshold must be from 1 to the number of witnesses")
	}
	return r, nil
}

// Witnessed reports whether any entry needs witnesses' proofs.
func (l *Log) Witnessed() bool {
	return slices.ContainsFunc(l.Versions, func(v Version) bool { return v.after != nil })
}

func (l *Log) checkWitnesses(file []byte) error {
	if !l.Witnessed() {
		return nil
	}
	var items []jsontext.Value
	if len(file) > MaxLog || json.Unmarshal(file, &items) != nil {
		return errors.New("the DID log names witnesses, and needs a readable did-witness.json beside it")
	}
	newest := l.approvals(items)
	for i, v := range l.Versions {
		rule := v.before
		// A change of witnesses needs the old ones. But the method's own test suite
		// lets a list that only shrinks be approved by those who remain.
		if rule == nil || v.after != nil && v.after.within(rule) {
			rule = v.after
		}
		if rule == nil {
			continue
		}
		count := 0
		for _, w := range rule.Witnesses {
			if newest[w.ID] > i {
				count++
			}
		}
		if count < rule.Threshold {
			return fmt.Errorf("DID log entry %d has %d of the %d witnesses that it needs", i+1, count, rule.Threshold)
		}
	}
	return nil
}

func (r *witnessRule) within(other *witnessRule) bool {
	return len(r.Witnesses) < len(other.Witnesses) &&
		!slices.ContainsFunc(r.Witnesses, func(w witness) bool { return !slices.Contains(other.Witnesses, w) })
}

// approvals returns the number of the newest version that each witness has
// signed, which approves all before it. Proofs that fail are passed over.
func (l *Log) approvals(items []jsontext.Value) map[string]int {
	newest := map[string]int{}
	for _, item := range items {
		var id string
		secured, err := proof.Parse(item)
		if err != nil || json.Unmarshal(secured.Members["versionId"], &id) != nil {
			continue
		}
		number := 1 + slices.IndexFunc(l.Versions, func(v Version) bool { return v.ID == id })
		for _, p := range secured.Proofs {
			if key, err := ParseKey(p.Method); err == nil && p.Verify(secured.Body, key, proof.Assertion) == nil {
				newest[Key(key)] = max(newest[Key(key)], number)
			}
		}
	}
	return newest
}
