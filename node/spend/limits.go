package spend

import "time"

const (
	// maxBatch is the most receipts or claims in one request, and perUpdate the most in one update of the store.
	maxBatch  = 1000
	perUpdate = 100
	// maxExecutor bounds the name of a payee.
	maxExecutor = 400
	// A statement covers the family's latest periods: leastPeriods, and up to maxPeriods
	// within recent, so that short ones do not leave it before patience has run out.
	leastPeriods, maxPeriods = 12, 1000
	recent                   = 2 * patience
	// maxShown is the most hidden payments in a statement.
	maxShown = 100
	// patience is how long after a period's end its payments may go unreported before they count as hidden.
	patience = 24 * time.Hour
	// fetchTime bounds the fetching of executors' did:web documents for one request.
	fetchTime = 10 * time.Second
)
