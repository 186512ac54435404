package relay

import "time"

// Package mcp limits the size and depth of a message.
const (
	// DefaultMaxSessions and DefaultIdleTimeout apply where Config leaves them zero.
	DefaultMaxSessions = 64
	DefaultIdleTimeout = 30 * time.Minute

	// maxCalls is how many calls one session may have open, held ones included.
	maxCalls = 4096
	// maxRemembered is how many tasks, unfinished rounds and questions a session remembers, of each.
	maxRemembered = 1024
	// questionLife is how long a client of the modern era may take to bring back a reply.
	questionLife = 15 * time.Minute

	// orderWait is how long the checks of one call may keep later ones from the
	// server. With maxAhead calls unsent, the client's input waits too.
	orderWait = 5 * time.Second
	maxAhead  = 1024
	// handshakeWait is how long messages sent behind an initialize request wait for its answer.
	handshakeWait = 2 * time.Minute
	// drainWait is how long open calls may run on after a stdio client has closed
	// its end but is still reading, as in a shell pipeline.
	drainWait = 5 * time.Second
	// clientPoll is how often a stdio client is checked for having gone.
	clientPoll = 2 * time.Second

	// keepAlive is the longest silence on an HTTP response before a comment is sent.
	keepAlive = 15 * time.Second
	// writeTimeout is how long an HTTP client may leave a message unread, and
	// readTimeout how long it may take to send its headers, and again its body.
	writeTimeout = time.Minute
	readTimeout  = time.Minute
	// A stream keeps up to maxBacklog events and maxBacklogBytes for a client that
	// is away, and always the last event. A session keeps maxResumable such streams.
	maxBacklog      = 256
	maxBacklogBytes = 1 << 20
	maxResumable    = 64
)
