package govern

import (
	"cmp"
	"context"
	"errors"
	"sort"
	"time"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
)

// Prune drops the decisions that are older than the journal's retention, and what
// has lapsed. The books keep what was learnt from them.
func (g *Governor) Prune(ctx context.Context, now time.Time) error {
	awaited := map[uint64]bool{}
	err := errors.Join(
		checks.Sweep(g.db, func(_ string, at int64) bool { return now.Sub(time.Unix(at, 0)) > checkLife }),
		waiting.Sweep(g.db, func(request string, number uint64) bool {
			lapsed := g.lapsed(request, now)
			awaited[number] = awaited[number] || !lapsed
			return lapsed
		}))
	if err != nil || g.journal.Retain.Days == 0 {
		return err
	}
	aged, err := g.aged(now.AddDate(0, 0, -g.journal.Retain.Days))
	for agent, below := range aged {
		if err == nil {
			err = g.drop(ctx, agent, below, awaited)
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

// drop deletes an agent's decisions below a number, with their index rows, but for those whose numbers are awaited.
func (g *Governor) drop(ctx context.Context, agent did.SCID, below uint64, awaited map[uint64]bool) (err error) {
	for next, more := below, true; more && err == nil; {
		var doomed []Decision
		err = g.db.View(func(tx *store.Tx) (failed error) {
			more = false
			err := decisions.Scan(tx, string(agent)+"/", from(string(agent), next), func(_ string, d Decision) bool {
				var matched bool
				if matched, failed = stillMatched(tx, agent, d, below); !matched && (d.Verdict != Held || !awaited[d.Number]) {
					doomed = append(doomed, d)
				}
				next, more = d.Number, len(doomed) == pruneChunk
				return failed == nil && !more
			})
			return cmp.Or(err, failed, ctx.Err())
		})
		if err != nil || len(doomed) == 0 {
			break
		}
		err = g.db.Update(func(tx *store.Tx) (err error) {
			for _, d := range doomed {
				key := newestFirst(string(agent), d.Number)
				err = errors.Join(err, decisions.Delete(tx, key), audits.Delete(tx, key), byKey.Delete(tx, newestFirst(keyPrefix(agent, d.Key), d.Number)))
			}
			return err
		})
	}
	return err
}

// stillMatched reports whether an outcome for a decision's key would reach both it and one
// from the number below on. Without it, a repeated report would put its harm on that one.
func stillMatched(tx *store.Tx, agent did.SCID, d Decision, below uint64) (matched bool, err error) {
	if d.Key == "" {
		return false, nil
	}
	seen := 0
	err = byKey.Scan(tx, keyPrefix(agent, d.Key)+"/", "", func(_ string, number uint64) bool {
		if seen++; seen == 1 && number < below {
			return false
		}
		matched = number == d.Number
		return !matched && seen < maxPerKey
	})
	return matched, err
}
