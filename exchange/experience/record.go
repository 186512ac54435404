package experience

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/canon"
)

// Record is a node's own account of its newest experiments. Its card carries it.
type Record struct {
	Through     uint64  `json:"through" doc:"It accounts for so many entries of the feed."`
	Assignments int     `json:"assignments"`
	Settled     int     `json:"settled"`
	Trials      int     `json:"trials"`
	Accepted    int     `json:"accepted"`
	Treated     int     `json:"treated"`
	Controls    int     `json:"controls"`
	Score       float64 `json:"score" doc:"Over treated and controls together, the effect of its advice."`

	Uncontrolled int     `json:"uncontrolled_reports" doc:"They prove nothing."`
	Proven       []Topic `json:"proven" doc:"What it shares proven recipes for."`
}

// Tally returns the record of settled experiments.
func Tally(through uint64, assignments int, openings []Opening) Record {
	r := Record{Through: through, Assignments: assignments, Settled: len(openings)}
	for _, o := range openings {
		switch r.Score += o.score(); {
		case o.Assignment.Trial:
			r.Trials, r.Accepted = r.Trials+1, r.Accepted+int(o.accepted())
		case o.Assignment.Control:
			r.Controls++
		default:
			r.Treated++
		}
	}
	return r
}

// JSON returns the record in canonical form, with as many topics as a card has room for.
func (r Record) JSON() jsontext.Value {
	for r.Proven = r.Proven[:min(len(r.Proven), maxTopics)]; ; r.Proven = r.Proven[:len(r.Proven)-1] {
		if data, _ := canon.Marshal(r); len(data) <= maxRecord { // its figures are small
			return data
		}
	}
}
