package admit

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Quota is a number of calls in any stretch of time, written as 100/hour or
// 20/15m. The zero Quota sets no limit.
type Quota struct {
	Calls  int64
	Period time.Duration
}

var units = [...]struct {
	short, long string
	period      time.Duration
}{
	{"s", "second", time.Second}, {"m", "minute", time.Minute}, {"min", "minute", time.Minute},
	{"h", "hour", time.Hour}, {"d", "day", 24 * time.Hour},
}

func (q Quota) String() string {
	if q == (Quota{}) {
		return ""
	}
	for _, unit := range units {
		if unit.period == q.Period {
			return fmt.Sprintf("%d/%s", q.Calls, unit.long)
		}
	}
	return fmt.Sprintf("%d/%s", q.Calls, q.Period)
}

// MarshalText implements encoding.TextMarshaler.
func (q Quota) MarshalText() ([]byte, error) { return []byte(q.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (q *Quota) UnmarshalText(text []byte) error {
	count, per, _ := strings.Cut(strings.ToLower(string(text)), "/")
	calls, err := strconv.ParseInt(count, 10, 64)
	period, _ := time.ParseDuration(per) // zero if it is a unit's name
	for _, unit := range units {
		if per == unit.short || per == unit.long {
			period = unit.period
		}
	}
	if err != nil || calls < 1 || period < time.Second || period > maxPeriod {
		return fmt.Errorf("%.40q is not a quota: write calls over a period from a second to a year, as in 100/hour or 20/15m", text)
	}
	*q = Quota{Calls: calls, Period: period}
	return nil
}
