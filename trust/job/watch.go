package job

import (
	"math"

	"github.com/surety-network/surety/trust/evidence"
)

// Watch tests a success rate against a floor, row by row. The zero value has seen nothing.
//
// A sequential test opens the job: it is quick because it spends most of the
// chance of a false pause on the first rows. A fall from the job's own rate
// opens it again, and a slower test catches a slide that never shows as a fall.
type Watch struct {
	Opening Tally             `json:"opening"`
	Passed  bool              `json:"passed,omitzero"` // the opening test
	Recent  evidence.Rate     `json:"recent"`          // of misses, since the last fall
	Fall    evidence.Detector `json:"fall"`
	Slide   evidence.Detector `json:"slide"`
}

// Observe takes the next of a job's rows, and reports whether the rate is now shown to lie below floor.
func (w *Watch) Observe(found bool, floor float64, rows int) (below bool) {
	miss := indicator(!found)
	fall := evidence.Change{Stakes: [3]float64{0.3, 0.6, 0.9}, Horizon: float64(rows), Alpha: fallAlpha}
	if fall.Observe(&w.Fall, miss, w.Recent.Next(0.5)) {
		*w = Watch{Fall: evidence.Detector{Seen: w.Fall.Seen}, Slide: w.Slide}
	}
	if w.Recent.Add(miss); floor == 0 {
		return false
	}
	if !w.Passed {
		w.Opening.Add(found)
		wealth := w.Opening.stream().Bet(floor, 1, openingStake)
		below, w.Passed = wealth >= -math.Log(openingAlpha), wealth <= openingLost
	}
	slide := evidence.Change{Stakes: [3]float64{0.2, 0.5, 0.8}, Horizon: float64(rows), Alpha: slideAlpha}
	return slide.Observe(&w.Slide, miss, 1-floor) || below
}

// Reopen begins the tests against the floor afresh, and keeps what is known of the rate.
func (w *Watch) Reopen() { *w = Watch{Recent: w.Recent, Fall: w.Fall} }

func (w *Watch) rate() Tally { return Tally{Count: w.Recent.Count, Yes: w.Recent.Count - w.Recent.Sum} }

// Tally counts answers of yes or no.
type Tally struct {
	Count float64 `json:"count"`
	Yes   float64 `json:"yes"`
}

// Add records an answer.
func (t *Tally) Add(yes bool) { t.Count, t.Yes = t.Count+1, t.Yes+indicator(yes) }

func (t Tally) stream() evidence.Stream {
	return evidence.Stream{{Value: 0, Count: t.Count - t.Yes}, {Value: 1, Count: t.Yes}}
}

// Share returns the range of the true share of yes.
func (t Tally) Share() Range { return rangeOf(t.stream(), 1) }

// Range is an estimate within a 95% interval, which holds however often one looks.
type Range struct {
	Low      float64 `json:"low"`
	Expected float64 `json:"expected"`
	High     float64 `json:"high"`
}

func rangeOf(s evidence.Stream, most float64) Range {
	return Range{s.Bound(0, rangeAlpha), s.Mean(), s.Bound(most, rangeAlpha)}
}

// line returns base + factor × r.
func (r Range) line(base, factor float64) Range {
	return Range{base + factor*r.Low, base + factor*r.Expected, base + factor*r.High}
}

func indicator(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
