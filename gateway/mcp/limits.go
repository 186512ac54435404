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
)
