package pins

const (
	// maxItems is the most tools, and the most suspect texts, of one server.
	// All its definitions together must also fit in one value of the store.
	maxItems = 5000
	// maxAlarms is the most flagged results that are remembered for one caller.
	// A policy that asks for more before it freezes never freezes.
	maxAlarms = 100
	// maxCached is how many servers are kept in memory.
	maxCached = 512
)
