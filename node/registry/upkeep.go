package registry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// round is a queue of agents in the order of their last visits, so that finding
// those that are due costs nothing for those that are not.
type round store.Table[did.SCID]

const (
	renewals = round("agent-renewal") // every agent
	rechecks = round("agent-recheck") // those that have proven a domain
)

func (q round) table() store.Table[did.SCID] { return store.Table[did.SCID](q) }

func visitKey(at time.Time) string { return fmt.Sprintf("%016x/", at.UnixMilli()) }

func (q round) add(tx *store.Tx, id did.SCID, visited time.Time) error {
	return q.table().Put(tx, visitKey(visited)+string(id), id)
}

// due returns, by key, a page of the agents that were last visited before a time.
func (q round) due(db *store.DB, before time.Time) (map[string]did.SCID, error) {
	const page = 256
	due := map[string]did.SCID{}
	return due, db.View(func(tx *store.Tx) error {
		return q.table().Scan(tx, "", "", func(key string, id did.SCID) bool {
			if key >= visitKey(before) {
				return false
			}
			due[key] = id
			return len(due) < page
		})
	})
}

// Upkeep renews credentials before they expire, and rechecks agents' servers.
type Upkeep struct {
	Registry *Registry
	// Recheck is the pause between two looks at one agent's servers.
	Recheck time.Duration
	Log     *slog.Logger
}

// Run works until ctx ends.
func (u Upkeep) Run(ctx context.Context) error {
	var group errgroup.Group
	group.Go(func() error { return u.repeat(ctx, flushEvery, u.Registry.flush) })
	group.Go(func() error {
		return u.repeat(ctx, min(u.Recheck/4, time.Minute), func(now time.Time) error { return u.Visit(ctx, now) })
	})
	return group.Wait()
}

func (u Upkeep) repeat(ctx context.Context, every time.Duration, work func(time.Time) error) error {
	tick := time.NewTicker(every)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case now := <-tick.C:
			if err := work(now); err != nil && ctx.Err() == nil {
				u.Log.Warn("could not keep the agents' credentials up to date", "cause", err)
			}
		}
	}
}

// Flush stores the traffic that is only in memory.
func (u Upkeep) Flush() error { return u.Registry.flush(time.Now()) }

// Visit does all that is due at the time now.
func (u Upkeep) Visit(ctx context.Context, now time.Time) error {
	r := u.Registry
	if _, _, err := r.Issuer.Signer(); err != nil {
		return err
	}
	return errors.Join(
		u.goRound(ctx, renewals, now, renewEvery, func(p profile) error { return r.reregister(ctx, p.ID, now) }),
		u.goRound(ctx, rechecks, now, u.Recheck, func(p profile) error {
			return errors.Join(r.renewDomain(ctx, p, now), r.recheck(ctx, p.Agent, now), r.renewReputation(ctx, p, now))
		}))
}

// goRound drops from the round the agents that are revoked, or that a recovery cut from the feed.
func (u Upkeep) goRound(ctx context.Context, q round, now time.Time, every time.Duration, visit func(profile) error) error {
	r := u.Registry
	for ctx.Err() == nil {
		due, err := q.due(r.DB, now.Add(-every))
		if err != nil || len(due) == 0 {
			return err
		}
		var group errgroup.Group
		group.SetLimit(visitsAtOnce)
		for key, id := range due {
			group.Go(func() error {
				agent, facts, err := r.Issuer.Feeds.Agent(id)
				if err != nil {
					return err
				}
				if !facts.Listed || facts.Revoked != nil {
					return r.DB.Update(func(tx *store.Tx) error { return q.table().Delete(tx, key) })
				}
				p, err := r.profile(agent)
				if err == nil {
					err = visit(p)
				}
				if ctx.Err() != nil {
					return ctx.Err()
				} else if err != nil {
					u.Log.Info("could not renew or recheck an agent's credentials", "agent", id, "cause", err)
				}
				return r.DB.Update(func(tx *store.Tx) error { return errors.Join(q.table().Delete(tx, key), q.add(tx, id, now)) })
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// renewDomain needs the challenge to be still in place.
func (r *Registry) renewDomain(ctx context.Context, p profile, now time.Time) error {
	defer r.turns.take(string(p.ID))()
	p, err := r.profile(p.Agent) // a new card may have moved it meanwhile
	if err != nil || !p.issued.live(trust.TypeDomainControl).ageing(now) {
		return err
	}
	if err := r.meet(ctx, p.row.challenge(p.row.Site)); err != nil {
		return err
	}
	return r.extend(ctx, p.ID, p.domain(), domainValidity)
}
