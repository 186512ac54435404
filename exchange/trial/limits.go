package trial

// Limits and error rates of a trial.
const (
	DefaultTasks = 1500
	// DefaultAim is the saving that a trial is built to find, as a share of the cost.
	DefaultAim = 0.5

	// falseShare bounds the expected share of a series' accepted recipes that gain nothing.
	falseShare = 0.05
	// maxAlpha bounds the chance that one trial accepts such a recipe.
	maxAlpha = 0.01
	// beta bounds the chance that a trial gives up on a recipe that meets its aim.
	beta = 0.05
	// vetoAlpha bounds the chance that any category is wrongly shown to be worse.
	vetoAlpha = 0.05
	// maxStake keeps one bad task from taking all of a bet's wealth.
	maxStake = 0.9
)
