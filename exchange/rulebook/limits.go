package rulebook

import "time"

const (
	// MaxProposed bounds the rules of one proposal.
	MaxProposed = 200
	// MaxRules bounds those of a book.
	MaxRules = 1000
	// maxSource bounds one expression, which has no loops, and so also its work.
	maxSource = 1000
	// validity is how long a proposal waits for a merge.
	validity = 30 * 24 * time.Hour

	// maxTasks bounds the held-out tasks of one merge.
	maxTasks = 4000
	// batch is how many tasks a trial puts before it looks whether it can stop, and atOnce how many together.
	batch  = 16
	atOnce = 8
	// alpha bounds the chance that a merge accepts any rule that gains nothing.
	alpha = 0.01
	// vetoAlpha bounds the chance that prose is wrongly shown to harm other categories.
	vetoAlpha = 0.05
	// proseAim is the saving in its category that a trial of prose is built to find.
	proseAim = 0.25
)
