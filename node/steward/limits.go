package steward

import "time"

const (
	// cachedPapers is how many agents' papers are kept ready.
	cachedPapers = 4096
	// fetchTime bounds the request for another node's credentials, and retryAfter is the wait before the next.
	fetchTime  = 3 * time.Second
	retryAfter = 5 * time.Second
	// noticesPage is how many alarms are read at a time, and restPerAlarm what each adds to the wait before they are read again.
	noticesPage  = 256
	restPerAlarm = 10 * time.Millisecond
	// tick is how often canaries are drawn.
	tick = time.Second
	// canariesAtOnce bounds those under way.
	canariesAtOnce = 8
	// MaxCanaries bounds those of one request.
	MaxCanaries = 100
)
