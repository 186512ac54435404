package feeds

import (
	"context"
	"errors"
	"time"

	"github.com/surety-network/surety/store"
)

const (
	silence = 30 * 24 * time.Hour // after which a stranger is dropped
	grace   = 30 * 24 * time.Hour // for an expired credential, in case the clock is ahead
)

// Run frees the space of replaced feeds, and of what has expired, until ctx ends.
func (f *Feeds) Run(ctx context.Context, failed func(error)) error {
	tick := time.NewTicker(time.Hour)
	defer tick.Stop()
	for {
		if err := f.sweep(ctx); err != nil {
			failed(err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-f.littered:
		case now := <-tick.C:
			if err := f.Expire(now); err != nil {
				failed(err)
			}
		}
	}
}

// Expire evicts the strangers that have long been silent. It also takes expired
// credentials out of the index, so that a check of an agent does not slow with its age.
func (f *Feeds) Expire(now time.Time) error {
	for _, issuer := range f.Issuers() {
		if rec, held := f.record(issuer); held && !rec.Named && now.Sub(rec.Head.Time) > silence {
			if err := f.db.Update(func(tx *store.Tx) error { return f.evict(tx, issuer) }); err != nil {
				return err
			}
		}
	}
	return credentials.Sweep(f.db, func(_ string, c logged) bool { return now.Sub(c.Until) > grace })
}

func (f *Feeds) litter() {
	select {
	case f.littered <- struct{}{}:
	default:
	}
}

// sweep deletes the rows of every space in the garbage.
func (f *Feeds) sweep(ctx context.Context) error {
	f.sweeping.Lock()
	defer f.sweeping.Unlock()
	var spaces []space
	err := f.db.View(func(tx *store.Tx) error {
		return garbage.Scan(tx, "", "", func(_ string, s space) bool { spaces = append(spaces, s); return true })
	})
	for _, s := range spaces {
		if err != nil || ctx.Err() != nil {
			break
		}
		prefix := s.key("")
		err = errors.Join(f.sweepAgents(s), s.log().Drop(f.db), s.records().Drop(f.db),
			revocations.Drop(f.db, prefix), suspensions.Drop(f.db, prefix), warnings.Drop(f.db, prefix),
			credentials.Drop(f.db, prefix), kin.Drop(f.db, prefix), orders.Drop(f.db, prefix))
		if err == nil {
			err = f.db.Update(func(tx *store.Tx) error { return garbage.Delete(tx, prefix) })
		}
	}
	return err
}

// sweepAgents also forgets the homes that no newer copy has claimed.
func (f *Feeds) sweepAgents(s space) error {
	for more := true; more; {
		err := f.db.Update(func(tx *store.Tx) (failed error) {
			more = false
			err := agents.Scan(tx, s.key(""), "", func(key string, agent Agent) bool {
				at, _, err := homes.Get(tx, string(agent.ID))
				if failed = errors.Join(err, agents.Delete(tx, key)); failed == nil && at.Copy == s {
					failed = homes.Delete(tx, string(agent.ID))
				}
				more = tx.Written() > store.MaxUpdate/8
				return failed == nil && !more
			})
			return errors.Join(err, failed)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
