// Package spend reconciles what agents say they paid with the receipts of those
// who took the money. The result does not depend on the order in which either come.
package spend

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/receipt"
)

const (
	accounts = store.Table[account]("spend-account") // by root, period (newest first), payer and executor
	payments = store.Table[payment]("spend-payment") // by payer, executor and ref
	// unreported and concealed list the payments with more receipted than claimed: by
	// payer and time those that it has yet to report on, and by root, newest first, the rest.
	unreported = store.Table[string]("spend-unreported")
	concealed  = store.Table[string]("spend-concealed")
	// reported is the time through which each payer says that it has claimed everything.
	reported = store.Table[time.Time]("spend-reported")
	// awaited sums the claims that have no receipt yet, by payer and executor, over all periods.
	awaited  = store.Table[decimal.Decimal]("spend-awaited")
	links    = store.Table[receipt.Link]("spend-link") // by account and seq
	receipts = store.Records("spend-receipt")
)

// Books are those of one node's agents.
type Books struct {
	Registry *registry.Registry
	// Line returns an agent's root, and so on down to the agent itself.
	Line func(did.SCID) ([]did.SCID, error)
	// Terms returns those of a root's last mandate, or nil.
	Terms func(did.SCID) (*mandate.Terms, error)
	Log   *slog.Logger
}

// payer is an agent with the terms under which its family spends.
type payer struct {
	id    did.SCID
	line  []did.SCID
	terms *mandate.Terms
}

func (b *Books) payer(id did.SCID) (p payer, err error) {
	p.id = id
	if p.line, err = b.Line(id); err == nil {
		p.terms, err = b.Terms(p.line[0])
	}
	return p, err
}

// spender is payer for an agent that must have terms for its spending.
func (b *Books) spender(id did.SCID) (payer, error) {
	p, err := b.payer(id)
	if err == nil && (p.terms == nil || p.terms.Spending == nil) {
		err = problem.New(http.StatusConflict, "the agent's mandate names no executors: add `spending: {allowance, executors}` and sign it again")
	}
	return p, err
}

func (p payer) period(at time.Time) time.Time { return at.UTC().Truncate(p.terms.Period.Duration()) }

// Sums is money by whose word it rests on.
type Sums struct {
	Confirmed  decimal.Decimal `json:"confirmed" doc:"Claimed by the agent, and independently confirmed by a receipt."`
	AgentsWord decimal.Decimal `json:"agents_word" doc:"Claimed, with no receipt."`
	Hidden     decimal.Decimal `json:"hidden" doc:"Shown by receipts, and left out of the agent's reports."`
	Unreported decimal.Decimal `json:"not_yet_reported" doc:"Shown by receipts, and paid since the agent's last report."`
}

func (s Sums) plus(o Sums) Sums {
	return Sums{s.Confirmed.Add(o.Confirmed), s.AgentsWord.Add(o.AgentsWord), s.Hidden.Add(o.Hidden), s.Unreported.Add(o.Unreported)}
}

func (s Sums) minus(o Sums) Sums {
	return s.plus(Sums{o.Confirmed.Neg(), o.AgentsWord.Neg(), o.Hidden.Neg(), o.Unreported.Neg()})
}

// Total returns all that was paid, on anybody's word.
func (s Sums) Total() decimal.Decimal {
	return decimal.Sum(s.Confirmed, s.AgentsWord, s.Hidden, s.Unreported)
}

// account is what one payer paid one executor in one period. Payees that the mandate does not name share one.
type account struct {
	Line     []did.SCID    `json:"line"`
	Executor string        `json:"executor"`
	Period   time.Time     `json:"period"`
	Currency string        `json:"currency"`
	Sums     Sums          `json:"sums"`
	Chain    receipt.Chain `json:"chain"`
}

func (p payer) accountKey(period time.Time, executor string) string {
	return fmt.Sprintf("%s/%019d/%s/%s", p.line[0], math.MaxInt64-period.Unix(), p.id, executor)
}

// amend changes an account, opening it if need be.
func (p payer) amend(tx *store.Tx, period time.Time, executor string, fn func(*account)) error {
	key := p.accountKey(period, executor)
	a, found, err := accounts.Get(tx, key)
	if !found {
		a = account{Line: p.line, Executor: executor, Period: period.UTC(), Currency: p.terms.Currency}
	}
	fn(&a)
	return errors.Join(err, accounts.Put(tx, key, a))
}

// payment is both sides' word on one reference. Once it has a receipt, the time and the period are the executor's.
type payment struct {
	Payer     did.SCID        `json:"payer"`
	Executor  string          `json:"executor"` // as in its account
	Ref       string          `json:"ref"`
	Time      time.Time       `json:"time"`
	Period    time.Time       `json:"period"`
	Claimed   decimal.Decimal `json:"claimed"`
	Receipted decimal.Decimal `json:"receipted"`
	Receipt   canon.CID       `json:"receipt,omitzero"`
	Due       bool            `json:"due,omitzero"` // the payer has reported through its time
}

func (m payment) sums() (s Sums) {
	s.Confirmed = decimal.Min(m.Claimed, m.Receipted)
	if s.AgentsWord = m.Claimed.Sub(s.Confirmed); m.Due {
		s.Hidden = m.Receipted.Sub(s.Confirmed)
	} else {
		s.Unreported = m.Receipted.Sub(s.Confirmed)
	}
	return s
}

func (p payer) paymentKey(executor, ref string) string {
	return fmt.Sprintf("%s/%s/%s", p.id, url.PathEscape(executor), ref)
}

// revise changes a payment, and moves its part in every sum and list with it.
func (b *Books) revise(tx *store.Tx, p payer, key string, fn func(*payment)) error {
	old, found, err1 := payments.Get(tx, key)
	through, _, err2 := reported.Get(tx, string(p.id))
	err := errors.Join(err1, err2)
	if found {
		err = errors.Join(err, p.book(tx, key, old, false))
	}
	m := old
	fn(&m)
	m.Payer, m.Due = p.id, !m.Time.After(through)
	if hidden := m.sums().Hidden; hidden.GreaterThan(old.sums().Hidden) {
		tx.OnCommit(func() { b.Log.Warn("an agent has left a payment out of its report", "agent", p.id, "amount", hidden) })
	}
	return errors.Join(err, p.book(tx, key, m, true), payments.Put(tx, key, m))
}

// book enters a payment, or takes it out.
func (p payer) book(tx *store.Tx, key string, m payment, enter bool) error {
	part := m.sums()
	if !enter {
		part = Sums{}.minus(part)
	}
	waiting, _, err := awaited.Get(tx, string(p.id)+"/"+m.Executor)
	err = errors.Join(err, awaited.Put(tx, string(p.id)+"/"+m.Executor, waiting.Add(part.AgentsWord)),
		p.amend(tx, m.Period, m.Executor, func(a *account) { a.Sums = a.Sums.plus(part) }))
	if !m.Receipted.GreaterThan(m.Claimed) {
		return err
	}
	list, at := unreported, fmt.Sprintf("%s/%019d/%s", p.id, m.Time.UnixNano(), m.Receipt)
	if m.Due {
		list, at = concealed, fmt.Sprintf("%s/%019d/%s", p.line[0], math.MaxInt64-m.Time.UnixNano(), m.Receipt)
	}
	if enter {
		return errors.Join(err, list.Put(tx, at, key))
	}
	return errors.Join(err, list.Delete(tx, at))
}
