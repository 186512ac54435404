package scan

const (
	// MaxDefinition is the size in bytes of the largest definition that is read.
	MaxDefinition = 4 << 20
	// MaxDepth is how deeply the JSON of a definition may nest.
	MaxDepth = 128
)
