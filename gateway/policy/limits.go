package policy

import "time"

const (
	// maxDigits bounds the length and the exponent of a number, in a policy or
	// in a call, since exact arithmetic on 1e999999999 would never end.
	maxDigits = 40
	// maxSpan is the longest period, wait or expiry.
	maxSpan = 10 * 366 * 24 * time.Hour
)
