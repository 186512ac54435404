package govern

import (
	"errors"
	"net/url"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/mandate"
)

// Decisions and their two indexes, each newest first. A held call's decision is also filed under its request.
const (
	decisions = store.Table[Decision]("mandate-decision") // by agent
	byKey     = store.Table[uint64]("mandate-key")        // by agent and key
	audits    = store.Table[uint64]("mandate-audit")      // by agent, until they are answered
	waiting   = store.Table[uint64]("mandate-held")
)

// Verdict is what became of a call.
type Verdict string

// The verdicts.
const (
	Alone    Verdict = "alone"
	Held     Verdict = "held"
	Approved Verdict = "approved"
	Denied   Verdict = "denied"
	Refused  Verdict = "refused"
	NotSent  Verdict = "not_sent"
	Canary   Verdict = "canary"
)

// Decision is one call under a mandate, with the grounds for its verdict. Of its
// arguments it keeps the key and the amount. Money is in the mandate's currency.
type Decision struct {
	Number  uint64          `json:"number,omitzero"`
	Time    time.Time       `json:"time"`
	Call    string          `json:"call,omitzero" doc:"Its id in the journal."`
	Tool    string          `json:"tool"`
	Key     string          `json:"key,omitzero"`
	Amount  decimal.Decimal `json:"amount,omitzero"`
	Verdict Verdict         `json:"verdict" enum:"alone,held,approved,denied,refused,not_sent,canary"`
	// Findings has every reason why it did not go through alone.
	Findings []mandate.Finding `json:"findings,omitempty"`
	Price    *harm.Price       `json:"price,omitzero"`
	Action   *harm.Action      `json:"action,omitzero" doc:"Set if it counts as evidence."`
	// Period is the Unix time at which the period of its harm starts, and Booked what it holds of that budget.
	Period int64           `json:"period,omitzero"`
	Booked decimal.Decimal `json:"booked,omitzero"`
	// Harm is set once it has an outcome. For a call that was stopped, it is the harm that was averted.
	Harm *decimal.Decimal `json:"harm,omitempty"`
}

// carriedOut reports whether the call may have acted on the world.
func (d *Decision) carriedOut() bool { return d.Verdict == Alone || d.Verdict == Approved }

func keyPrefix(agent did.SCID, key string) string { return string(agent) + "/" + url.PathEscape(key) }

// harmLimit is an agent's harm budget for one period. It has no span of its
// own, so harm can be booked to it however late that is learnt.
func harmLimit(agent did.SCID, period int64, budget decimal.Decimal) limits.Limit {
	return limits.Limit{Account: "harm/" + string(agent) + "/" + strconv.FormatInt(period, 10), Max: budget}
}

// file numbers and stores a new decision, and records its action in the book.
func (a *account) file(tx *store.Tx, d *Decision) error {
	a.Decided++
	d.Number = a.Decided
	var err error
	if d.Action != nil {
		err = a.closePeriod(tx, d.Time)
		if *d.Action = a.Book.Record(*d.Action); d.Action.Lane == harm.Audited {
			err = errors.Join(err, audits.Put(tx, newestFirst(string(a.agent), d.Number), d.Number))
		}
	}
	if d.Key != "" {
		err = errors.Join(err, byKey.Put(tx, newestFirst(keyPrefix(a.agent, d.Key), d.Number), d.Number))
	}
	return errors.Join(err, putDecision(tx, a.agent, d), a.keep(tx))
}

func putDecision(tx *store.Tx, agent did.SCID, d *Decision) error {
	return decisions.Put(tx, newestFirst(string(agent), d.Number), *d)
}

func getDecision(tx *store.Tx, agent did.SCID, number uint64) (Decision, bool, error) {
	return decisions.Get(tx, newestFirst(string(agent), number))
}

// indexed returns up to limit of the decisions that an index lists under a prefix, from below a number unless that is 0.
func indexed(tx *store.Tx, index store.Table[uint64], agent did.SCID, prefix string, below uint64, limit int) (list []Decision, err error) {
	var failed error
	err = index.Scan(tx, prefix+"/", from(prefix, below), func(_ string, number uint64) bool {
		var d Decision
		d, _, failed = getDecision(tx, agent, number)
		list = append(list, d)
		return failed == nil && len(list) < limit
	})
	return list, errors.Join(err, failed)
}

func from(prefix string, below uint64) string {
	if below == 0 {
		return ""
	}
	return newestFirst(prefix, below)
}

// Query chooses decisions.
type Query struct {
	Key    string `query:"key" maxLength:"200" doc:"Only those about this key."`
	Audits bool   `query:"audits" doc:"Only those that were drawn for an audit, and have no outcome yet."`
	Below  uint64 `query:"below" doc:"Only those with a lower number."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"20"`
}

// Decisions returns an agent's decisions at this gateway, newest first.
func (g *Governor) Decisions(agent did.SCID, q Query) (list []Decision, err error) {
	err = g.db.View(func(tx *store.Tx) error {
		switch {
		case q.Audits:
			list, err = indexed(tx, audits, agent, string(agent), q.Below, q.Limit)
		case q.Key != "":
			list, err = indexed(tx, byKey, agent, keyPrefix(agent, mandate.Key(q.Key)), q.Below, q.Limit)
		default:
			err = decisions.Scan(tx, string(agent)+"/", from(string(agent), q.Below), func(_ string, d Decision) bool {
				list = append(list, d)
				return len(list) < q.Limit
			})
		}
		return err
	})
	return list, err
}
