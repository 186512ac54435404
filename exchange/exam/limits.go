package exam

import "time"

// Limits of an exam.
const (
	DefaultTasks       = 40
	DefaultConcurrency = 8
	MaxConcurrency     = 256
	DefaultTimeout     = time.Minute // for one answer
	MaxTimeout         = 30 * time.Minute
	// Validity is how long an answer counts, and a credential lasts.
	Validity = 30 * 24 * time.Hour
	// MaxCalls is how many actions an agent may take on one task.
	MaxCalls = 64

	// alpha is the chance that a bound on the first version of an agent is ever wrong.
	alpha = 0.05
	// memoryAlpha is the chance that an agent that has memorised nothing is said to have.
	memoryAlpha = 0.01

	maxMistakes = 20       // shown from one sitting
	maxScores   = 30       // categories, and actions, in a credential
	maxClaims   = 56 << 10 // leaves a credential room for its proof
	maxFailure  = 300      // bytes of an agent's error
	maxToolName = 64       // what models take
	costSample  = 2000     // tasks from which the costs of mistakes are summed up
	canaryTries = 64
)
