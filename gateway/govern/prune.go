package govern

import (
	"errors"
	"sort"
	"time"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
)

// Prune drops the decisions that are older than the journal's retention, and what
// has lapsed. The books keep what was learnt from them.
func (g *Governor) Prune(now time.Time) error {
	err := errors.Join(
		checks.Sweep(g.db, func(_ string, at int64) bool { return now.Sub(time.Unix(at, 0)) > checkLife }),
		waiting.Sweep(g.db, func(request string, _ uint64) bool { return g.lapsed(request, now) }))
	if err != nil || g.journal.Retain.Days == 0 {
		return err
	}
	aged, err := g.aged(now.AddDate(0, 0, -g.journal.Retain.Days))
	for agent, below := range aged {
		for more := true; more && err == nil; {
			err = g.db.Update(func(tx *store.Tx) (err error) {
				more, err = dropSome(tx, agent, below)
				return err
			})
		}
	}
	return err
}

func (g *Governor) lapsed(request string, now time.Time) bool {
	return errors.Is(g.db.View(func(tx *store.Tx) error {
		_, err := approvals.Find(tx, now, request)
		return err
	}), approvals.ErrNotFound)
}

// aged returns, by agent, the number below which its decisions are from before a
// time. Those past its checkpoint never count, since a start replays them.
func (g *Governor) aged(oldest time.Time) (map[did.SCID]uint64, error) {
	below := map[did.SCID]uint64{}
	var failed error
	err := g.db.View(func(tx *store.Tx) error {
		return checkpoints.Scan(tx, "", "", func(agent string, c *checkpoint) bool {
			count := sort.Search(int(c.Decided), func(i int) bool {
				d, found, err := getDecision(tx, did.SCID(agent), uint64(i)+1)
				failed = errors.Join(failed, err)
				return found && !d.Time.Before(oldest)
			})
			if count > 0 {
				below[did.SCID(agent)] = uint64(count) + 1
			}
			return failed == nil
		})
	})
	return below, errors.Join(err, failed)
}

// dropSome deletes decisions below a number with their index rows, and reports whether more may be left.
func dropSome(tx *store.Tx, agent did.SCID, below uint64) (more bool, err error) {
	var failed error
	err = decisions.Scan(tx, string(agent)+"/", from(string(agent), below), func(key string, d Decision) bool {
		failed = errors.Join(decisions.Delete(tx, key), audits.Delete(tx, key), byKey.Delete(tx, newestFirst(keyPrefix(agent, d.Key), d.Number)))
		more = tx.Written() > store.MaxUpdate/16
		return failed == nil && !more
	})
	return more, errors.Join(err, failed)
}
