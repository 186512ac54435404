// Package receipt holds spend receipts: credentials that whoever took an agent's
// money signs, in a chain with a running balance. docs/jobs.md describes the format.
package receipt

import (
	"errors"
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/settings"
	"github.com/surety-network/surety/trust/vc"
)

const (
	// MaxText bounds a reference or the name of an action.
	MaxText = 200
	// MaxSize bounds a receipt.
	MaxSize  = 4 << 10
	maxSeq   = 1 << 40
	validity = 3650 * 24 * time.Hour
)

// Receipt is one payment. An executor keeps one chain of them for each payer and period.
type Receipt struct {
	Payer string `json:"id"`
	// Period is when the chain's period began, and Allowance the balance then.
	Period    time.Time       `json:"period"`
	Allowance settings.Amount `json:"allowance"`
	Seq       uint64          `json:"seq"` // from 1
	Prev      canon.CID       `json:"prev,omitzero"`
	Time      time.Time       `json:"time"`
	Amount    settings.Amount `json:"amount"`
	Currency  string          `json:"currency"`
	Before    settings.Amount `json:"balance_before"`
	After     settings.Amount `json:"balance_after"`
	Action    string          `json:"action,omitzero"`
	// Ref is the name by which the payer knows the payment too.
	Ref string `json:"ref"`
}

// CredentialType implements vc.Claims.
func (Receipt) CredentialType() string { return "SpendReceipt" }

// Read returns what a credential says, if it adds up by itself.
func Read(v vc.Verified) (Receipt, error) {
	r, err := vc.Read[Receipt](v)
	if err != nil {
		return r, err
	}
	return r, r.check(v.From())
}

func (r Receipt) check(signed time.Time) error {
	switch first := r.Seq == 1; {
	case !r.Amount.IsPositive():
		return errors.New("its amount is not above 0")
	case !r.Before.Sub(r.Amount.Decimal).Equal(r.After.Decimal):
		return fmt.Errorf("its balance goes from %s to %s, but its amount is %s", r.Before, r.After, r.Amount)
	case r.Seq < 1 || r.Seq > maxSeq || first && r.Prev != "" || !first && !r.Prev.Valid():
		return errors.New("seq counts from 1, and each receipt after the first has the CID of the one before as prev")
	case r.Before.GreaterThan(r.Allowance.Decimal) || first != r.Before.Equal(r.Allowance.Decimal):
		return errors.New("a chain's balance begins at its allowance, and only falls")
	case r.Period.Unix() < 0 || r.Time.Before(r.Period) || r.Time.After(signed.Add(did.MaxSkew)):
		return errors.New("its time must lie between the start of its period and its signing")
	case r.Ref == "" || max(len(r.Ref), len(r.Action)) > MaxText:
		return fmt.Errorf("it needs a ref, and that and its action have at most %d bytes", MaxText)
	}
	return nil
}

// Till is an executor's end of one chain. To go on after a restart, keep it as JSON.
type Till struct {
	// Last is the newest receipt or, before the first, has only what the chain opens with.
	Last Receipt   `json:"last"`
	CID  canon.CID `json:"cid,omitzero"`
}

// Open begins a chain.
func Open(payer string, period time.Time, allowance decimal.Decimal, currency string) Till {
	all := settings.Amount{Decimal: allowance}
	return Till{Last: Receipt{Payer: payer, Period: period.UTC(), Allowance: all, After: all, Currency: currency}}
}

// Payment is what a till is asked to take.
type Payment struct {
	Amount      decimal.Decimal
	Action, Ref string
	Time        time.Time
}

// Take returns the receipt for a payment, and refuses one that the balance does not cover.
func (t *Till) Take(p Payment, executor string, signer proof.Signer) ([]byte, error) {
	r := t.Last
	if p.Amount.GreaterThan(r.After.Decimal) {
		return nil, fmt.Errorf("the payer has only %s %s left in this period", r.After, r.Currency)
	}
	r.Seq, r.Prev, r.Time, r.Action, r.Ref = r.Seq+1, t.CID, p.Time.UTC(), p.Action, p.Ref
	r.Amount, r.Before, r.After = settings.Amount{Decimal: p.Amount}, r.After, settings.Amount{Decimal: r.After.Sub(p.Amount)}
	if err := r.check(p.Time); err != nil {
		return nil, fmt.Errorf("the receipt would be refused: %w", err)
	}
	data, err := vc.Draft{Issuer: executor, Claims: r, From: p.Time, Until: p.Time.Add(validity)}.Sign(signer)
	if err == nil {
		t.Last, t.CID = r, canon.Sum(data)
	}
	return data, err
}
