package steward

import "time"

const (
	// cachedPapers is how many agents' papers are kept ready.
	cachedPapers = 4096
	// fetchTime bounds the request for another node's credentials, and retryAfter is the wait before the next.
	fetchTime  = 3 * time.Second
	retryAfter = 5 * time.Second
	// tick is how often canaries are drawn, and a notice that failed is tried again.
	tick = time.Second
	// canariesAtOnce bounds those under way.
	canariesAtOnce = 8
	// MaxCanaries bounds those of one request.
	MaxCanaries = 100
)
