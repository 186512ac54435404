package trust

const (
	// MaxNamed bounds each list of identities in a policy, and the nodes that its introducers lead to.
	MaxNamed = 256
	// MaxDepth bounds a chain of introductions.
	MaxDepth = 4
	// MaxPassport bounds a passport's file.
	MaxPassport = 8 << 20
	// MaxIssuers bounds the issuers of a passport.
	MaxIssuers = 32
	// MaxCredentials bounds the credentials that count from one issuer: the newest.
	MaxCredentials = 64

	// maxNeeds bounds the credentials that a policy requires, and maxConditions what it asks of each.
	maxNeeds      = 16
	maxConditions = 16

	maxAgeSeconds = 100 * 365 * 86400
)
