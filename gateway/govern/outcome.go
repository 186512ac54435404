package govern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/harm"
)

// harms holds the harm that is known, by agent and the period of its action, newest first.
const harms = store.Table[Period]("mandate-harm")

// Recorded is what came of some reports.
type Recorded struct {
	Graded    int `json:"graded" doc:"Actions that got an outcome, or a new one."`
	Unchanged int `json:"unchanged" doc:"Actions that had this outcome already."`
	Kept      int `json:"kept" doc:"Actions that keep the greater harm reported earlier."`
	Unmatched int `json:"unmatched" doc:"Reports that no action matches."`
	// Examples names the first of those.
	Examples []string    `json:"unmatched_examples,omitempty"`
	Alarm    *harm.Alarm `json:"alarm,omitzero" doc:"The alarm that now stands."`
}

// Add adds what came of later reports.
func (r *Recorded) Add(later Recorded) {
	r.Graded, r.Unchanged, r.Kept, r.Unmatched = r.Graded+later.Graded, r.Unchanged+later.Unchanged, r.Kept+later.Kept, r.Unmatched+later.Unmatched
	r.Examples, r.Alarm = append(r.Examples, later.Examples...), later.Alarm
	r.Examples = r.Examples[:min(len(r.Examples), maxNamed)]
}

// Report takes in outcomes. To repeat them changes nothing. They lower the harm
// that an action already has only as a correction, so an old export cannot erase a late loss.
func (g *Governor) Report(ctx context.Context, agent did.SCID, reports []Report, correction bool) (out Recorded, err error) {
	p, err := g.inForce(ctx, agent)
	if err != nil {
		return out, err
	}
	m := matcher{agent: agent, harm: map[uint64]decimal.Decimal{}, out: &out}
	if err := g.db.View(func(tx *store.Tx) error { return m.match(tx, reports) }); err != nil {
		return out, err
	}
	for numbers := range slices.Chunk(slices.Sorted(maps.Keys(m.harm)), reportChunk) {
		if err = cmp.Or(ctx.Err(), g.update(p, func(tx *store.Tx, a *account) error {
			var grades []grade
			for _, number := range numbers {
				d, found, err := getDecision(tx, agent, number)
				switch loss := m.harm[number]; {
				case err != nil:
					return err
				case !found: // pruned since it was matched
					out.Unmatched++
				case d.Harm != nil && loss.Equal(*d.Harm):
					out.Unchanged++
				// A denial says that an action was wrong, and only guesses by how much.
				case d.Harm != nil && loss.LessThan(*d.Harm) && !correction && (d.Verdict != Denied || loss.IsZero()):
					out.Kept++
				default:
					grades = append(grades, grade{d, loss})
				}
			}
			err := a.grade(tx, grades...)
			out.Graded, out.Alarm = out.Graded+len(grades), a.standingAlarm()
			return err
		})); err != nil {
			break
		}
	}
	return out, err
}

// standingAlarm returns a copy, since the book's own goes on changing.
func (a *account) standingAlarm() *harm.Alarm {
	if a.Book.Alarm == nil {
		return nil
	}
	return new(*a.Book.Alarm)
}

type grade struct {
	Decision
	loss decimal.Decimal
}

// grade gives recorded actions their outcomes: in the book, the ledger and the journal.
func (a *account) grade(tx *store.Tx, grades ...grade) error {
	if len(grades) == 0 {
		return nil
	}
	now := time.Now()
	outcomes, entries := make([]harm.Outcome, len(grades)), make([]journal.Entry, len(grades))
	for i, g := range grades {
		d, earlier := &g.Decision, g.Harm
		outcomes[i] = harm.Outcome{Action: *d.Action, Loss: g.loss.InexactFloat64(), Stopped: !d.carriedOut()}
		if d.Harm = &g.loss; earlier != nil {
			outcomes[i].Earlier = new(earlier.InexactFloat64())
		}
		entries[i] = journal.Entry{Time: now, Event: EventGraded, Call: d.Call, Tool: d.Tool, Caller: string(a.agent), Reason: "harm " + g.loss.String()}
		err := a.book(tx, d, earlier)
		if d.Action.Lane == harm.Audited {
			err = errors.Join(err, audits.Delete(tx, newestFirst(string(a.agent), d.Number)))
		}
		if err != nil {
			return err
		}
	}
	a.Book.Learn(now, outcomes...)
	return errors.Join(a.journal.Append(tx, entries...), a.save(tx))
}

// book stores a decision and settles its harm, in the period of its action.
// Earlier is the harm that was booked for it before, if any.
func (a *account) book(tx *store.Tx, d *Decision, earlier *decimal.Decimal) error {
	if d.Harm == nil || !d.carriedOut() {
		return putDecision(tx, a.agent, d)
	}
	key := periodKey(a.agent, d.Period)
	period, _, err := harms.Get(tx, key)
	if err != nil {
		return err
	}
	if period.Start, period.Harm = time.Unix(d.Period, 0).UTC(), period.Harm.Add(*d.Harm); earlier != nil {
		period.Harm = period.Harm.Sub(*earlier)
	} else {
		period.Graded++
	}
	hold := limits.Hold{Charge: limits.Charge{Limit: harmLimit(a.agent, d.Period, decimal.Zero), Amount: d.Booked}}
	d.Booked = *d.Harm
	return errors.Join(hold.Settle(tx, time.Now(), *d.Harm), harms.Put(tx, key, period), putDecision(tx, a.agent, d))
}

// Denied takes a person's denial of a held call for a complaint: the action was
// wrong and, until an outcome says otherwise, would have lost its whole exposure.
func (g *Governor) Denied(tx *store.Tx, request approvals.Request) error {
	agent := did.SCID(request.Caller)
	d, found, err := takeWaiting(tx, agent, request.ID)
	if err != nil || !found {
		return err
	}
	if d.Verdict = Denied; d.Action == nil || d.Harm != nil {
		return putDecision(tx, agent, &d)
	}
	a, err := g.load(tx, agent)
	if err != nil {
		return err
	}
	return a.grade(tx, grade{d, decimal.NewFromFloat(d.Action.Exposure)})
}

// Canary records what an agent did with a task of one version of its pack.
func (g *Governor) Canary(ctx context.Context, agent did.SCID, version, action string, amount, loss float64) error {
	p, err := g.inForce(ctx, agent)
	if err != nil || p.Version != version {
		return err
	}
	return g.update(p, func(tx *store.Tx, a *account) error {
		if _, priced := a.Terms.Fixed[action]; !priced {
			return nil
		}
		now := time.Now()
		d := Decision{Time: now, Tool: action, Amount: decimal.NewFromFloat(amount), Verdict: Canary,
			Action: &harm.Action{Time: now, Tool: action, Amount: amount, Lane: harm.Canary}}
		if err := a.file(tx, &d); err != nil {
			return fmt.Errorf("record a canary: %w", err)
		}
		return a.grade(tx, grade{d, decimal.NewFromFloat(loss)})
	})
}
