package privacy

import "time"

const (
	defaultWindow = 30 * time.Minute
	defaultProbes = 3
	// maxDelay keeps a delayed send within the memory of whoever made it.
	maxDelay = 24 * time.Hour

	// minCanary is the least number of letters and digits in a canary, so that none turns up by chance.
	minCanary   = 6
	maxCanaries = 100

	// usualShare is the share of sends that an agent may label too low before it counts as understating.
	usualShare = 0.05
	// reportValidity is how long a signed report can be handed in.
	reportValidity = 24 * time.Hour
)
