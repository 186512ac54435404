package journal

import "time"

const (
	// AnchorInterval is how often a checkpoint goes into the feed, with or without new entries.
	AnchorInterval = time.Hour
	// ReportSpan is how far back a report looks by default.
	ReportSpan = 7 * 24 * time.Hour
	// maxDisorder is how much later than its time an entry is expected to be recorded.
	maxDisorder = time.Hour
	// blockSize is how many entries share a digest.
	blockSize = 2048
	// maxTools is the most tools that a report lists by name.
	maxTools = 1000
	// maxText is the length at which a tool's name or a reason is cut.
	maxText = 400
	// maxValue is the size of the largest header or entry in a file to verify.
	maxValue = 1 << 20
)
