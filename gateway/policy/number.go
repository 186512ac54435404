package policy

import (
	"fmt"
	"math"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/trust/settings"
)

// Count is a whole number that is not negative, or "unlimited".
type Count int64

// Unlimited is a count that no traffic reaches.
const Unlimited Count = math.MaxInt64

// UnmarshalJSON implements json.Unmarshaler. A null leaves the default.
func (c *Count) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	} else if strings.EqualFold(string(data), `"unlimited"`) {
		*c = Unlimited
		return nil
	}
	var a settings.Amount
	if err := a.UnmarshalJSON(data); err != nil || !a.IsInteger() {
		return fmt.Errorf("want a whole number from 0 up, or unlimited, not %.50s", data)
	}
	*c = Count(decimal.Min(a.Decimal, decimal.NewFromInt(int64(Unlimited))).IntPart())
	return nil
}
