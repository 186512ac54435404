// Package govern enforces mandates on the call path. It judges and prices each
// call, reserves its caps and its share of the harm budget, keeps the decision,
// and learns from what became of it.
package govern

import (
	"context"
	"errors"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/mandate"
)

// ErrNoMandate means that no mandate is in force for an agent.
var ErrNoMandate = errors.New("the agent has no mandate in force")

// Papers are what a gateway holds on an agent that has had a mandate. They never change.
type Papers struct {
	// Turn is higher for papers that were gathered later.
	Turn  uint64
	Agent did.SCID
	// Root is the agent that the mandate names. Its descendants share the balances of its caps.
	Root did.SCID
	// Mandate is nil if it has lapsed, and then Lapse says why. The agent then takes no action.
	Mandate *mandate.Mandate
	Lapse   string
	// Gateway is this node, and Share its part of the budget.
	Gateway did.SCID
	Home    bool
	Share   decimal.Decimal
	// Version is that of the mandate's pack which is in force, and Exam the agent's on it.
	Version string
	Exam    harm.Sitting
}

// Source returns an agent's papers as they stand, or nil if it never had a
// mandate. It is called for every call, so it must be quick when nothing has changed.
type Source func(context.Context, did.SCID) (*Papers, error)

// Governor is the stage of the call path that enforces mandates.
type Governor struct {
	db      *store.DB
	journal *journal.Journal
	source  Source
	cache   *lru.Cache[string, cached]
	alarmed chan struct{}

	// accounts is touched only inside updates, which run one at a time.
	accounts *lru.Cache[did.SCID, *account]
}

// New returns a governor.
func New(db *store.DB, j *journal.Journal, source Source) *Governor {
	cache, _ := lru.New[string, cached](cacheEntries) // it fails only on a size below 1
	accounts, _ := lru.New[did.SCID, *account](cachedAccounts)
	return &Governor{db: db, journal: j, source: source, cache: cache, alarmed: make(chan struct{}, 1), accounts: accounts}
}

// inForce returns the papers of an agent whose mandate is in force.
func (g *Governor) inForce(ctx context.Context, agent did.SCID) (*Papers, error) {
	p, err := g.source(ctx, agent)
	switch {
	case err != nil:
		return nil, err
	case p == nil:
		return nil, ErrNoMandate
	case p.Mandate == nil:
		return nil, fmt.Errorf("%w: %s", ErrNoMandate, p.Lapse)
	}
	return p, nil
}

// update runs fn in an update, with an agent's account brought up to its papers.
func (g *Governor) update(p *Papers, fn func(*store.Tx, *account) error) error {
	return g.db.Update(func(tx *store.Tx) error {
		a, err := g.account(tx, p)
		if err != nil {
			return err
		}
		return fn(tx, a)
	})
}

// Refresh takes in an agent's newest papers, which may clear its alarm.
func (g *Governor) Refresh(ctx context.Context, agent did.SCID) error {
	p, err := g.inForce(ctx, agent)
	if err != nil {
		return err
	}
	return g.update(p, func(*store.Tx, *account) error { return nil })
}
