package advice

import "time"

// Thresholds of advice.
const (
	// MinTasks is the least sitting that advice is given on, or measured by.
	MinTasks = 20
	// lapse is how long advice waits for the exam that measures it.
	lapse = 30 * 24 * time.Hour
	// worthFixing is the harm on a task, as a share of a person's cost, from which stock recipes are advised.
	worthFixing = 0.25
	// weakShare of the harm makes a category weak, and so does less than weakRight right.
	weakShare, weakRight = 0.25, 0.8
	// minCategory is the least tasks on which a category is judged.
	minCategory = 5
	// childExam is how long a descendant may go unexamined.
	childExam = 14 * 24 * time.Hour

	maxFields = 16 // kept for one agent
	maxGiven  = 64 // recipes remembered as advised, in one field
)

// Thresholds of signals from traffic.
const (
	slowCall, busyCalls, busyTime = 2 * time.Second, 20, 15 * time.Minute
	// A chain has up to maxChain calls, with no pause longer than chainPause.
	maxChain, chainPause    = 5, time.Minute
	chainTimes, chainShare  = 10, 0.3
	toolShare, toolShortage = 0.2, 0.2
)
