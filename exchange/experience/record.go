package experience

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
)

// KindOffer is the kind of feed entry that follows the credential of an offer, and names it.
const KindOffer feed.Kind = "offer"

// Record is a node's own account of its newest experiments. Its card carries it.
type Record struct {
	Through     uint64  `json:"through" doc:"The size of the feed that it accounts for."`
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

// History is what a node's feed shows of its experiments and offers.
type History struct {
	Offers []Logged // oldest first

	assignments []*commitment
	byHash      map[canon.CID]*commitment
	size        uint64
}

// Logged is a hash with its place in a feed.
type Logged struct {
	CID   canon.CID
	Index uint64
	Time  int64
}

type commitment struct{ assignment, outcome Logged }

// Add takes the feed's next entry. An outcome counts only after its assignment, and only once.
func (h *History) Add(index uint64, e feed.Entry) bool {
	at := Logged{e.CID, index, e.Time}
	switch h.size = index + 1; {
	case e.CID == "":
	case e.Kind == feed.KindAssignment && h.byHash[e.CID] == nil:
		if h.byHash == nil {
			h.byHash = map[canon.CID]*commitment{}
		}
		h.byHash[e.CID] = &commitment{assignment: at}
		h.assignments = append(h.assignments, h.byHash[e.CID])
	case e.Kind == feed.KindOutcome:
		if c := h.byHash[canon.CID(e.Subject)]; c != nil && c.outcome.CID == "" {
			c.outcome = at
		}
	case e.Kind == KindOffer:
		h.Offers = append(h.Offers, at)
	}
	return true
}

// Size returns how far the feed has been read.
func (h *History) Size() uint64 { return h.size }

// Window returns what a record of the feed's first entries covers: how many
// assignments, from which index, and those of them that are settled.
func (h *History) Window(through uint64) (assignments int, from uint64, settled []canon.CID) {
	end, _ := slices.BinarySearchFunc(h.assignments, through, func(c *commitment, index uint64) int {
		return int(int64(c.assignment.Index) - int64(index))
	})
	covered := h.assignments[max(0, end-window):end]
	for _, c := range covered {
		if c.outcome.CID != "" && c.outcome.Index < through {
			settled = append(settled, c.assignment.CID)
		}
	}
	if from = through; len(covered) > 0 {
		from = covered[0].assignment.Index
	}
	return len(covered), from, settled
}

// leftOut reports whether a record that stops at an index has had time to take in what follows.
func (h *History) leftOut(through uint64, now time.Time) bool {
	return slices.ContainsFunc(h.assignments, func(c *commitment) bool {
		return slices.ContainsFunc([]Logged{c.assignment, c.outcome}, func(l Logged) bool {
			return l.CID != "" && l.Index >= through && now.Sub(time.Unix(l.Time, 0)).Abs() > maxLag
		})
	})
}
