package harm

// Volume is a number of actions and the money that they moved.
type Volume struct {
	Count  float64 `json:"count,omitzero"`
	Amount float64 `json:"amount,omitzero"`
}

func (v Volume) plus(other Volume, times float64) Volume {
	return Volume{v.Count + times*other.Count, v.Amount + times*other.Amount}
}

func (v Volume) exposure(fixed float64) float64 { return max(0, v.Count*fixed+v.Amount) }

// classes is how many sizes of loss are told apart: the whole exposure, a half, and so on.
const classes = 5

// tally is graded actions of one kind. It is linear, so evidence can be aged and a grade corrected.
type tally struct {
	Volume `json:",inline"`
	Lost   [classes]float64 `json:"lost,omitzero"` // money, by the size of the loss
}

// graded returns the tally of one action. A loss between two sizes is shared
// between them so that it stays one loss of the same mean.
func graded(amount, exposure, loss float64) tally {
	t := tally{Volume: Volume{1, amount}}
	class, size := 0, exposure
	for ; class < classes-1 && loss < size/2; class++ {
		size /= 2
	}
	if t.Lost[class] = loss; class < classes-1 && loss < size {
		t.Lost[class], t.Lost[class+1] = 2*loss-size, size-loss
	}
	return t
}

func (t tally) plus(other tally, times float64) tally {
	t.Volume = t.Volume.plus(other.Volume, times)
	for i, lost := range other.Lost {
		t.Lost[i] += times * lost
	}
	return t
}

// Lane is how an action came to be looked at, which is fixed before its outcome is known.
type Lane int

// The lanes.
const (
	Alone   Lane = iota // it went through by itself
	Held                // it went to a person
	Audited             // it was drawn at random, from either
	Canary              // it was a task that the node put among the live work
	lanes
)

// record is the outcomes of one kind of action in one lane. It covers the
// actions from the first to the last that has an outcome.
type record struct {
	Made  Volume `json:"made,omitzero"`
	From  Volume `json:"from,omitzero"` // Made as it was before the first
	To    Volume `json:"to,omitzero"`   // and after the last
	Known tally  `json:"known,omitzero"`
}

// cover extends the record to an action, before which Made was at.
func (r *record) cover(at, action Volume) {
	if r.To.Count == 0 || at.Count < r.From.Count {
		r.From = at
	}
	if at.Count >= r.To.Count-action.Count/2 {
		r.To = at.plus(action, 1)
	}
}

// silent returns the covered actions that have no outcome.
func (r *record) silent() Volume {
	if v := r.To.plus(r.From, -1).plus(r.Known.Volume, -1); v.Count > 1e-9*r.Made.Count {
		return v
	}
	return Volume{}
}

// estimate is what the evidence says of an action: for each size of loss, a
// gamma distribution of its rate, as so many losses in so many such actions.
type estimate struct {
	losses  [classes]float64
	actions float64
}

// share returns the part of its exposure that the action is expected to lose.
func (e estimate) share() (share float64) {
	for class, losses := range e.losses {
		share += losses / float64(int(1)<<class)
	}
	return share / e.actions
}

// tool is how one tool's actions are priced.
type tool struct {
	fixed float64
	// unseen is the errors that are added to those seen, by size: however clean
	// the record, the next action may be the first to go wrong.
	unseen [classes]float64
}

// read returns what a tally says of an action. Evidence counts by exposure, so a
// hundred small refunds vouch for no more than ten that are ten times as large.
// Scale turns the tally's weights into today's.
func (t tool) read(graded tally, exposure, scale float64) estimate {
	e := estimate{losses: t.unseen, actions: 1 + scale*graded.exposure(t.fixed)/exposure}
	for class, lost := range graded.Lost {
		e.losses[class] += max(0, scale*lost/exposure) * float64(int(1)<<class)
	}
	return e
}

// estimate weighs an exam and the records of live work. Whoever reports outcomes
// chooses which, so a record loosens the price only if it does so with every
// silence taken for a total loss. It tightens the price if it does so with every
// silence taken for a success. A complete record does either.
func (t tool) estimate(exam tally, records *[lanes]record, exposure, scale float64) estimate {
	read := func(graded tally) estimate { return t.read(graded, exposure, scale) }
	sure, kindest, complete := exam, exam, true
	for lane := lanes - 1; lane >= 0; lane-- {
		r := &records[lane]
		if r.To.Count == 0 {
			continue
		}
		silent := tally{Volume: r.silent()}
		kindest = kindest.plus(r.Known, 1).plus(silent, 1)
		silent.Lost[0] = silent.exposure(t.fixed)
		if harshest := sure.plus(r.Known, 1).plus(silent, 1); silent.Count == 0 || read(harshest).share() < read(sure).share() {
			sure = harshest
		}
		complete = complete && silent.Count == 0
	}
	e := read(sure)
	if complete {
		return e
	}
	if floor := read(kindest); floor.share() > e.share() {
		for class, losses := range floor.losses {
			e.losses[class] = losses * e.actions / floor.actions // silence adds no certainty
		}
	}
	return e
}
