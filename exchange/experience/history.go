package experience

import (
	"cmp"
	"slices"
	"time"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
)

// KindOffer is the kind of feed entry that follows the credential of an offer, and names it.
const KindOffer feed.Kind = "offer"

// History is what a node's feed shows of its newest experiments and offers. Its
// size is bounded, and it can be stored and read on from where it stopped.
type History struct {
	Size    uint64 `json:"size"`    // entries read
	Through uint64 `json:"through"` // entries up to the newest assignment or outcome

	Commitments []*Commitment `json:"commitments"` // oldest first
	Trimmed     bool          `json:"trimmed"`     // older ones have been dropped
	Offers      []Logged      `json:"offers"`      // oldest first

	byHash map[canon.CID]*Commitment
}

// Logged is a hash with its place in a feed.
type Logged struct {
	CID   canon.CID `json:"cid"`
	Index uint64    `json:"index"`
	Time  int64     `json:"time"`
}

// Commitment is an experiment as a feed shows it.
type Commitment struct {
	Assignment Logged `json:"assignment"`
	Outcome    Logged `json:"outcome,omitzero"`
}

func (h *History) find(assignment canon.CID) *Commitment {
	if h.byHash == nil {
		h.byHash = map[canon.CID]*Commitment{}
		for _, c := range h.Commitments {
			h.byHash[c.Assignment.CID] = c
		}
	}
	return h.byHash[assignment]
}

// Add takes the feed's next entry. An outcome counts only after its assignment, and only once.
func (h *History) Add(index uint64, e feed.Entry) bool {
	at := Logged{e.CID, index, e.Time}
	switch h.Size = index + 1; {
	case e.CID == "":
	case e.Kind == feed.KindAssignment && h.find(e.CID) == nil:
		c := &Commitment{Assignment: at}
		h.Through, h.byHash[e.CID], h.Commitments = h.Size, c, append(h.Commitments, c)
		if len(h.Commitments) > keptCommitments {
			delete(h.byHash, h.Commitments[0].Assignment.CID)
			h.Commitments, h.Trimmed = h.Commitments[1:], true
		}
	case e.Kind == feed.KindOutcome:
		if c := h.find(canon.CID(e.Subject)); c != nil && c.Outcome.CID == "" {
			h.Through, c.Outcome = h.Size, at
		}
	case e.Kind == KindOffer:
		h.Offers = append(h.Offers[max(0, len(h.Offers)-keptOffers+1):], at)
	}
	return true
}

// Settled reports whether each of some assignments is here with its outcome.
func (h *History) Settled(assignments []canon.CID) bool {
	return !slices.ContainsFunc(assignments, func(id canon.CID) bool {
		c := h.find(id)
		return c == nil || c.Outcome.CID == ""
	})
}

// Window returns what a record of the feed's first entries covers: how many
// assignments, and those of them that are settled.
func (h *History) Window(through uint64) (assignments int, settled []canon.CID) {
	end, _ := slices.BinarySearchFunc(h.Commitments, through, func(c *Commitment, index uint64) int {
		return cmp.Compare(c.Assignment.Index, index)
	})
	covered := h.Commitments[max(0, end-window):end]
	for _, c := range covered {
		if c.Outcome.CID != "" && c.Outcome.Index < through {
			settled = append(settled, c.Assignment.CID)
		}
	}
	return len(covered), settled
}

// leftOut reports whether a record that stops at an index has had time to take in what follows.
func (h *History) leftOut(through uint64, now time.Time) bool {
	return slices.ContainsFunc(h.Commitments, func(c *Commitment) bool {
		return slices.ContainsFunc([]Logged{c.Assignment, c.Outcome}, func(l Logged) bool {
			return l.CID != "" && l.Index >= through && now.Sub(time.Unix(l.Time, 0)).Abs() > maxLag
		})
	})
}
