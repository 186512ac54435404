package trust

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/vc"
)

// Need asks for a credential of any type. Claims are named by dotted paths, such as harm.upper.
type Need struct {
	Type  string                    `json:"type"`
	Where map[string]jsontext.Value `json:"where,omitzero" doc:"Claims that pick the credential. The newest that has them must meet min and max."`
	Min   map[string]float64        `json:"min,omitzero"`
	Max   map[string]float64        `json:"max,omitzero"`
}

func (n Need) check() error {
	if n.Type == "" || len(n.Where)+len(n.Min)+len(n.Max) > maxConditions {
		return fmt.Errorf("require.credentials: each has a type and at most %d conditions", maxConditions)
	}
	return nil
}

func (n Need) picks(c vc.Verified) bool {
	for path, value := range n.Where {
		if want, err := canon.JCS(value); err != nil || !bytes.Equal(want, c.Claim(path)) {
			return false
		}
	}
	return sameType(n.Type, c.Type())
}

func (n Need) holds(c vc.Verified) error {
	return errors.Join(within(c, n.Min, "at least", -1), within(c, n.Max, "at most", 1))
}

// within reports the first claim that lies past its bound on the given side.
// Money is written as a string, so a number may be quoted.
func within(c vc.Verified, bounds map[string]float64, words string, side float64) error {
	for _, path := range slices.Sorted(maps.Keys(bounds)) {
		value, err := strconv.ParseFloat(strings.Trim(string(c.Claim(path)), `"`), 64)
		if err != nil || math.IsNaN(value) {
			return fmt.Errorf("it gives no number for %s", path)
		}
		if (value-bounds[path])*side > 0 {
			return fmt.Errorf("its %s is %g, and the policy requires %s %g", path, value, words, bounds[path])
		}
	}
	return nil
}

// sameType compares a type as a policy spells it with a credential's short type.
func sameType(spelt, short string) bool {
	return strings.EqualFold(spelt, short) || strings.EqualFold(spelt, short+"Credential")
}
