package family

import "time"

const (
	// maxFamily bounds the descendants of one root that have not retired.
	maxFamily = 1000

	// sweepEvery is how often the node looks for rounds that are due, and roundsAtOnce bounds those under way.
	sweepEvery   = 20 * time.Second
	roundsAtOnce = 8
	// sweepPage is how many descendants a sweep reads at a time.
	sweepPage = 32
	// firstRound is the wait for a new child's first round, and retryRound for the next while its server is not proven.
	firstRound = time.Minute
	retryRound = 5 * time.Minute
	// coolingRounds is how long a suspect that has been revoked still counts against its ancestors.
	coolingRounds = 2
	// spreadTime bounds the wait for peers to hear of hidden commands, before the caller reads them.
	spreadTime = 3 * time.Second
)
