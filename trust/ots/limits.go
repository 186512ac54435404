package ots

// The reference implementation's limits, but for maxSteps, which bounds memory.
const (
	// MaxAnswer bounds what a calendar sends.
	MaxAnswer = 10_000

	maxMessage = 4096
	maxPayload = 8192
	maxURL     = 1000
	maxDepth   = 256
	maxSteps   = 4096
)
