package supervision

const (
	// MaxDepth bounds the generations beneath a root.
	MaxDepth = 8

	// falseAlarm bounds the chance that canaries ever condemn a descendant
	// whose share of wrong answers is within the tolerance.
	falseAlarm = 0.01
	// horizon is the number of canaries within which the detector is keenest.
	horizon = 200
	// stake is the rise in wrong answers that a round must rule out, as a share of the way from the tolerance to 1.
	stake = 0.16
	// A round passes a descendant that has risen so far with a chance of at most
	// missTrusted or, once there is any doubt, missSuspect.
	missTrusted = 0.1
	missSuspect = 0.001
	// MaxCanaries bounds one round.
	MaxCanaries = 300

	// straysForStrong is how many calls out of scope in one round are no longer a slip.
	straysForStrong = 3
	// leastFlood is the fewest calls over the rate in one round that can be a flood.
	leastFlood = 20
	// cleanRounds in a row take a descendant one step down.
	cleanRounds = 2
	// failedRounds in quarantine, with no clean one between, have it revoked.
	failedRounds = 3
)
