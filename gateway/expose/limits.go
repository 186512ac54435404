package expose

import "time"

const (
	// MaxServers bounds the servers that an operator exposes.
	MaxServers = 256
	// A server has room for so many callers at once, and each for so many
	// sessions. A command has less, since it runs once for each session.
	urlCallers, urlSessions         = 1024, 64
	commandCallers, commandSessions = 32, 8
	// laneIdle is how long a caller's sessions outlast its last request.
	laneIdle = 30 * time.Minute

	// believeFor is how long a look at an agent holds while no feed changes. It
	// bounds how late a status that went stale, which no event announces, is noticed.
	believeFor = time.Second
	// reviewGap is the least time between two reviews of an open lane.
	reviewGap    = 20 * time.Millisecond
	cachedAgents = 512

	// bodyTimeout is how long a caller may take to send its body.
	bodyTimeout = time.Minute
	// probeTimeout allows for a first run of npx, which downloads the server.
	probeTimeout = 2 * time.Minute

	// Refusals at the door are journalled at this rate a second: those of callers
	// with a grant, and apart from them those of everyone else.
	refusalRate, refusalBurst = 1, 500
)
