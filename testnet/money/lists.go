// Package money plays the scenarios jobs and spend.
package money

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust/evidence"
	"github.com/surety-network/surety/trust/job"
)

// The lists that the claims are about.
const (
	listRows         = 103_000
	floor            = 0.05
	poor, fair, rich = 0.013, 0.06, 0.20
	fallAt           = 30_000
)

// Jobs measures the watch and the audit over many lists, and then runs jobs through a real gateway.
func Jobs(p *testnet.Play) {
	runs := p.SeedsOr(10_000)
	p.Say("With a floor of 5%%, the node's watch is run over %d lists of %d rows of each kind.", runs, listRows)
	claimPauses(p, runs)
	claimChecks(p, max(1, runs/10))
	claimLiveJobs(p)
}

// repeat returns the results of some runs, each of which has luck of its own.
func repeat(p *testnet.Play, runs int, run func(*rand.Rand) float64) []float64 {
	results, seed := make([]float64, runs), p.Rand.Uint64()
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < runs && p.Ctx.Err() == nil; i++ {
		group.Go(func() error {
			results[i] = run(rand.New(rand.NewPCG(seed, uint64(i))))
			return nil
		})
	}
	testnet.Check(group.Wait())
	return results
}

func mean(values []float64) float64 {
	var s evidence.Stream
	for _, v := range values {
		s.Add(v)
	}
	return s.Mean()
}

func share(values []float64, is func(float64) bool) float64 {
	return float64(len(values)-len(slices.DeleteFunc(slices.Clone(values), is))) / float64(len(values))
}

// pausedAt runs a list whose rate changes at fallAt. One that is never paused gives a row past its end.
func pausedAt(early, late float64) func(*rand.Rand) float64 {
	return func(luck *rand.Rand) float64 {
		var w job.Watch
		row, rate := 1, early
		for ; row <= listRows && !w.Observe(luck.Float64() < rate, floor, listRows); row++ {
			if row == fallAt {
				rate = late
			}
		}
		return float64(row)
	}
}

func claimPauses(p *testnet.Play, runs int) {
	rows := repeat(p, runs, pausedAt(poor, poor))
	p.Claim("a list with 1.3% hits pauses within 130 rows on average", mean(rows) <= 130, "%.1f rows; %.0f at most", mean(rows), slices.Max(rows))

	paused := share(repeat(p, runs, pausedAt(fair, fair)), func(row float64) bool { return row <= listRows })
	p.Claim("a list with 6% hits is ever paused in at most 4% of runs", paused <= 0.04, "%.2f%% of %d", 100*paused, runs)

	rows = repeat(p, max(1, runs/5), pausedAt(rich, poor))
	early, within := share(rows, func(row float64) bool { return row <= fallAt }), share(rows, func(row float64) bool { return row <= fallAt+600 })
	rows = slices.DeleteFunc(rows, func(row float64) bool { return row <= fallAt })
	p.Claim("a list that falls from 20% to 1.3% pauses within 600 rows", mean(rows)-fallAt <= 600 && within >= 0.95 && early <= 0.01,
		"%.0f rows on average; within 600 in %.1f%% of %d runs; before the fall in %.2f%%", mean(rows)-fallAt, 100*within, max(1, runs/5), 100*early)
}

// work does a job in the batches that it allows, until it stops running or reaches a row.
// Genuine is the share of claimed successes that a checker confirms.
func work(terms job.Terms, luck *rand.Rand, until int, claimed, genuine float64) *job.Job {
	terms, _ = terms.Complete() // the scenario's own
	now := time.Unix(0, 0)
	j, truth := job.New(terms, now, luck), map[int]bool{}
	for j.State == job.Running && j.Rows < until {
		rows := make([]bool, j.NextBatch())
		clear(truth)
		for i := range rows {
			if rows[i] = luck.Float64() < claimed; rows[i] {
				truth[j.Rows+i+1] = luck.Float64() < genuine
			}
		}
		j.Add(now, luck, rows...)
		found := map[int]bool{}
		for _, row := range j.Audit.Open() {
			found[row] = truth[row]
		}
		j.Check(found)
	}
	return &j
}

func claimChecks(p *testnet.Play, runs int) {
	unfloored := job.Terms{Rows: listRows, Floor: new(0.0)}
	rows := repeat(p, runs, func(luck *rand.Rand) float64 { return float64(work(unfloored, luck, listRows, fair, poor/fair).Rows) })
	p.Claim("an agent that claims 6% for 1.3% is caught", slices.Max(rows) < listRows/10, "in all %d runs, after %.0f rows on average and %.0f at most", runs, mean(rows), slices.Max(rows))

	rows = repeat(p, runs, func(luck *rand.Rand) float64 { return float64(work(unfloored, luck, listRows/10, rich, 0.95).Rows) })
	accused := share(rows, func(row float64) bool { return row < listRows/10 })
	p.Claim("an honest agent is not, though 5% of its finds have gone stale", accused <= 0.01, "%.2f%% of %d runs paused", 100*accused, runs)

	covered := mean(repeat(p, runs, func(luck *rand.Rand) float64 {
		j := work(job.Terms{Rows: 10_000, Floor: new(0.0)}, luck, 500, fair, 1)
		forecast, found := j.Forecast().Successes, float64(j.Found)
		for range j.Terms.Rows - j.Rows {
			if luck.Float64() < fair {
				found++
			}
		}
		return holds(forecast, found)
	}))
	p.Claim("the forecast after 500 of 10,000 rows holds the final successes", covered >= 0.95, "in %.1f%% of %d runs", 100*covered, runs)

	covered = mean(repeat(p, runs, func(luck *rand.Rand) float64 {
		terms, _ := job.Terms{Rows: 5000, Verification: job.ByAudit}.Complete() // the scenario's own
		j, stale, current := job.New(terms, time.Unix(0, 0), luck), luck.IntN(2500), map[int]bool{}
		for _, row := range j.Audit.Open() {
			current[row] = row > stale
		}
		j.Check(current)
		return holds(j.Findings().WrongShare, float64(stale)/5000)
	}))
	p.Claim("the audit's interval holds the share of a knowledge base that is out of date", covered >= 0.95, "in %.1f%% of %d runs", 100*covered, runs)
}

func holds(r job.Range, truth float64) float64 {
	if r.Low <= truth && truth <= r.High {
		return 1
	}
	return 0
}
