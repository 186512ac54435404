package verifier

import "time"

// Anyone may ask for a verdict, so what that makes the node fetch is bounded.
const (
	fetchTime  = 5 * time.Second
	fetchRate  = 50
	fetchBurst = 200

	// MaxPresented bounds the credentials that come with a request.
	MaxPresented = 20
	// maxRevoked is how many revoked credentials of one issuer a verdict explains: the newest.
	maxRevoked = 4
)
