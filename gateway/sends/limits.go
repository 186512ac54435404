package sends

import "time"

const (
	// How long a stopped send, and a label that was too low, count towards a freeze.
	probeSpan    = 10 * time.Minute
	mismatchSpan = time.Hour

	// maxHoneytokens is how many a node watches for.
	maxHoneytokens = 10_000
	// maxReporters is how many other gateways' counters are kept for one agent.
	maxReporters = 30
	// maxLabel is the size in bytes of the largest label that is read.
	maxLabel = 16 << 10
	// maxRecipients is how many are looked up. More count as the outside.
	maxRecipients = 100
	// maxNesting is how deep in a call's arguments further recipients are looked for.
	maxNesting = 5
	// maxAddressArguments is how many arguments of one call count as addresses, and not as content.
	maxAddressArguments = 16
)
