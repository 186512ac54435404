package receipt

import (
	"fmt"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/trust/canon"
)

// Link is what the neighbours of a receipt must agree with.
type Link struct {
	CID    canon.CID       `json:"cid"`
	Prev   canon.CID       `json:"prev,omitzero"`
	Before decimal.Decimal `json:"before"`
	After  decimal.Decimal `json:"after"`
}

// Link returns that of the receipt with this CID.
func (r Receipt) Link(id canon.CID) Link {
	return Link{CID: id, Prev: r.Prev, Before: r.Before.Decimal, After: r.After.Decimal}
}

func (l Link) follows(earlier Link) bool {
	return l.Prev == earlier.CID && l.Before.Equal(earlier.After)
}

// Chain sums up the receipts that are held of one chain, in whatever order they came.
type Chain struct {
	Allowance decimal.Decimal `json:"allowance"`
	Receipts  uint64          `json:"receipts"`
	Sum       decimal.Decimal `json:"sum"`
	// These are of the receipt with the highest number.
	Last    uint64          `json:"last_seq"`
	Balance decimal.Decimal `json:"balance"`
	Time    time.Time       `json:"time"`
	Fault   string          `json:"fault,omitzero" doc:"How the executor has contradicted itself."`
}

// Add takes a receipt that is new, with the links of its neighbours if they are held.
func (c *Chain) Add(r Receipt, id canon.CID, earlier, later *Link) {
	switch own := r.Link(id); {
	case c.Receipts == 0:
		c.Allowance = r.Allowance.Decimal
	case !c.Allowance.Equal(r.Allowance.Decimal):
		c.Fault = fmt.Sprintf("receipt %d has another allowance", r.Seq)
	case earlier != nil && !own.follows(*earlier):
		c.Fault = fmt.Sprintf("receipt %d does not follow from the one before", r.Seq)
	case later != nil && !later.follows(own):
		c.Fault = fmt.Sprintf("receipt %d does not follow from the one before", r.Seq+1)
	}
	if c.Receipts, c.Sum = c.Receipts+1, c.Sum.Add(r.Amount.Decimal); r.Seq > c.Last {
		c.Last, c.Balance, c.Time = r.Seq, r.After.Decimal, r.Time
	}
}

// Missing returns what the balance shows to have been paid on receipts that are
// not held. A chain that contradicts itself shows nothing.
func (c *Chain) Missing() decimal.Decimal {
	if c.Fault != "" {
		return decimal.Zero
	}
	return decimal.Max(decimal.Zero, c.Allowance.Sub(c.Balance).Sub(c.Sum))
}
