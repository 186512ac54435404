package experience

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/evidence"
)

// ErrLie marks what a peer has signed and its own feed or openings refute.
var ErrLie = errors.New("the peer is caught in a lie")

func lie(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrLie, fmt.Sprintf(format, args...))
}

// An Opener asks a peer what lies behind some of its assignments.
type Opener func(assignments []canon.CID) ([]Opening, error)

// open gets every one of the assignments opened, and checks each against the feed.
func (h *History) open(ids []canon.CID, ask Opener) ([]Opening, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	answered, err := ask(ids)
	if err != nil {
		return nil, err
	}
	wanted := map[canon.CID]bool{}
	for _, id := range ids {
		wanted[id] = true
	}
	for _, o := range answered {
		id := Hash(o.Assignment)
		if !wanted[id] || h.find(id).Outcome.CID != Hash(o.Outcome) {
			return nil, lie("it gives an assignment or an outcome other than the one in its feed")
		}
		delete(wanted, id)
	}
	if len(wanted) > 0 { // a node restored from a backup may have lost them, so this is no proof of a lie
		return nil, fmt.Errorf("it withholds %d of the %d outcomes asked for", len(wanted), len(ids))
	}
	return answered, nil
}

// Audit checks a peer's record against its feed and a random sample of its
// experiments. It returns how many it opened, and how many of those are controlled proof.
func (h *History) Audit(r Record, ask Opener, lots *rand.Rand, now time.Time) (sampled, controlled int, err error) {
	assignments, settled := h.Window(r.Through)
	if r.Through > h.Size {
		return 0, 0, lie("its record speaks of entries that its feed lacks")
	} else if h.leftOut(r.Through, now) || h.Trimmed && assignments < window {
		return 0, 0, errors.New("its record leaves out the newest entries of its feed")
	}
	if r.Assignments != assignments || r.Settled != len(settled) {
		return 0, 0, lie("its record has %d assignments and %d outcomes, and its feed %d and %d", r.Assignments, r.Settled, assignments, len(settled))
	}
	lots.Shuffle(len(settled), func(i, j int) { settled[i], settled[j] = settled[j], settled[i] })
	sample, err := h.open(settled[:min(len(settled), MaxSample)], ask)
	if err != nil {
		return 0, 0, err
	}
	var accepted, scores evidence.Stream
	for _, o := range sample {
		accepted.Add(o.accepted())
		scores.Add(o.score())
	}
	seen := Tally(r.Through, assignments, sample)
	switch whole := len(sample) == r.Settled; {
	case r.Trials+r.Treated+r.Controls < r.Settled && !whole: // as after a restore from a backup
		return 0, 0, errors.New("its record lacks some of the outcomes in its feed")
	case r.Trials+r.Treated+r.Controls != r.Settled || whole && (seen.Trials != r.Trials || seen.Controls != r.Controls):
		return 0, 0, lie("its counts of trials, advice and controls are not those of its feed")
	case overstated(accepted, float64(r.Accepted), r.Settled, 1):
		return 0, 0, lie("it claims %d accepted trials in %d outcomes, and %d opened have %d", r.Accepted, r.Settled, len(sample), seen.Accepted)
	case overstated(scores, r.Score, r.Settled, maxScore):
		return 0, 0, lie("its advice did less than it claims")
	}
	// An outcome that never came counts as the worst, so that nothing is gained by leaving bad ones open.
	scores.Merge(evidence.Stream{{Value: -maxScore, Count: float64((assignments-r.Settled)*len(sample)) / float64(max(r.Settled, 1))}})
	if controlled = seen.Accepted; seen.Controls > 0 && scores.Bound(-maxScore, 0.05) > 0 {
		controlled++
	}
	return len(sample), controlled, nil
}

// overstated reports whether a sample refutes the sum that is claimed for all.
func overstated(sample evidence.Stream, sum float64, all int, limit float64) bool {
	const rounding = 1e-6
	if int(sample.Count()) == all || sum > limit*float64(all) {
		return sum > sample.Sum()+rounding
	}
	return sample.Against(sum/float64(all)-rounding, limit) >= -math.Log(auditAlpha)
}
