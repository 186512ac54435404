package pack

import "github.com/surety-network/surety/exchange/sheet"

// Limits on a pack.
const (
	MaxTasks   = 100_000
	MaxBytes   = sheet.MaxBytes // of a file, also once it is unzipped
	MaxInput   = 64 << 10       // of one task's input
	MaxActions = 200
	MaxCost    = 1e10

	maxTask       = 1 << 20 // with its fixtures
	maxTools      = 1 << 20 // all definitions together
	maxName       = 200     // of a pack, a task, an action or a category
	maxCategories = 1000
	// maxFaults is how many bad rows an error names.
	maxFaults = 10
)

// Limits on a shelf.
const (
	// MaxAnonymous bounds one pack that is sent with no token.
	MaxAnonymous = 4 << 20

	anonymousPool = 64 << 20 // for all such packs
	ownersPool    = 1 << 30  // for all packs of agents' owners
	leastCharge   = 256 << 10
	chunkBytes    = 1 << 20
	cachedPacks   = 8
)
