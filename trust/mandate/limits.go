package mandate

import "time"

const (
	maxTools    = 1000
	maxFacts    = 16
	maxGateways = 64
	// maxRules is the most caps, conditions or checks of one tool.
	maxRules = 16
	// maxName bounds a name, a key and a condition's reason, in bytes.
	maxName = 200
	// maxSource bounds one expression, and maxCost its work on one call, in CEL's units.
	maxSource = 1000
	maxCost   = 100_000
	// maxDepth bounds the nesting of the arguments and facts that expressions read.
	maxDepth = 32
	// maxDigits bounds the whole part of any sum of money.
	maxDigits = 15
	// places is the decimals kept of a sum that an expression works out in floating point.
	places = 8

	maxRisk     = 0.5
	maxCanaries = 1000
	leastPeriod = time.Second

	// validity is how long a mandate lasts unless its owner says otherwise.
	validity = 365 * 24 * time.Hour
	// MaxValidity is the longest that it can.
	MaxValidity = 5 * validity
)
