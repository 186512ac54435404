// Package evidence is Surety's one statistical method: testing a bounded mean
// by betting against it.
//
// To test the claim "the mean is m", start with a wealth of 1 and stake a fixed
// share of it on each observation, at odds that are fair if the claim is true.
// Then, by Ville's inequality, wealth ever reaches 1/α with a chance of at most
// α: for any distribution within the limits, at any sample size, however often
// one looks. A bound is the furthest claim not yet refuted, and a Detector is a
// series of such bets, one begun at each observation. See Waudby-Smith and
// Ramdas, "Estimating means of bounded random variables by betting" (2024).
package evidence

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// Point is a value and how often it was seen.
type Point struct {
	Value float64 `json:"value"`
	Count float64 `json:"count"`
}

// Stream sums up any number of observations in a fixed space, by rising value.
// Nil is an empty stream. Methods never change a stream in place, so copies are safe.
type Stream []Point

// Add records one observation.
func (s *Stream) Add(value float64) { s.Merge(Stream{{value, 1}}) }

// Merge records all the observations of another stream.
func (s *Stream) Merge(other Stream) {
	merged := append(make(Stream, 0, len(*s)+1), *s...)
	for _, p := range other {
		i, found := slices.BinarySearchFunc(merged, p.Value, func(q Point, v float64) int { return cmp.Compare(q.Value, v) })
		if found {
			merged[i].Count += p.Count
		} else if merged = slices.Insert(merged, i, p); len(merged) > maxPoints {
			merged = merged.spread()
		}
	}
	*s = merged
}

// spread shares the point that matters least between its neighbours. That keeps
// the count and the mean, and since log wealth is concave in each observation
// it can only lower wealth: a bound gets slightly wider and stays valid.
func (s Stream) spread() Stream {
	variance := func(i int) float64 { return s[i].Count * (s[i].Value - s[i-1].Value) * (s[i+1].Value - s[i].Value) }
	least := 1
	for i := 2; i < len(s)-1; i++ {
		if variance(i) < variance(least) {
			least = i
		}
	}
	below, p, above := &s[least-1], s[least], &s[least+1]
	up := p.Count * (p.Value - below.Value) / (above.Value - below.Value)
	below.Count, above.Count = below.Count+p.Count-up, above.Count+up
	return slices.Delete(s, least, least+1)
}

// Scaled returns the stream with every count multiplied. A weight below 1 ages evidence.
func (s Stream) Scaled(weight float64) Stream {
	scaled := slices.Clone(s)
	for i := range scaled {
		scaled[i].Count *= weight
	}
	return scaled
}

// Total returns the sum of f over the observations.
func (s Stream) Total(f func(value float64) float64) (total float64) {
	for _, p := range s {
		total += p.Count * f(p.Value)
	}
	return total
}

// Count returns the number of observations.
func (s Stream) Count() float64 { return s.Total(func(float64) float64 { return 1 }) }

// Sum returns the sum of the observations.
func (s Stream) Sum() float64 { return s.Total(func(v float64) float64 { return v }) }

// Mean returns the mean of the observations, or 0 if there are none.
func (s Stream) Mean() float64 {
	if n := s.Count(); n > 0 {
		return s.Sum() / n
	}
	return 0
}

// payoff is what one observation multiplies wealth by. The stake is lost
// entirely when the observation lies at the limit.
func payoff(value, claim, limit, stake float64) float64 {
	return 1 + stake*(claim-value)/(limit-claim)
}

// Bet returns the log wealth of one bet that the mean lies further from limit
// than claim does. Limit is the most that an observation can be, to show that
// the mean is below claim, or the least, to show that it is above. Stake lies
// between 0 and 1 and must be chosen before the data are seen.
func (s Stream) Bet(claim, limit, stake float64) float64 {
	return s.Total(func(v float64) float64 { return math.Log(max(0, payoff(v, claim, limit, stake))) })
}

// Against is Bet for when the size of the effect is not known: it splits its
// wealth over stakes from nearly all to a thousandth. The claim is refuted at
// level α once the result reaches log(1/α).
func (s Stream) Against(claim, limit float64) float64 {
	const stakes = 20
	var logs [stakes]float64
	stake := 0.95
	for i := range logs {
		// The shares add up to 1, and favour the bold stakes that small samples need.
		share := 2 * (stakes + 2) / float64(stakes*(i+2)*(i+3))
		logs[i] = math.Log(share) + s.Bet(claim, limit, stake)
		stake *= 0.7
	}
	most, sum := slices.Max(logs[:]), 0.0
	if math.IsInf(most, 0) {
		return most
	}
	for _, l := range logs {
		sum += math.Exp(l - most)
	}
	return most + math.Log(sum)
}

// Bound returns how close to limit the true mean can be: an upper bound when
// limit is the most that an observation can be, and a lower bound when it is
// the least. The chance that it is ever wrong is at most alpha. With no
// observations it is limit itself.
func (s Stream) Bound(limit, alpha float64) float64 {
	if s.Count() == 0 {
		return limit
	}
	standing, refuted := s.Mean(), limit
	for range 40 {
		if claim := (standing + refuted) / 2; claim != limit && s.Against(claim, limit) >= -math.Log(alpha) {
			refuted = claim
		} else {
			standing = claim
		}
	}
	return refuted
}

// Needed returns how many more observations like those seen would move Bound to
// target, and false if no number would.
func (s Stream) Needed(target, limit, alpha float64) (int, bool) {
	n := s.Count()
	if n == 0 || (target-s.Mean())*(limit-target) <= 0 {
		return 0, false
	}
	return Least(func(more int) bool { return s.Scaled(1+float64(more)/n).Against(target, limit) >= -math.Log(alpha) })
}

// Least returns the least number of further observations that is enough, given
// that more never hurt, and false if ten million are not.
func Least(enough func(more int) bool) (int, bool) {
	more := sort.Search(maxNeeded, enough)
	return more, more < maxNeeded
}
