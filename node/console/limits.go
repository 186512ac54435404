package console

import "time"

const (
	// codeLifetime is how long a sign-in link lasts, if it is not used.
	codeLifetime = 5 * time.Minute
	// sessionLifetime is how long a browser stays signed in.
	sessionLifetime = 24 * time.Hour
	// maxTickets is the most codes, and the most sessions, at one time. The oldest gives way.
	maxTickets = 64

	// The rows of one page.
	approvalsPage = 20
	agentsPage    = 25
	peersPage     = 36

	// maxCounted is how many alarms are counted.
	maxCounted = 100

	// maxShown is the size of the largest arguments that a page of approvals includes unasked.
	maxShown = 16 << 10

	// Passport pages and badges are served to anyone at this rate per second, and in such bursts.
	publicRate  = 100
	publicBurst = 1000
)
