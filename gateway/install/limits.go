package install

const (
	// maxFile is the size in bytes of the largest configuration. Claude Code keeps its history in one.
	maxFile = 64 << 20
	// maxDepth is how deeply a configuration may nest.
	maxDepth = 1000
)
