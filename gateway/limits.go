package gateway

import "time"

const (
	// nodeTimeout is how long a call waits for the node's decision before it fails closed.
	nodeTimeout = 10 * time.Second
	// longPoll is the longest that Await and Watch block.
	longPoll = 20 * time.Second
	// tick is how often a guard looks at its policy file and retries what failed.
	tick = 250 * time.Millisecond
	// sweepInterval is how often the keeper clears away what has expired and seals the journal.
	sweepInterval = 10 * time.Second
	// tidyEvery is how many of those pass between two prunings.
	tidyEvery = 360

	// listAge is how long a tool list is believed when the server announces no change.
	listAge = 30 * time.Second
	// maxFormer is the most tools that a session remembers after the server has dropped them.
	maxFormer = 5000
	// listTimeout bounds the guard's own request for the tool list.
	listTimeout = 20 * time.Second

	// maxLookups is the most reads that the stages may have made for one call,
	// and lookupTimeout bounds each round of them.
	maxLookups    = 16
	lookupTimeout = 10 * time.Second

	// linger is how long entries gather before they go to the node together.
	linger = 25 * time.Millisecond
	// maxBacklog is the most entries that wait for the node. Past it calls slow
	// down or, while the node is out of reach, reads go unrecorded.
	maxBacklog = 20_000

	// maxNotes is the most entries that one listing or review adds to the journal.
	maxNotes = 500

	// A read under a limit of N calls pays for N/leaseShare of them at once, good
	// for leaseLife, so that a generous limit keeps reads off the node.
	leaseShare = 1000
	leaseLife  = time.Minute

	// maxPaths is the most strings of one call that are looked up on disk, and
	// maxPath the length of the longest.
	maxPaths = 256
	maxPath  = 4096
	// maxShown is how much of a call's arguments fits in a client's dialog.
	maxShown = 2000
	// maxListed is the size of the largest arguments that a list of requests includes.
	maxListed = 16 << 10
	// noticeGap is the least time between two desktop notifications of one guard.
	noticeGap = 2 * time.Second
	// lastRetry is the longest wait before a webhook is tried again.
	lastRetry = 16 * time.Second
	// moreCalls is how many further calls a person can allow from that dialog.
	moreCalls = 20
)
