package p2p

import (
	"time"

	"golang.org/x/time/rate"
)

// Defaults that an operator can change.
const (
	DefaultSyncInterval = 30 * time.Second
	DefaultConnsPerIP   = 32
)

// Peers.
const (
	wantPeers  = 8  // below this the node looks for more
	lowPeers   = 48 // past highPeers, connections are trimmed to this
	highPeers  = 96
	savedPeers = 64
	banTime    = 10 * time.Minute // for serving a forgery
	dialTime   = 10 * time.Second
)

// Sync.
const (
	maxMessage   = 2 << 20
	marksPerPage = 4096
	maxMarks     = 1 << 16 // taken from one peer
	maxRecords   = 16      // in one request
	messageTime  = 15 * time.Second
	// A pull ends after this many updates that change nothing. Updates of another
	// branch, or of orders, may well not move a mark and so get the larger allowance.
	maxIdleSegments = 8
	maxIdleUpdates  = 4096

	confirmPeers = 16
	confirmTime  = 3 * time.Second
	// gossipTime is how long a peer that is asked to hold a feed waits for gossip to bring it.
	gossipTime = 150 * time.Millisecond
)

// Gossip.
const (
	gossipQueue = 512 // for each peer, and for validation
	keepQueue   = 64
	keepers     = 4
	lingerTime  = 60 * time.Millisecond // before revocations are written
	// Renewed heads are stored together, at most this often.
	renewalPace  = 500 * time.Millisecond
	renewalQueue = 512
	// announcePace spaces a node's announcements, so that a burst travels as few, full segments.
	announcePace = 25 * time.Millisecond
	maxRelays    = 16 // feeds announced after one pull
)

// allowance is what one peer may ask of this node.
type allowance struct {
	requests  *rate.Limiter
	served    *rate.Limiter // bytes
	strangers *rate.Limiter // bytes of strangers' feeds that it may send
	newcomers *rate.Limiter // strangers that it may introduce
}

func newAllowance() *allowance {
	return &allowance{
		requests:  rate.NewLimiter(100, 500),
		served:    rate.NewLimiter(8<<20, 512<<20),
		strangers: rate.NewLimiter(1<<20, 32<<20),
		newcomers: rate.NewLimiter(2, 1024),
	}
}

// newStrangersBandwidth returns the bytes of strangers' feeds taken from all
// peers together: more than one peer's allowance, so that one cannot use it up.
func newStrangersBandwidth() *rate.Limiter { return rate.NewLimiter(4<<20, 96<<20) }

// newGreetings paces the full comparisons made with peers as they connect.
func newGreetings() *rate.Limiter { return rate.NewLimiter(rate.Every(2*time.Second), 12) }
