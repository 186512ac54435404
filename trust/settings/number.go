package settings

import (
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

const (
	// maxDigits bounds the length and the exponent of a number, since exact
	// arithmetic on 1e999999999 would never end.
	maxDigits = 40
	// maxSpan is the longest span of time.
	maxSpan = 10 * 366 * 24 * time.Hour
)

// Amount is an exact number that is not negative, written with or without
// quotes. Separators are refused: "1,500" is 1.5 to half the world.
type Amount struct{ decimal.Decimal }

// UnmarshalJSON implements json.Unmarshaler.
func (a *Amount) UnmarshalJSON(data []byte) (err error) {
	text := strings.TrimSpace(strings.Trim(string(data), `"`))
	if len(text) <= maxDigits {
		a.Decimal, err = decimal.NewFromString(text)
	}
	if len(text) > maxDigits || err != nil || a.IsNegative() || max(a.Exponent(), -a.Exponent()) > maxDigits {
		return fmt.Errorf("want a number from 0 up, such as 20 or 1500.50, not %.50s", data)
	}
	return nil
}

// Seconds is a span of time, written as a number of seconds or with units ("90m").
type Seconds time.Duration

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(s) }

// String gives the span without zero parts: 1h, not 1h0m0s.
func (s Seconds) String() string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(s.Duration().String())
}

// Set reads a span. With String and Type it makes Seconds a command-line flag.
func (s *Seconds) Set(text string) error {
	span, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		span, err = time.ParseDuration(days + "h")
		span = max(-1, min(span, maxSpan)) * 24
	} else if err != nil {
		span, err = time.ParseDuration(text + "s")
	}
	if err != nil || span < 0 || span > maxSpan {
		return fmt.Errorf("want seconds, or a span such as 90m, 24h or 7d, of at most ten years, not %.50q", text)
	}
	*s = Seconds(span)
	return nil
}

// Type names the flag's value in help.
func (*Seconds) Type() string { return "duration" }

// UnmarshalJSON implements json.Unmarshaler. A null leaves the default.
func (s *Seconds) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return s.Set(strings.Trim(string(data), `"`))
}

// MarshalJSON implements json.Marshaler.
func (s Seconds) MarshalJSON() ([]byte, error) {
	return []byte(decimal.New(int64(s), -9).String()), nil
}
