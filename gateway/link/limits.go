package link

import "time"

const (
	// dialTimeout leaves time to start a node.
	dialTimeout = 10 * time.Second
	// A node that is dying may still take a connection, so a dial is tried
	// dialTries times, retryGap apart. After that, calls fail at once for redialGap.
	dialTries = 3
	retryGap  = 50 * time.Millisecond
	redialGap = time.Second
	// maxTogether is the most calls that go to the node in one message.
	maxTogether = 64
)
