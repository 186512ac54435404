package feeds

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// An owner's order is loose until the agent's home node copies it into its feed.
// Nodes keep and sync at most one loose order an agent, and it always overrides
// the one in the feed.

// currentOrder returns the order in force for an agent.
func currentOrder(tx *store.Tx, rec record, agent did.SCID) (feed.SignedOrder, bool, error) {
	if rec.Orders != [16]byte{} {
		if loose, found, err := orders.Get(tx, rec.Rank.key(string(agent))); found || err != nil {
			return loose, found, err
		}
	}
	return orders.Get(tx, rec.Copy.key(string(agent)))
}

// authorised reports whether the order is signed by a known agent's current control key.
func authorised(tx *store.Tx, rec record, order feed.SignedOrder) (bool, error) {
	agent, found, err := agents.Get(tx, rec.Copy.key(string(order.Agent)))
	return found && agent.Control == order.Key, err
}

func takesEffect(tx *store.Tx, rec record, order feed.SignedOrder) (bool, error) {
	if ok, err := authorised(tx, rec, order); !ok {
		return false, err
	}
	held, found, err := currentOrder(tx, rec, order.Agent)
	return err == nil && (!found || order.Overrides(held)), err
}

// holdOrder keeps an order that came from outside the feed.
func holdOrder(tx *store.Tx, rec *record, order feed.SignedOrder) error {
	if ok, err := takesEffect(tx, *rec, order); !ok {
		return err
	}
	if err := dropLooseOrder(tx, rec, order.Agent); err != nil {
		return err
	}
	rec.toggleOrder(order)
	return orders.Put(tx, rec.Rank.key(string(order.Agent)), order)
}

// logOrder applies an order that the feed holds.
func logOrder(tx *store.Tx, rec *record, order feed.SignedOrder) error {
	if ok, err := authorised(tx, *rec, order); !ok {
		return err
	}
	agent := string(order.Agent)
	inFeed, found, err := orders.Get(tx, rec.Copy.key(agent))
	if err != nil || found && !order.Overrides(inFeed) {
		return err
	}
	loose, found, err := orders.Get(tx, rec.Rank.key(agent))
	if err == nil && found && loose.Key == order.Key && !loose.Overrides(order) {
		err = dropLooseOrder(tx, rec, order.Agent)
	}
	if order.Action == feed.End {
		err = errors.Join(err, revocations.Put(tx, rec.Ledger.key(agent), *orderNotice(order)))
	}
	return errors.Join(err, orders.Put(tx, rec.Copy.key(agent), order))
}

func dropLooseOrder(tx *store.Tx, rec *record, agent did.SCID) error {
	key := rec.Rank.key(string(agent))
	loose, found, err := orders.Get(tx, key)
	if !found {
		return err
	}
	rec.toggleOrder(loose)
	return orders.Delete(tx, key)
}

func (r *record) toggleOrder(order feed.SignedOrder) {
	sum := sha256.Sum256([]byte(order.Text))
	subtle.XORBytes(r.Orders[:], r.Orders[:], sum[:len(r.Orders)])
}

func orderNotice(order feed.SignedOrder) *trust.Notice {
	return &trust.Notice{By: "owner", Time: order.Time, Reason: order.Reason}
}

// Order returns the owner's order that is in force for an agent, or a zero one.
func (f *Feeds) Order(agent Agent) (order feed.SignedOrder, err error) {
	err = f.view(agent.Issuer, func(tx *store.Tx, rec record) error {
		order, _, err = currentOrder(tx, rec, agent.ID)
		return err
	})
	return order, err
}

// LooseOrders returns a page of the orders that an issuer's feed lacks, for
// agents after the given one.
func (f *Feeds) LooseOrders(issuer, after did.SCID) (page []feed.SignedOrder, err error) {
	err = f.view(issuer, func(tx *store.Tx, rec record) error {
		return orders.Scan(tx, rec.Rank.key(""), rec.Rank.key(string(after)), func(_ string, order feed.SignedOrder) bool {
			page = append(page, order)
			return len(page) < feed.MaxOrders
		})
	})
	return page, err
}
