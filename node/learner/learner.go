// Package learner connects trials, advice and the experience book to the node's
// agents, feed and peers. It takes a peer's recipe only after a trial here.
package learner

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/surety-network/surety/exchange/advice"
	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// Learner is the node as one who experiments, advises and learns.
type Learner struct {
	DB        *store.DB
	Examiner  *examiner.Examiner
	Issuer    *issuer.Issuer
	Network   *p2p.Network
	Directory *directory.Directory
	Journal   *journal.Journal
	Log       *slog.Logger
	// Announce publishes the node's card, if it has changed.
	Announce func(context.Context) error
	// Children, if set, returns an agent's descendants.
	Children func(parent did.SCID) ([]advice.Child, error)

	publishing sync.Mutex
	imports    imports
}

func (l *Learner) ledger() experience.Ledger {
	return experience.Ledger{Commit: func(tx *store.Tx, e feed.Entry) error {
		line := journal.Entry{Event: "experiment", Time: time.Now(), Reason: string(e.Kind), Call: string(e.CID), Request: e.Subject}
		return errors.Join(l.Journal.Append(tx, line), l.Issuer.Author.Append(tx, line.Time, e))
	}}
}

// Run follows withdrawals, keeps the track record current and audits peers, until ctx ends.
func (l *Learner) Run(ctx context.Context) error {
	var parts sync.WaitGroup
	every := func(period time.Duration, doing string, job func(context.Context) error) {
		tick := time.Tick(period)
		parts.Go(func() { repeat(ctx, l.Log, doing, func() <-chan time.Time { return tick }, job) })
	}
	every(publishEvery, "publish the track record", l.publish)
	every(auditEvery, "audit peers", l.auditDue)
	every(forgetEvery, "forget peers that are gone", l.forgetGone)
	repeat(ctx, l.Log, "follow a withdrawal", l.Issuer.Feeds.Changed, l.followWithdrawals)
	parts.Wait()
	return nil
}

// repeat does a job at once, and again at each signal.
func repeat[T any](ctx context.Context, log *slog.Logger, doing string, signal func() <-chan T, job func(context.Context) error) {
	for ctx.Err() == nil {
		next := signal()
		if err := job(ctx); err != nil && ctx.Err() == nil {
			log.Warn("could not "+doing, "cause", err)
		}
		select {
		case <-ctx.Done():
		case <-next:
		}
	}
}
