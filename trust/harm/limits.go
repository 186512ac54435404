package harm

import "time"

// DefaultRisk is the chance of ending a period over budget that a mandate accepts unless it says otherwise.
const DefaultRisk = 0.05

// The settings of pricing.
const (
	// halfLife is the age at which evidence counts half.
	halfLife = 30 * 24 * time.Hour
	// examLife is how long a sitting stays part of an agent's exam.
	examLife = 30 * 24 * time.Hour
	// Each kind of action is charged unseenErrors beyond those seen, and
	// unseenPerRate times the share of all exam tasks that the agent got wrong.
	unseenErrors  = 0.45
	unseenPerRate = 2
	// bins is the resolution at which the budget is divided to find the chance of an overrun.
	bins = 48
	// maxPerPeriod is the most actions of one kind that an outlook names.
	maxPerPeriod = 1_000_000
)

// The settings of the drift tests.
const (
	// horizon is the number of actions over which a test spends half of its alpha.
	horizon = 300
	// The alphas hold for an agent's whole life, and are far from tight: a rare
	// error overshoots the threshold. The doubts are the rates assumed at first.
	checkAlpha, checkDoubt   = 0.0065, 0.05
	severeAlpha, severeDoubt = 0.02, 0.5
	// window is how many actions behind the newest outcome the test still reads outcomes.
	window = 1024
	// fairRun is how many actions before an outcome must have one too, for it not to be a picked one.
	fairRun = 3
	// examWeight is the most tasks that an exam counts for in a baseline: live work is never quite the pack.
	examWeight = 100

	// An alarm clears when new evidence shows, at clearAlpha, a rate within clearMargin of the old.
	clearAlpha, clearMargin = 0.05, 0.1
	// calmWealth is the wealth below which outcomes still count towards that old rate.
	calmWealth = 0.1
	// leastRelapse is the least evidence that can show an agent under alarm to be no better.
	leastRelapse = 10
)
