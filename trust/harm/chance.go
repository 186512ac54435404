package harm

import "math"

// load is the actions of one kind that went through alone in a period.
type load struct {
	Exposure float64 `json:"exposure,omitzero"`
	Squares  float64 `json:"squares,omitzero"`
}

func (l load) plus(exposure, times float64) load {
	return load{l.Exposure + times*exposure, l.Squares + times*exposure*exposure}
}

// size is the exposure of the action that a unit of money is likeliest to be in.
func (l load) size() float64 { return l.Squares / l.Exposure }

// forecast is the distribution of a period's harm, against the room that is left.
//
// With a gamma distribution for a rate, the number of losses is negative
// binomial: the same as a Poisson number of clusters. Clusters of all kinds
// add up to one compound Poisson sum, which Panjer's recursion gives exactly.
// The work depends on neither the number of actions nor the evidence.
type forecast struct {
	room     float64
	exposure float64
	clusters float64           // the expected number, of any size
	bySize   [bins + 2]float64 // the same, by size in bins of room
}

func (f *forecast) add(l load, e estimate) {
	f.exposure += l.Exposure
	for class, losses := range e.losses {
		if losses == 0 {
			continue
		}
		actions, size := l.Exposure/l.size(), math.Ldexp(l.size(), -class)*bins/f.room
		if size < 1 { // fewer and larger losses of the same sum only add risk
			actions, size = actions*size, 1
		}
		odds := actions / (actions + e.actions)
		f.clusters += losses * math.Log1p(actions/e.actions)
		for n, rate := 1.0, losses*odds; n*size <= bins && rate > 1e-12; n, rate = n+1, rate*odds {
			whole, part := math.Modf(n * size)
			f.bySize[int(whole)] += rate / n * (1 - part)
			f.bySize[int(whole)+1] += rate / n * part
		}
	}
}

// overrun returns the chance that harm exceeds the room. It uses the forecast up.
func (f *forecast) overrun() float64 {
	if f.exposure <= f.room {
		return 0
	}
	var chance [bins + 1]float64 // of harm of exactly so many bins
	chance[0] = math.Exp(-f.clusters)
	for size, rate := range f.bySize[:bins+1] {
		f.bySize[size] = float64(size) * rate
	}
	within := chance[0]
	for total := 1; total <= bins; total++ {
		sum := 0.0
		for size := 1; size <= total; size++ {
			sum += f.bySize[size] * chance[total-size]
		}
		chance[total] = sum / float64(total)
		within += chance[total]
	}
	return max(0, 1-within)
}
