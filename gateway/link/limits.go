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
	// maxSpare is the largest write buffer that is kept for the next message.
	maxSpare = 128 << 10
)
