package job

import (
	"math"

	"github.com/surety-network/surety/trust/evidence"
)

// Forecast is what a job comes to if the rest of its rows go as the recent ones did.
type Forecast struct {
	Rate      Range  `json:"rate" doc:"Of recent rows, as reported."`
	Successes Range  `json:"successes" doc:"In all, less the claims that the checker would not confirm."`
	Spend     Range  `json:"spend" doc:"In all."`
	Hours     *Range `json:"hours,omitzero" doc:"Still to go."`
}

// Forecast returns nil until a row has been done.
func (j *Job) Forecast() *Forecast {
	if j.Rows == 0 {
		return nil
	}
	left, price := max(0, j.Terms.Rows-j.Rows), j.Terms.Price
	f := &Forecast{Rate: j.Watch.rate().Share()}
	f.Successes = successes(f.Rate, left).line(float64(j.Found), 1)
	if f.Spend = f.Successes.line(0, price.Amount.InexactFloat64()); price.Per != PerFound {
		all := price.Of(j.Rows+left, 0).InexactFloat64()
		f.Spend = Range{all, all, all}
	}
	if checked := j.Audit.Successes; checked.Count > 0 {
		s, wrong := f.Successes, checked.Share()
		f.Successes = Range{math.Floor(s.Low * (1 - wrong.High)), s.Expected * (1 - wrong.Expected), math.Ceil(s.High * (1 - wrong.Low))}
	}
	// Time has no natural limit, so the range assumes that no lap takes over twice the slowest so far.
	if laps := j.Clock.Seconds; len(laps) > 0 {
		f.Hours = new(rangeOf(laps, 2*laps[len(laps)-1].Value).line(0, float64(left)/3600))
	}
	return f
}

// successes returns how many of some rows succeed. Each end is the furthest
// count that would not refute that end of the rate, so it allows for luck too.
func successes(rate Range, rows int) Range {
	most := func(rate float64) float64 {
		n, _ := evidence.Least(func(n int) bool {
			seen := Tally{Count: float64(rows), Yes: float64(n + 1)}
			return n >= rows || seen.Yes > rate*seen.Count && seen.stream().Against(rate, 0) >= -math.Log(rangeAlpha)
		})
		return float64(n)
	}
	return Range{float64(rows) - most(1-rate.Low), rate.Expected * float64(rows), most(rate.High)}
}
