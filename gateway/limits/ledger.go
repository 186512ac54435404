// Package limits is the one ledger behind budgets, quotas and rate limits. It
// counts calls and money alike, in exact decimals, inside the caller's store
// update, so a reservation commits together with whatever it pays for.
//
// A reservation counts as spent from the moment it is made, and only settling
// gives any of it back. One that is lost in a crash therefore stays spent.
package limits

import (
	"fmt"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/store"
)

// Limit caps what an account may spend in any span of Period. A Period of zero
// is for ever. Limits with the same Account and Period share one balance, and
// each compares it with its own Max.
type Limit struct {
	Account string
	Max     decimal.Decimal
	Period  time.Duration
}

// Count returns a limit on a number of calls.
func Count(account string, calls int64, period time.Duration) Limit {
	return Limit{Account: account, Max: decimal.NewFromInt(calls), Period: period}
}

func (l Limit) key() string { return l.Account + "@" + l.Period.String() }

// Charge is an amount to spend under a limit.
type Charge struct {
	Limit
	Amount decimal.Decimal
}

// Overrun is a charge that does not fit.
type Overrun struct {
	Index int             // into the charges given
	Left  decimal.Decimal // what would still fit
	// RetryAfter is when enough will have aged out, or zero if it never will.
	RetryAfter time.Duration
	Restored   bool // the balance is unknown, and counts as spent
}

// Draft is a set of charges weighed against their balances. It is valid within
// the update that made it.
type Draft struct {
	Overruns []Overrun

	accounts []*account
	holds    Reservation
}

// restoredAt holds, under the empty key, when the ledger last lost its memory.
const restoredAt = store.Table[time.Time]("ledger-restored")

// Restored records that spending before now may be missing from the ledger.
// Every limit with a period then counts as spent until one period has passed.
func Restored(tx *store.Tx, now time.Time) error { return restoredAt.Put(tx, "", now) }

// Weigh tells which charges fit. It writes nothing.
func Weigh(tx *store.Tx, now time.Time, charges []Charge) (*Draft, error) {
	restored, _, err := restoredAt.Get(tx, "")
	if err != nil {
		return nil, err
	}
	d := &Draft{holds: make(Reservation, 0, len(charges))}
	for i, c := range charges {
		if c.Amount.IsNegative() {
			return nil, fmt.Errorf("a charge to %s is negative", c.Account)
		}
		a, err := d.account(tx, now, c.Limit)
		if err != nil {
			return nil, err
		}
		left := c.Max.Sub(a.Used)
		if blind := restored.Add(c.Period).Sub(now); c.Period > 0 && blind > 0 {
			d.Overruns = append(d.Overruns, Overrun{Index: i, RetryAfter: blind, Restored: true})
		} else if c.Amount.GreaterThan(left) {
			after, err := a.frees(tx, now, c.Amount.Sub(left))
			if err != nil {
				return nil, err
			}
			d.Overruns = append(d.Overruns, Overrun{Index: i, Left: decimal.Max(left, decimal.Zero), RetryAfter: after})
		}
		a.add(c.Amount)
		d.holds = append(d.holds, Hold{Charge: c, Slot: a.Slot})
	}
	return d, nil
}

// account loads each account once, so that two charges to it add up.
func (d *Draft) account(tx *store.Tx, now time.Time, l Limit) (*account, error) {
	key := l.key()
	if i := slices.IndexFunc(d.accounts, func(a *account) bool { return a.key == key }); i >= 0 {
		return d.accounts[i], nil
	}
	a, err := load(tx, now, key, l.Period)
	d.accounts = append(d.accounts, a)
	return a, err
}

// Reserve spends every charge, those that overrun too: whether an overrun may
// go ahead, as when a person approves it, is for the caller to decide first.
func (d *Draft) Reserve(tx *store.Tx) (Reservation, error) {
	for _, a := range d.accounts {
		if err := a.save(tx); err != nil {
			return nil, err
		}
	}
	return d.holds, nil
}

// Reservation is what a draft spent. Its holder settles each part at most once.
type Reservation []Hold

// Hold is one reserved charge and the slot of time that it was booked in.
type Hold struct {
	Charge
	Slot int64
}

// Settle replaces the reserved amount by the actual one, which may be larger.
// The difference falls in the period of the reservation, not in today's.
func (h Hold) Settle(tx *store.Tx, now time.Time, actual decimal.Decimal) error {
	if actual.IsNegative() {
		return fmt.Errorf("a charge to %s is negative", h.Account)
	}
	a, err := load(tx, now, h.key(), h.Period)
	if err != nil {
		return err
	}
	if err := a.amend(tx, h.Slot, actual.Sub(h.Amount)); err != nil {
		return err
	}
	return a.save(tx)
}

// Release gives everything back. It is for a call that was never sent.
func (r Reservation) Release(tx *store.Tx, now time.Time) error {
	for _, h := range r {
		if err := h.Settle(tx, now, decimal.Zero); err != nil {
			return err
		}
	}
	return nil
}
