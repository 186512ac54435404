package pack

// Limits on a pack.
const (
	MaxTasks   = 100_000
	MaxBytes   = 256 << 20 // of a file, also once it is unzipped
	MaxInput   = 64 << 10  // of one task's input
	MaxActions = 1000
	MaxCost    = 1e12

	maxTask       = 1 << 20 // with its fixtures
	maxTools      = 1 << 20 // all definitions together
	maxName       = 200     // of a pack, a task, an action or a category
	maxCategories = 1000
)
