package govern

import "time"

const (
	// checkpointEvery is the most decisions that a start has to replay for one agent.
	checkpointEvery = 256
	// cachedAccounts is how many agents' books stay in memory. Any other is read back when it is needed.
	cachedAccounts = 4096
	// checkLife is how long a read counts as the check for an action.
	checkLife = time.Hour

	// MaxReports is the most outcomes in one request, and reportChunk in one update.
	MaxReports  = 2000
	reportChunk = 200
	// pruneChunk is the most decisions that one update deletes.
	pruneChunk = 256
	// maxPerKey is how many of a key's newest decisions an outcome is matched against.
	maxPerKey = 200
	// maxNamed is the most unmatched outcomes that an answer names.
	maxNamed = 20
	// MaxListed is the most decisions or audits in one answer, and maxPeriods the most periods.
	MaxListed  = 1000
	maxPeriods = 31

	// cacheEntries and maxCached bound the read cache: how many results, and the bytes of each.
	cacheEntries = 1024
	maxCached    = 64 << 10
)
