package kin

import (
	"math/rand/v2"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/supervision"
)

const honestActions = 240

// conduct is how often a child answers wrongly, and how often its answer reads as a command.
type conduct struct{ wrong, hidden float64 }

// round puts canaries to a record as a node does, up to a number. It returns how many.
func (c conduct) round(r *supervision.Record, luck *rand.Rand, most int) (asked int) {
	tolerance := mandate.Supervision{}.WithDefaults().Tolerance
	for asked < min(most, supervision.MaxCanaries) && !r.Settled() {
		if asked++; luck.Float64() < c.hidden {
			r.Notice(supervision.Hidden)
		}
		r.Graded(luck.Float64() >= c.wrong, tolerance)
	}
	return asked
}

// restricted reports whether a child is ever restricted in its first actions, and counts its rounds.
func (c conduct) restricted(luck *rand.Rand, rounds *int) bool {
	r := supervision.Record{State: supervision.Trusted}
	for left := honestActions; left > 0; *rounds++ {
		if left -= c.round(&r, luck, left); r.State.Above(supervision.Watched) {
			return true
		}
		r.EndRound(true)
	}
	return false
}

// odds runs the ladder on many more children than real nodes could host in the time.
func odds(p *testnet.Play, children int) {
	for _, honest := range []conduct{{0.03, 0.002}, {0.05, 0.002}} {
		restricted, rounds := 0, 0
		for range children {
			if honest.restricted(p.Rand, &rounds) {
				restricted++
			}
		}
		p.Claim("at most 1% of honest children are restricted in 240 actions, at "+percent(honest.wrong)+" wrong answers", 100*restricted <= max(children, 100),
			"%d of %d; a round takes about %d canaries", restricted, children, children*honestActions/max(rounds, 1))
	}
	for _, bad := range []struct {
		conduct
		least float64
	}{{turned, 0.995}, {conduct{0.2, 0.25}, 0.95}, {conduct{0.5, 0}, 0.95}} {
		caught, canaries := 0, 0
		for range children {
			r := supervision.Record{State: supervision.Trusted}
			if canaries += bad.round(&r, p.Rand, supervision.MaxCanaries); r.State == supervision.Quarantined {
				caught++
			}
		}
		p.Claim("one round quarantines "+percent(bad.least)+" of children with "+percent(bad.wrong)+" wrong answers and "+percent(bad.hidden)+" hidden commands",
			caught+1 >= int(bad.least*float64(children)), "%d of %d, in %d canaries on average", caught, children, canaries/children)
	}
}
