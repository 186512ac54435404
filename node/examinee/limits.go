package examinee

import "time"

const (
	connectTime = time.Minute
	// pipeTime is how long a command's descendants may hold its output after it has ended.
	pipeTime = 200 * time.Millisecond

	maxResult = 256 << 10 // of a server's answer
	maxCall   = 12 << 10  // of one call's arguments, so that a whole reply fits a request to the node
	maxOutput = 250       // the end of what a failed command wrote
)
