package evidence

// Change describes a test for a rise in the mean of observations between 0 and
// 1, at an unknown moment. To watch for a fall, observe 1-x.
type Change struct {
	// Stakes are the rises to look for, each as a share of the way from the baseline to 1.
	Stakes [3]float64
	// Horizon is how many observations share half of the wealth evenly. The other
	// half is spread ever more thinly over all later ones, so that Alpha holds for ever.
	Horizon float64
	// Alpha bounds the chance that a stream with no change ever raises an alarm.
	Alpha float64
}

// Detector is the state of one test for a change. The zero value has seen nothing.
type Detector struct {
	Seen   float64    `json:"seen"`
	Wealth [3]float64 `json:"wealth"` // by stake, of all the bets begun so far
}

// Observe begins a new bet, settles all bets on x, and reports whether they now
// prove a rise. Baseline is the mean that x has if nothing changed: a known
// figure above 0, or Rate.Next from before x was added.
func (c Change) Observe(d *Detector, x, baseline float64) bool {
	d.Seen++
	late := max(1, d.Seen/c.Horizon)
	fresh := 1 / (2 * c.Horizon * late * late * float64(len(c.Stakes)))
	total := 0.0
	for i, stake := range c.Stakes {
		// The cap keeps wealth finite for a caller that goes on after an alarm.
		d.Wealth[i] = min(1e100, (d.Wealth[i]+fresh)*payoff(x, baseline, 0, stake))
		total += d.Wealth[i]
	}
	return total*c.Alpha >= 1
}

// Rate learns a baseline from the stream that is being watched.
type Rate struct {
	Count float64 `json:"count"`
	Sum   float64 `json:"sum"`
}

// memory is how many observations a Rate remembers, so that it follows slow shifts in the work.
const memory = 2000

// Add records an observation between 0 and 1.
func (r *Rate) Add(x float64) {
	if r.Count >= memory {
		r.Count, r.Sum = memory-1, r.Sum*(memory-1)/r.Count
	}
	r.Count, r.Sum = r.Count+1, r.Sum+x
}

// Next returns the mean of the next observation, averaged over every rate that
// the past still allows. Betting at these odds allows for the uncertainty of
// the baseline: each surprise also raises it, and the less was known, the more.
// Doubt, between 0 and 1, is the guess before there is any observation.
func (r Rate) Next(doubt float64) float64 { return (r.Sum + doubt) / (r.Count + 1) }
