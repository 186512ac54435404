package resolve

const (
	// maxFetches bounds what one Resolver fetches.
	maxFetches = 64
	// maxDocument bounds the document of a did:web.
	maxDocument = 256 << 10
)
