package approvals

import "time"

const (
	// maxQueue is the most open requests of one caller at one server.
	maxQueue = 100
	// maxArguments is the size of the largest arguments that a person is shown.
	maxArguments = 1 << 20
	// MaxResult is the size of the largest result that is kept for a repeated call.
	MaxResult = 256 << 10
	// KeyLifetime is how long an idempotency key is remembered.
	KeyLifetime = 24 * time.Hour
	// maxSweep is the most rows that one update clears away.
	maxSweep = 250
)
