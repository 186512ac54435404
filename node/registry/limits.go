package registry

import "time"

const day = 24 * time.Hour

// How long each credential lasts. The node renews those that it can check for
// itself once they are into their last third.
const (
	registrationValidity = 365 * day
	domainValidity       = 90 * day
	scanValidity         = 30 * day
	reputationValidity   = 30 * day
	// statementValidity is of what a person said: an owner's check, a deprecation, an introduction.
	statementValidity = 365 * day
)

const (
	// DefaultRecheck is how often an agent's servers are listed again.
	DefaultRecheck = time.Hour
	// renewEvery is how often every agent's registration is looked at.
	renewEvery = 30 * day
	// visitsAtOnce bounds the agents that upkeep works on together.
	visitsAtOnce = 8

	maxURL       = 2000
	maxChallenge = 64 << 10
	// scanTime bounds the listing of one server.
	scanTime = time.Minute
	// maxNamed bounds the bytes of tools' names in each list of a credential.
	maxNamed = 12 << 10
	// maxFormerCards is how many replaced cards are remembered, so that nobody can put one back.
	maxFormerCards = 1000

	// trafficWindow is how far back a reputation looks.
	trafficWindow = 30 * day
	// flushEvery is how much traffic a crash can take from a reputation.
	flushEvery = 10 * time.Second
)
