package survey

const (
	pageSize = 100 // the most that a registry gives
	maxPage  = 16 << 20
	// maxPages stops a registry whose pages never end.
	maxPages = 10_000
	// maxLog is the size in bytes of the largest DID log that is read.
	maxLog = 1 << 20
	// maxFindings is how many findings the details keep for one server.
	maxFindings = 50
	// maxCause is the length in bytes of the longest error that the details keep.
	maxCause = 300
)
