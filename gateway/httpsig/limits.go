package httpsig

import "time"

const (
	// Window is how far a signature's creation time may lie from this machine's clock.
	Window = 5 * time.Minute
	// maxHeader bounds Signature and Signature-Input together.
	maxHeader = 8 << 10
	// maxRemembered bounds the signatures kept for one caller. Past it the
	// older half is forgotten, and that caller's window narrows to match.
	maxRemembered = 1 << 16
)
