package limits

import (
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/store"
)

// Used returns what counts against a limit now.
func Used(tx *store.Tx, now time.Time, l Limit) (decimal.Decimal, error) {
	a, err := load(tx, now, l.key(), l.Period)
	if err != nil {
		return decimal.Zero, err
	}
	return a.Used, nil
}

// AtLeast raises what counts against a limit to an amount that is known from elsewhere.
func AtLeast(tx *store.Tx, now time.Time, l Limit, spent decimal.Decimal) error {
	a, err := load(tx, now, l.key(), l.Period)
	if err != nil || !spent.GreaterThan(a.Used) {
		return err
	}
	a.add(spent.Sub(a.Used))
	return a.save(tx)
}

// RestoredAt returns when the ledger last lost its memory, or the zero time.
func RestoredAt(tx *store.Tx) (time.Time, error) {
	at, _, err := restoredAt.Get(tx, "")
	return at, err
}
