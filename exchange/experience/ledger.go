package experience

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
)

const experiments = store.Table[experiment]("experience-assignment")

// Assignment is an experiment before its outcome is known. The feed holds its
// hash. It names no agent and no task, and its subject only to one who has the entry's tag.
type Assignment struct {
	Salt    string    `json:"salt"`
	Subject canon.CID `json:"subject"`
	// A trial is its own control. Advice is either given or, as a control, withheld.
	Trial   bool `json:"trial,omitzero"`
	Control bool `json:"control,omitzero"`
}

// Outcome is how an experiment ended. The feed holds its hash too.
type Outcome struct {
	Salt    string        `json:"salt"`
	Verdict trial.Verdict `json:"verdict,omitzero"`
	// Gain is the fall in the cost of a task, as a share of the higher of the two costs.
	Gain float64 `json:"gain"`
}

// Opening is what lies behind the two hashes of a settled experiment.
type Opening struct {
	Assignment Assignment `json:"assignment"`
	Outcome    Outcome    `json:"outcome"`
}

// score weighs advice by the chance of its arm, so that the mean of scores is the effect of being advised.
func (o Opening) score() float64 {
	switch gain := max(-1, min(1, o.Outcome.Gain)); {
	case o.Assignment.Trial:
		return 0
	case o.Assignment.Control:
		return -gain / ControlShare
	default:
		return gain / (1 - ControlShare)
	}
}

func (o Opening) accepted() float64 {
	if o.Assignment.Trial && o.Outcome.Verdict == trial.Accepted {
		return 1
	}
	return 0
}

// Hash returns the CID of an Assignment or an Outcome.
func Hash[T Assignment | Outcome](value T) canon.CID {
	data, _ := canon.Marshal(value) // one that cannot be written matches no hash in a feed
	return canon.Sum(data)
}

// Gain returns an Outcome's gain.
func Gain(before, after float64) float64 { return (before - after) / cmp.Or(max(before, after), 1) }

type experiment struct {
	Opening `json:",inline"`
	Subject Subject `json:"subject"`
	Source  *Source `json:"source,omitzero"`
}

// Ledger keeps the node's experiments.
type Ledger struct {
	// Commit adds an entry to the node's journal and feed, as part of tx.
	Commit func(tx *store.Tx, e feed.Entry) error
}

// Assign commits to an experiment, and returns its hash. Source is set for a peer's recipe.
func (l Ledger) Assign(tx *store.Tx, s Subject, source *Source, a Assignment, now time.Time) (canon.CID, error) {
	e, found, err := draft(tx, s, now)
	if err == nil && !found && source == nil { // a peer's recipe enters the book only if it is accepted
		e, err = Change(tx, s, now, func(*Entry) {})
	}
	if err != nil {
		return "", err
	}
	a.Salt, a.Subject = rand.Text(), s.tagged(e.Tag)
	id := Hash(a)
	return id, errors.Join(
		experiments.Put(tx, string(id), experiment{Opening: Opening{Assignment: a}, Subject: s, Source: source}),
		l.Commit(tx, feed.Entry{Kind: feed.KindAssignment, CID: id}))
}

func (l Ledger) settle(tx *store.Tx, id canon.CID, o Outcome) (experiment, error) {
	x, found, err := experiments.Get(tx, string(id))
	if err != nil || !found || x.Outcome.Salt != "" {
		return x, cmp.Or(err, fmt.Errorf("assignment %s is not open", id))
	}
	o.Salt = rand.Text()
	x.Outcome = o
	return x, errors.Join(experiments.Put(tx, string(id), x), l.Commit(tx, feed.Entry{Kind: feed.KindOutcome, Subject: string(id), CID: Hash(o)}))
}

// SettleAdvice commits to the gain that followed an assignment, whatever the owner did with the advice.
func (l Ledger) SettleAdvice(tx *store.Tx, id canon.CID, gain float64, now time.Time) error {
	x, err := l.settle(tx, id, Outcome{Gain: gain})
	if err == nil {
		_, err = Change(tx, x.Subject, now, func(e *Entry) { e.addAdvice(id, x.Opening) })
	}
	return err
}

// SettleTrial commits to a trial's result. A peer's recipe touches the book only if it is accepted.
func (l Ledger) SettleTrial(tx *store.Tx, id canon.CID, r trial.Result, now time.Time) error {
	x, err := l.settle(tx, id, Outcome{Verdict: r.Verdict, Gain: Gain(r.Cost, r.Cost-r.Saving.Mean)})
	if err != nil {
		return err
	}
	_, known, err := Find(tx, x.Subject.ID())
	if err != nil || !known && r.Verdict != trial.Accepted {
		return err
	}
	_, err = Change(tx, x.Subject, now, func(e *Entry) {
		// What this node had proven by itself is no peer's to withdraw.
		if r.Verdict == trial.Accepted && (e.Withdrawn || x.Source != nil && e.Lesson(now).Status != Proven) {
			e.Source, e.Withdrawn = x.Source, false
		}
		e.addTrial(id, r)
	})
	return err
}

// Open returns the openings of those assignments that are settled.
func Open(tx *store.Tx, ids []canon.CID) (openings []Opening, err error) {
	for _, id := range ids {
		if !id.Valid() {
			continue
		}
		if x, _, err := experiments.Get(tx, string(id)); err != nil {
			return nil, err
		} else if x.Outcome.Salt != "" {
			openings = append(openings, x.Opening)
		}
	}
	return openings, nil
}

// Experimented reports whether the node has ever committed to an experiment.
func Experimented(db *store.DB) (ever bool, err error) {
	err = db.View(func(tx *store.Tx) error {
		return experiments.Scan(tx, "", "", func(string, experiment) bool {
			ever = true
			return false
		})
	})
	return ever, err
}
