package family

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/supervision"
)

// Run holds the rounds that fall due and retires revoked descendants, until ctx ends.
// These are two sweeps, so that slow servers never keep a change of state from the feed.
func (f *Family) Run(ctx context.Context) error {
	f.maySign.Store(f.Registry.Issuer.Update(ctx, func(*store.Tx) error { return nil }) == nil) // it waits for peers
	var upkeep sync.WaitGroup
	defer upkeep.Wait()
	upkeep.Go(func() { f.sweep(ctx, f.keepUp) })

	var rounds errgroup.Group
	var underWay sync.Map // so that one slow server takes only one place
	rounds.SetLimit(roundsAtOnce)
	f.sweep(ctx, func(ctx context.Context, agent feeds.Agent, file File, revoked *trust.Notice) error {
		if revoked != nil || time.Now().Before(file.Due) || agent.Supervision.State != file.Told {
			return nil
		}
		if _, held := underWay.LoadOrStore(agent.ID, true); !held {
			rounds.Go(func() error {
				defer underWay.Delete(agent.ID)
				if err := f.round(ctx, agent); err != nil && ctx.Err() == nil {
					f.Log.Warn("could not hold a round of supervision", "agent", agent.Name, "cause", err)
				}
				return nil
			})
		}
		return nil
	})
	return rounds.Wait()
}

// visitor looks at one descendant. Revoked is nil unless it has been.
type visitor func(ctx context.Context, agent feeds.Agent, file File, revoked *trust.Notice) error

// sweep visits all this node's descendants again and again, until ctx ends.
func (f *Family) sweep(ctx context.Context, visit visitor) {
	for ticks := time.Tick(sweepEvery); ctx.Err() == nil; {
		if err := f.visitAll(ctx, visit); err != nil && ctx.Err() == nil {
			f.Log.Error("could not supervise a descendant", "cause", err)
		}
		select {
		case <-ctx.Done():
		case <-ticks:
		}
	}
}

// visitAll goes on past a descendant that fails, and returns the first error.
func (f *Family) visitAll(ctx context.Context, visit visitor) (failed error) {
	for after := did.SCID(""); ; {
		page, err := f.feeds().Serving(f.feeds().Self(), after, sweepPage)
		for _, r := range page {
			after, failed = r.ID, cmp.Or(failed, f.visitOne(ctx, r.ID, visit))
		}
		if len(page) < sweepPage || ctx.Err() != nil {
			return cmp.Or(failed, err)
		}
	}
}

// visitOne reads the file first, so the feed can be ahead of it only after a restore.
func (f *Family) visitOne(ctx context.Context, id did.SCID, visit visitor) error {
	file, _, err1 := files.Read(f.Registry.DB, string(id))
	agent, facts, err2 := f.feeds().Agent(id)
	if err := errors.Join(err1, err2, ctx.Err()); err != nil {
		return err
	}
	return visit(ctx, agent, file, facts.Revoked)
}

// keepUp brings a descendant's file and the feed into step.
func (f *Family) keepUp(ctx context.Context, agent feeds.Agent, file File, revoked *trust.Notice) (err error) {
	switch published := agent.Supervision; {
	case revoked != nil:
		err = f.windUp(ctx, agent, file, revoked)
	case published.State != file.Told || file.shown() != file.Told:
		_, err = f.change(ctx, agent.ID, func(now *File) {
			if now.Told == file.Told && published.State != now.Told {
				now.State, now.Reason, now.Told = published.State, published.Reason, published.State
			}
		})
	}
	return err
}

// windUp frees a revoked descendant's part of the budget once no period is left in which it has spent any.
func (f *Family) windUp(ctx context.Context, agent feeds.Agent, file File, revoked *trust.Notice) error {
	terms, err := f.terms(ctx, agent)
	now, over := time.Now(), file.Over
	switch since := now.Sub(cmp.Or(file.Revoked, now)); {
	case file.State.Suspect() && since < coolingRounds*terms.Supervision.Round.Duration():
	case since < terms.Period.Duration():
		over = supervision.Ended
	default:
		over = supervision.Retired
	}
	if err != nil || !file.Revoked.IsZero() && over == file.Over && file.shown() == file.Told {
		return err
	}
	_, err = f.change(ctx, agent.ID, func(file *File) {
		if file.Revoked, file.Reason = cmp.Or(file.Revoked, now), revoked.Reason; over.Above(file.Over) {
			file.Over = over
		}
	})
	return err
}
