package limits

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/store"
)

// slots is how many parts a period is cut into. An amount counts until a whole
// period after the end of its slot: never too briefly, and at most a sixtieth
// of the period too long. An account's size thus never depends on its traffic.
const slots = 60

// A charge reads and writes only the balance. The history changes once a slot.
const (
	balances  = store.Table[balance]("ledger")
	histories = store.Table[[]spent]("ledger-history")
)

type balance struct {
	Used   decimal.Decimal `json:"used"` // in the whole window
	Slot   int64           `json:"slot"`
	InSlot decimal.Decimal `json:"in_slot"`
}

type spent struct {
	Slot   int64           `json:"slot"`
	Amount decimal.Decimal `json:"amount"`
}

type account struct {
	balance
	key    string
	width  time.Duration // of a slot; zero when nothing ages out
	past   []spent       // earlier slots of the window, oldest first
	loaded bool          // whether past has been read
}

func slotWidth(period time.Duration) time.Duration { return (period + slots - 1) / slots }

// Sweep deletes the accounts whose spending has all aged out.
func Sweep(db *store.DB, now time.Time) error {
	aged := func(key string, slot int64) bool {
		period, err := time.ParseDuration(key[strings.LastIndexByte(key, '@')+1:])
		return err == nil && period > 0 && slot < now.UnixNano()/int64(slotWidth(period))-slots
	}
	return errors.Join(
		balances.Sweep(db, func(key string, b balance) bool { return aged(key, b.Slot) }),
		histories.Sweep(db, func(key string, past []spent) bool { return len(past) == 0 || aged(key, past[len(past)-1].Slot) }),
	)
}

// load returns an account as of now. A clock that went back changes nothing.
func load(tx *store.Tx, now time.Time, key string, period time.Duration) (*account, error) {
	a := &account{key: key, width: slotWidth(period)}
	var err error
	if a.balance, _, err = balances.Get(tx, key); err != nil || a.width == 0 {
		return a, err
	}
	slot := now.UnixNano() / int64(a.width)
	if slot <= a.Slot {
		return a, nil
	}
	if err := a.loadPast(tx); err != nil {
		return nil, err
	}
	a.past = slices.DeleteFunc(append(a.past, spent{a.Slot, a.InSlot}), func(s spent) bool { return s.Slot < slot-slots })
	a.balance = balance{Slot: slot}
	for _, s := range a.past {
		a.Used = a.Used.Add(s.Amount)
	}
	return a, nil
}

func (a *account) loadPast(tx *store.Tx) (err error) {
	if !a.loaded {
		a.past, _, err = histories.Get(tx, a.key)
		a.loaded = true
	}
	return err
}

func (a *account) add(amount decimal.Decimal) {
	a.Used, a.InSlot = a.Used.Add(amount), a.InSlot.Add(amount)
}

// amend corrects what a slot spent, unless the slot has aged out.
func (a *account) amend(tx *store.Tx, slot int64, by decimal.Decimal) error {
	if slot == a.Slot {
		a.add(by)
		return nil
	}
	err := a.loadPast(tx)
	if i := slices.IndexFunc(a.past, func(s spent) bool { return s.Slot == slot }); i >= 0 {
		a.Used, a.past[i].Amount = a.Used.Add(by), a.past[i].Amount.Add(by)
	}
	return err
}

// frees returns how long until amount has aged out, or zero if it never will.
func (a *account) frees(tx *store.Tx, now time.Time, amount decimal.Decimal) (time.Duration, error) {
	if a.width == 0 {
		return 0, nil
	}
	err := a.loadPast(tx)
	for _, s := range append(slices.Clip(a.past), spent{a.Slot, a.InSlot}) {
		if amount = amount.Sub(s.Amount); !amount.IsPositive() {
			return time.Unix(0, (s.Slot+slots+1)*int64(a.width)).Sub(now), err
		}
	}
	return 0, err
}

func (a *account) save(tx *store.Tx) error {
	if a.loaded {
		if err := histories.Put(tx, a.key, a.past); err != nil {
			return err
		}
	}
	return balances.Put(tx, a.key, a.balance)
}
