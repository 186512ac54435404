package spend

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/receipt"
)

// The verdicts on an agent's spending, from the worst.
const (
	HiddenSpending    = "hidden_spending"
	PartlyUnconfirmed = "partly_unconfirmed"
	NoClaim           = "no_claim"
	Matches           = "matches"
)

// Statement is what an agent and its descendants have paid in the latest periods.
type Statement struct {
	Agent     did.SCID        `json:"agent"`
	DID       string          `json:"did"`
	Currency  string          `json:"currency,omitzero"`
	Allowance decimal.Decimal `json:"allowance" doc:"Of the whole family, for one period."`
	Executors []string        `json:"executors"`
	Current   time.Time       `json:"current_period,omitzero" doc:"When it began."`
	Verdict   string          `json:"verdict" enum:"hidden_spending,partly_unconfirmed,no_claim,matches"`
	Sums
	Periods  []Period    `json:"periods" doc:"Newest first."`
	Payments []Concealed `json:"hidden_payments,omitempty" doc:"For the owner alone: the newest, with their proof."`
}

// Period is the spending of one period.
type Period struct {
	Start    time.Time `json:"start"`
	Currency string    `json:"currency"`
	Sums
	Over     bool      `json:"over_allowance,omitzero"`
	Accounts []Account `json:"accounts"`
}

// Account is what one agent paid one executor in a period.
type Account struct {
	Payer    did.SCID `json:"payer"`
	Executor string   `json:"executor,omitzero" doc:"Left out for payees that the mandate does not name."`
	Sums
	Chain   receipt.Chain `json:"chain,omitzero"`
	Missing uint64        `json:"missing_receipts,omitzero"`
}

// Concealed is a payment that its payer left out of its reports, in whole or in part.
type Concealed struct {
	Payer   did.SCID        `json:"payer"`
	Ref     string          `json:"ref"`
	Time    time.Time       `json:"time"`
	Hidden  decimal.Decimal `json:"hidden"`
	Receipt jsontext.Value  `json:"receipt"`
}

// Statement sums up an agent and its descendants. With detail it names the hidden payments.
func (b *Books) Statement(agent feeds.Agent, detail bool, now time.Time) (Statement, error) {
	s := Statement{Agent: agent.ID, DID: agent.DID, Verdict: NoClaim}
	p, err := b.payer(agent.ID)
	if err != nil || p.terms == nil {
		return s, err
	}
	if s.Currency, s.Current = p.terms.Currency, p.period(now); p.terms.Spending != nil {
		s.Allowance, s.Executors = p.terms.Spending.Allowance.Decimal, p.terms.Spending.Executors
	}
	err = b.Registry.DB.View(func(tx *store.Tx) (err error) {
		if s.Periods, err = p.periods(tx, now); err == nil && detail && s.Periods != nil {
			s.Payments, err = p.concealed(tx, s.Periods[len(s.Periods)-1].Start)
		}
		return err
	})
	for i, period := range s.Periods {
		if period.Currency == s.Currency {
			s.Sums, s.Periods[i].Over = s.plus(period.Sums), s.Executors != nil && period.Total().GreaterThan(s.Allowance)
		}
	}
	switch {
	case s.Hidden.IsPositive():
		s.Verdict = HiddenSpending
	case s.AgentsWord.IsPositive():
		s.Verdict = PartlyUnconfirmed
	case s.Confirmed.IsPositive():
		s.Verdict = Matches
	}
	return s, err
}

func (p payer) periods(tx *store.Tx, now time.Time) (list []Period, _ error) {
	var failed error
	seen, oldest := 0, time.Time{} // of the whole family's periods
	err := accounts.Scan(tx, string(p.line[0])+"/", "", func(_ string, a account) bool {
		if a.Sums.Total().IsZero() && a.Chain.Receipts == 0 {
			return true
		}
		if !a.Period.Equal(oldest) {
			if seen, oldest = seen+1, a.Period; seen > maxPeriods || seen > leastPeriods && now.Sub(oldest) > recent {
				return false
			}
		}
		if !slices.Contains(a.Line, p.id) {
			return true
		}
		if n := len(list); n == 0 || !list[n-1].Start.Equal(a.Period) {
			list = append(list, Period{Start: a.Period, Currency: a.Currency})
		}
		var shown Account
		shown, failed = a.show(tx, now.Sub(a.Period) > p.terms.Period.Duration()+patience)
		period := &list[len(list)-1]
		period.Sums, period.Accounts = period.plus(shown.Sums), append(period.Accounts, shown)
		return failed == nil
	})
	return list, cmp.Or(err, failed)
}

// show adds what the balance proves of receipts that are not held: it counts
// against the payer only beyond all its claims that still await a receipt.
func (a account) show(tx *store.Tx, overdue bool) (Account, error) {
	payer := a.Line[len(a.Line)-1]
	shown := Account{Payer: payer, Executor: a.Executor, Sums: a.Sums, Chain: a.Chain, Missing: a.Chain.Last - a.Chain.Receipts}
	waiting, _, err1 := awaited.Get(tx, string(payer)+"/"+a.Executor)
	through, _, err2 := reported.Get(tx, string(payer))
	if unexplained := decimal.Max(decimal.Zero, a.Chain.Missing().Sub(waiting)); a.Chain.Time.After(through) {
		shown.Unreported = shown.Unreported.Add(unexplained)
	} else {
		shown.Hidden = shown.Hidden.Add(unexplained)
	}
	if overdue { // or never to report would hide everything
		shown.Hidden, shown.Unreported = shown.Hidden.Add(shown.Unreported), decimal.Zero
	}
	return shown, errors.Join(err1, err2)
}

func (p payer) concealed(tx *store.Tx, since time.Time) (list []Concealed, _ error) {
	var failed error
	err := concealed.Scan(tx, string(p.line[0])+"/", "", func(_, key string) bool {
		m, _, err1 := payments.Get(tx, key)
		data, err2 := receipts.Get(tx, m.Receipt)
		a, _, err3 := accounts.Get(tx, payer{id: m.Payer, line: p.line}.accountKey(m.Period, m.Executor))
		if failed = errors.Join(err1, err2, err3); m.Time.Before(since) {
			return false
		} else if slices.Contains(a.Line, p.id) {
			list = append(list, Concealed{Payer: m.Payer, Ref: m.Ref, Time: m.Time, Hidden: m.sums().Hidden, Receipt: data})
		}
		return failed == nil && len(list) < maxShown
	})
	return list, cmp.Or(err, failed)
}
