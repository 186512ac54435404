package oauth

import "time"

const (
	// requestWait is how long a request waits for a sign-in. It is below the
	// minute after which clients give up, so that they show our error and its link.
	requestWait = 45 * time.Second
	// signInWait is how long a sign-in stays open, whether or not a request still waits.
	signInWait = 10 * time.Minute
	// maxRenewals is how often one request is repeated with another token: after
	// a refresh, after a sign-in, and after a sign-in for a wider scope.
	maxRenewals = 3
	// maxReason is how many bytes of the server's refusal an error quotes.
	maxReason = 200
	// lockPoll is how often a gate checks whether another has finished renewing the token.
	lockPoll = 50 * time.Millisecond
)
