package mcp

const (
	// MaxMessage is the size in bytes of the largest message or batch, in either direction.
	MaxMessage = 32 << 20
	// MaxDepth is the deepest nesting of objects and arrays in a message.
	MaxDepth = 512
	// MaxBatch is the most messages in one batch.
	MaxBatch = 1000
	// maxID is the length in bytes of the longest request id.
	maxID = 1024
	// maxMarkDepth is how deep in a schema x-mcp-header is looked for.
	maxMarkDepth = 16

	// A Reader's buffer starts at minBuffer bytes, and is let go between messages if over maxIdleBuffer.
	minBuffer     = 32 << 10
	maxIdleBuffer = 1 << 20
)
