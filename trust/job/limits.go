package job

const (
	// maxRows bounds a job, and maxBatch one report.
	maxRows  = 10_000_000
	maxBatch = 10_000
	// maxSample is the most rows that wait for the checker.
	maxSample = 1000
	maxText   = 500
	// leastBatch is the batch with which a job opens. Later ones are a tenth of the rows done.
	leastBatch = 10
	// paceRows is the fewest rows over which the pace is measured once.
	paceRows = 20
)

// The settings of the watch. Each alpha bounds the chance of a false pause when the rate is exactly the floor.
const (
	// The opening test bets that the rate is a third of the floor, and gives up at a log wealth of openingLost.
	openingStake, openingAlpha, openingLost = 2.0 / 3, 0.085, -10
	// Half of slideAlpha is spent within the job's rows.
	slideAlpha = 0.1
	// fallAlpha is the chance that a steady rate is taken for a fall, which only opens the test again.
	fallAlpha = 0.02
	// rangeAlpha is the chance that either end of a range is wrong.
	rangeAlpha = 0.025
)

// The settings of the audit.
const (
	// tolerance is the share of claimed successes that may fail an honest check, as data go stale.
	tolerance, auditAlpha, auditHorizon = 0.1, 0.005, 50
	// So many of the first successes and misses are all drawn. The chance then falls as 1/n, to the least.
	drawnSuccesses, leastSuccesses = 30, 0.02
	drawnMisses, leastMisses       = 10, 0.001
)
