package govern

import (
	"context"
	"errors"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/mandate"
)

// Period is the harm of the actions of one period, however late it was learnt.
type Period struct {
	Start  time.Time       `json:"start"`
	Harm   decimal.Decimal `json:"harm"`
	Graded int             `json:"graded" doc:"Actions that were carried out and have an outcome."`
	// Booked adds to Harm the estimated loss of the actions that have none.
	Booked decimal.Decimal `json:"booked"`
	Bound  float64         `json:"bound,omitzero" doc:"What harm stays within, but for the mandate's risk, as judged within the period."`
}

func periodKey(agent did.SCID, start int64) string { return newestFirst(string(agent), uint64(start)) }

// closePeriod keeps the bound of the book's period, if a time lies in a later one.
func (a *account) closePeriod(tx *store.Tx, now time.Time) error {
	start := a.Book.Period
	if start.IsZero() || !a.Terms.Start(now).After(start) {
		return nil
	}
	period, _, err := harms.Get(tx, periodKey(a.agent, start.Unix()))
	period.Start, period.Bound = start, a.Book.Bound(start)
	return errors.Join(err, harms.Put(tx, periodKey(a.agent, start.Unix()), period))
}

// Status is where an agent stands under its mandate, at this gateway.
type Status struct {
	Mandate canon.CID       `json:"mandate"`
	Until   time.Time       `json:"until"`
	Terms   mandate.Terms   `json:"terms"`
	Budget  decimal.Decimal `json:"budget" doc:"This gateway's share, for one period."`
	Version string          `json:"pack_version,omitzero"`
	Exam    float64         `json:"exam_tasks" doc:"The agent's, on that version."`
	Actions uint64          `json:"actions"`
	Alarm   *harm.Alarm     `json:"alarm,omitzero"`
	Remedy  string          `json:"alarm_clears_on,omitzero"`
	Prices  []harm.Prospect `json:"prices"`
	Periods []Period        `json:"periods" doc:"The current one, then the latest that had actions."`
}

// Status sums up an agent.
func (g *Governor) Status(ctx context.Context, agent did.SCID) (Status, error) {
	p, err := g.inForce(ctx, agent)
	if err != nil {
		return Status{}, err
	}
	now, m := time.Now(), p.Mandate
	s := Status{Mandate: m.ID, Until: m.Until, Terms: m.Terms, Budget: p.budget(0).Max, Version: p.Version, Exam: p.Exam.Tasks()}
	var book *harm.Book
	if err := g.update(p, func(tx *store.Tx, a *account) (err error) {
		book, s.Alarm = a.Book.Copy(), a.standingAlarm()
		if err = a.closePeriod(tx, now); err == nil {
			s.Periods, err = periods(tx, p, a.Terms.Start(now))
		}
		return err
	}); err != nil {
		return s, err
	}
	s.Periods[0].Bound = book.Bound(now)
	if s.Actions, s.Prices = book.Actions, book.Outlook(now); s.Alarm != nil {
		s.Remedy = s.Alarm.Remedy()
	}
	return s, nil
}

func periods(tx *store.Tx, p *Papers, current time.Time) ([]Period, error) {
	list := []Period{{Start: current}}
	err := harms.Scan(tx, string(p.Agent)+"/", "", func(_ string, period Period) bool {
		if period.Start.Equal(current) {
			list[0] = period
		} else {
			list = append(list, period)
		}
		return len(list) < maxPeriods
	})
	for i := range list {
		var failed error
		list[i].Booked, failed = limits.Used(tx, current, p.budget(list[i].Start.Unix()))
		err = errors.Join(err, failed)
	}
	return list, err
}
