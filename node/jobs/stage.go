package jobs

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/job"
)

// Reads implements gateway.Stage: a job's tool is usually a lookup.
func (d *Desk) Reads(p gateway.Party) gateway.Reads {
	list, err := d.holdsOn(p)
	reads := gateway.Reads{All: err != nil}
	for _, h := range list {
		reads.All, reads.Tools = reads.All || h.Tool == "", append(reads.Tools, h.Tool)
	}
	return reads
}

// Check implements gateway.Stage.
func (d *Desk) Check(c *gateway.Case) error {
	list, err := d.holdsOn(c.Party)
	if list = slices.DeleteFunc(list, func(h hold) bool { return h.Tool != "" && h.Tool != c.Tool }); len(list) > 0 {
		c.Bind()
		c.Weigh(func(tx *store.Tx) error { return d.weigh(tx, c, list) })
	}
	return err
}

// weigh refuses a call unless each of its jobs is running, and has it paid for from them.
func (d *Desk) weigh(tx *store.Tx, c *gateway.Case, list []hold) error {
	var counting []string
	for _, h := range list {
		r, err := load(tx, h.Job)
		switch t := r.Terms; {
		case err != nil:
			return err
		case !r.binds():
		case r.State != job.Running:
			c.Refuse(fmt.Sprintf("job %s %s. Only its owner can change that; `surety job show %[1]s` says how", r.ID, r.standing()))
			return nil
		case d.paidAtGate(c, r.ID):
		case t.Verification == job.ByAgent:
			if c.Onward {
				counting = append(counting, r.ID)
			}
			c.Charge("the batch of job "+r.ID+" (report its rows to get the next)", r.calls((r.Rows+r.NextBatch())*t.Calls), true)
		default:
			counting = append(counting, r.ID)
			c.Charge("the rows of job "+r.ID, r.calls(t.Rows), true)
			// Charged without a budget too, since the owner may set one later.
			c.Charge("the budget of job "+r.ID, r.money(), true)
		}
	}
	if counting != nil {
		c.Follow([]byte(strings.Join(counting, " ")), true)
	}
	return nil
}

// onward is a job's calls that gates have paid for and sent on to a gateway, which may be this node's.
type onward struct {
	open     int // that have not ended
	expected int // of those, the most that may yet arrive here
}

// paidAtGate reports whether a call is one of those arriving, which must not count twice.
func (d *Desk) paidAtGate(c *gateway.Case, id string) bool {
	arrives := c.Remote && d.onward[id].expected > 0
	if arrives || c.Onward {
		c.Decided(func(_ *store.Tx, answer gateway.Answer) error {
			switch o := d.onward[id]; {
			case answer.Decision != journal.Allowed:
			case arrives:
				d.onward[id] = onward{o.open, o.expected - 1}
			default:
				d.onward[id] = onward{o.open + 1, o.expected + 1}
			}
			return nil
		})
	}
	return arrives
}

func (d *Desk) endOnward(id string) {
	if o := d.onward[id]; o.open > 1 {
		d.onward[id] = onward{o.open - 1, min(o.open-1, o.expected)}
	} else {
		delete(d.onward, id)
	}
}

func (r *record) calls(most int) limits.Charge {
	return limits.Charge{Limit: limits.Count("job/"+r.ID+"/calls", int64(most), 0), Amount: decimal.NewFromInt(1)}
}

// money is the most that one row can cost.
func (r *record) money() limits.Charge {
	t := r.Terms
	most := t.Price.Of(t.Rows, t.Rows)
	if t.Budget != nil {
		most = t.Budget.Decimal
	}
	return limits.Charge{Limit: limits.Limit{Account: "job/" + r.ID + "/money", Max: most}, Amount: t.Price.Amount.Decimal}
}

// Settle implements gateway.Stage. It counts a call as a row of its jobs.
func (d *Desk) Settle(tx *store.Tx, end gateway.Ending) error {
	for id := range strings.FieldsSeq(string(end.Memo)) {
		if end.Onward {
			d.endOnward(id)
		}
		r, err := load(tx, id)
		if err != nil {
			return err
		} else if end.Outcome == journal.NotSent || r.Terms.Verification != job.ByGateway {
			continue
		}
		now := time.Now()
		found := end.Outcome == journal.OK && succeeded(r.Terms.Success, end.Result)
		r.Add(now, d.luck, found)
		// A call with no answer may have been paid for, so it keeps its reservation.
		i := slices.IndexFunc(end.Reservation, func(h limits.Hold) bool { return h.Account == r.money().Account })
		if i >= 0 && !found && r.Terms.Price.Per == job.PerFound && end.Outcome != journal.Unknown {
			err = end.Reservation[i].Settle(tx, now, decimal.Zero)
		}
		if err := errors.Join(err, d.save(tx, &r, false)); err != nil {
			return err
		}
	}
	return nil
}

// succeeded judges a result by its structured content or else by its first text, as JSON if it is that.
func succeeded(s job.Success, result jsontext.Value) bool {
	value := mcp.Get(result, "structuredContent")
	if value == nil {
		text, _ := policy.Argument(result, "content.0.text") // a malformed result has none
		if value = jsontext.Value(policy.Text(text)); !value.IsValid() {
			value = text
		}
	}
	if s.Path != "" {
		value, _ = policy.Argument(value, s.Path) // an ambiguous one is no success
	}
	if s.Equals != nil {
		return bytes.Equal(canonical(value), canonical(s.Equals))
	}
	return !slices.Contains([]string{"", "null", "false", "0", `""`, "[]", "{}"}, string(canonical(value)))
}

func canonical(value jsontext.Value) []byte {
	if value = value.Clone(); value.Canonicalize() != nil {
		return nil
	}
	return value
}
