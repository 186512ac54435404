package spend

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/receipt"
	"github.com/surety-network/surety/trust/settings"
)

// Claim is an agent's word on a payment, in its mandate's currency.
type Claim struct {
	Ref      string          `json:"ref" doc:"As on the receipt. Charges that share one are claimed as their total."`
	Amount   settings.Amount `json:"amount"`
	Executor string          `json:"executor,omitzero" doc:"Who took it. It may be left out if the mandate names only one."`
}

// Report is an agent's account of its own payments. A claim can be raised later, and never lowered.
type Report struct {
	Payments []Claim   `json:"payments"`
	Through  time.Time `json:"through,omitzero" doc:"With these, every payment up to this time has been claimed. Default: now."`
	Partial  bool      `json:"partial,omitzero" doc:"More follows, so these say nothing of what else was paid."`
}

// Split returns a report of any size as ones that each fit a request.
func (r Report) Split() (parts []Report) {
	r.Payments = totals(r.Payments) // or a later part would replace an earlier one's charge
	for ; len(r.Payments) > maxBatch; r.Payments = r.Payments[maxBatch:] {
		parts = append(parts, Report{Payments: r.Payments[:maxBatch], Partial: true})
	}
	return append(parts, r)
}

// Claim takes an agent's report. It is safe to repeat.
func (b *Books) Claim(agent did.SCID, r Report) error {
	now := time.Now()
	p, err := b.spender(agent)
	if err != nil {
		return err
	}
	claims, err := p.check(r.Payments)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(totals(claims), perUpdate) {
		if err := b.Registry.DB.Update(func(tx *store.Tx) (err error) {
			for _, c := range some {
				err = errors.Join(err, b.revise(tx, p, p.paymentKey(c.Executor, c.Ref), func(m *payment) { p.claim(m, c, now) }))
			}
			return err
		}); err != nil {
			return err
		}
	}
	if r.Partial {
		return nil
	}
	return b.close(p, slices.MinFunc([]time.Time{cmp.Or(r.Through, now), now}, time.Time.Compare))
}

// check returns claims with their executors spelt out.
func (p payer) check(claims []Claim) (checked []Claim, _ error) {
	if len(claims) > maxBatch {
		return nil, problem.Invalid("payments", "send at most %d at a time, all but the last part as partial", maxBatch)
	}
	for i, c := range claims {
		if named := p.terms.Spending.Executors; c.Executor == "" && len(named) == 1 {
			c.Executor = named[0]
		}
		switch field := fmt.Sprintf("payments[%d]", i); {
		case c.Ref == "" || len(c.Ref) > receipt.MaxText || !c.Amount.IsPositive():
			return nil, problem.Invalid(field, "want an amount above 0, and a ref of 1 to %d bytes", receipt.MaxText)
		case c.Executor == "" || len(c.Executor) > maxExecutor:
			return nil, problem.Invalid(field, "the mandate names several executors, so say which took it, in at most %d bytes", maxExecutor)
		}
		checked = append(checked, c)
	}
	return checked, nil
}

// totals adds up the claims that share an executor and a reference.
func totals(claims []Claim) (list []Claim) {
	seen := map[[2]string]int{}
	for _, c := range claims {
		c.Executor = mandate.Executor(c.Executor)
		key := [2]string{c.Executor, c.Ref}
		if first, repeated := seen[key]; repeated {
			list[first].Amount.Decimal = list[first].Amount.Add(c.Amount.Decimal)
		} else {
			seen[key], list = len(list), append(list, c)
		}
	}
	return list
}

func (p payer) claim(m *payment, c Claim, now time.Time) {
	if m.Ref == "" {
		m.Ref, m.Time, m.Period = c.Ref, now, p.period(now)
		if p.terms.Spending.Names(c.Executor) {
			m.Executor = c.Executor
		}
	}
	m.Claimed = decimal.Max(m.Claimed, c.Amount.Decimal)
}

// close notes that a payer has claimed everything through a time, which makes what it left out hidden.
func (b *Books) close(p payer, through time.Time) (err error) {
	prefix := string(p.id) + "/"
	for more := true; more && err == nil; {
		err = b.Registry.DB.Update(func(tx *store.Tx) error {
			earlier, _, err := reported.Get(tx, string(p.id))
			if earlier.After(through) {
				through = earlier
			}
			var due []string
			last := fmt.Sprintf("%019d", max(0, through.UnixNano()))
			err = errors.Join(err, reported.Put(tx, string(p.id), through), unreported.Scan(tx, prefix, "", func(at, key string) bool {
				if paid, _, _ := strings.Cut(at[len(prefix):], "/"); paid > last || through.Unix() < 0 {
					return false
				}
				due = append(due, key)
				return len(due) < perUpdate
			}))
			for _, key := range due {
				err = errors.Join(err, b.revise(tx, p, key, func(*payment) {}))
			}
			more = len(due) == perUpdate
			return err
		})
	}
	return err
}
