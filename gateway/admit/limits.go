package admit

import "time"

const (
	// MaxRules bounds the grants of a node, and its blocks.
	MaxRules = 10_000
	// MaxTools bounds the tools of one grant, and maxText a tool's name or a reason.
	MaxTools = 1000
	maxText  = 256

	maxPeriod = 366 * 24 * time.Hour
)
