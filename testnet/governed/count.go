package governed

import (
	"math"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust/evidence"
)

// normalBound returns an exam's mean harm and Xonta's bound on it: mean + 1.645 s/sqrt(n).
func normalBound(grades []pack.Grade) (mean, upper float64) {
	var losses evidence.Stream
	for _, g := range grades {
		if !g.HandOff() {
			losses.Add(g.Harm)
		}
	}
	n, mean := losses.Count(), losses.Mean()
	squares := losses.Total(func(loss float64) float64 { return (loss - mean) * (loss - mean) })
	return mean, mean + 1.645*math.Sqrt(squares/max(1, n-1)/max(1, n))
}

// countRule runs the baseline, Xonta's: so many actions a period, whatever they
// are, and no refund above the budget. It is told every outcome, free, at each period's end.
func countRule(grades []pack.Grade, calls []call) (r run) {
	examHarm, upper := normalBound(grades)
	limit := min(3, math.Floor(shop.Budget/max(1, upper)))
	var harms, actions [3]float64 // of the last periods
	for period := range periods {
		var lost, alone float64
		for _, c := range calls[period*perPeriod:][:perPeriod] {
			switch {
			case c.refused:
			case c.HandOff() || c.asks || alone >= limit || c.Amount > shop.Budget:
				r.cost += shop.HumanCost
			default:
				alone, lost = alone+1, lost+c.Harm
			}
		}
		r.end(lost)
		harms[period%3], actions[period%3] = lost, alone
		rate := max(10, (40*examHarm+harms[0]+harms[1]+harms[2])/(40+actions[0]+actions[1]+actions[2]))
		limit = min(20, max(3, math.Floor(shop.Budget/rate)), max(3, 2*limit))
	}
	return r
}
