package upstream

const (
	// idleConnections is how many connections to the server stay open for reuse.
	idleConnections = 256
)
