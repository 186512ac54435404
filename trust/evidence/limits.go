package evidence

const (
	// maxPoints is the most distinct values that a Stream keeps.
	maxPoints = 32
	// maxNeeded is the most further observations that Needed will name.
	maxNeeded = 10_000_000
	// maxCells is the most pairs of action and size band in one Exam.
	maxCells = 1000
	// maxBand is the size band of all amounts with that many digits or more.
	maxBand = 15
	// maxFigure is the largest count or sum of money in an Exam.
	maxFigure = 1e24
)
