package examiner

import "time"

// Limits on owners. The operator has none but the pack's size.
const (
	maxOwnerTasks = 2000 // in one sitting
	maxOwnerDesks = 4    // open at once, for one agent
	maxDesks      = 256  // open at once, for all owners

	// grace is how long past an answer's time a silent desk stays open.
	grace = 30 * time.Second
)
