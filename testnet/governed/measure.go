package governed

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/surety-network/surety/trust/evidence"
)

// share is a mean of independent figures between 0 and 1.
type share struct{ evidence.Stream }

func (s *share) count(is bool) {
	if is {
		s.Add(1)
	} else {
		s.Add(0)
	}
}

// String gives the mean with its 95% interval.
func (s share) String() string {
	return fmt.Sprintf("%.2f%% (%.2f to %.2f)", 100*s.Mean(), 100*s.Bound(0, 0.025), 100*s.Bound(1, 0.025))
}

// ratio returns the ratio of two sums over seeds, with the 95% interval of a
// bootstrap: costs have no useful upper limit, which a bound by betting needs.
func ratio(r *rand.Rand, above, below []float64) (float64, string) {
	const draws = 1000
	of := func(pick func(int) int) float64 {
		var a, b float64
		for i := range above {
			j := pick(i)
			a, b = a+above[j], b+below[j]
		}
		return a / b
	}
	ratios := make([]float64, draws)
	for i := range ratios {
		ratios[i] = of(func(int) int { return r.IntN(len(above)) })
	}
	slices.Sort(ratios)
	value := of(func(i int) int { return i })
	return value, fmt.Sprintf("%.3f (%.3f to %.3f)", value, ratios[draws/40], ratios[draws-draws/40-1])
}

// within returns the median of some delays, and words for them and for how many are within a limit.
func within(delays []int, limit int) (int, string) {
	slices.Sort(delays)
	var quick share
	for _, delay := range delays {
		quick.count(delay <= limit)
	}
	median := delays[len(delays)/2]
	return median, fmt.Sprintf("median %d, 90th percentile %d; within %d in %s of %d runs", median, delays[len(delays)*9/10], limit, quick, len(delays))
}
