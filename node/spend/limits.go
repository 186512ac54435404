package spend

import "time"

const (
	// maxBatch is the most receipts or claims in one request, and perUpdate the most in one update of the store.
	maxBatch  = 1000
	perUpdate = 100
	// maxExecutor bounds the name of a payee.
	maxExecutor = 400
	// maxPeriods and maxShown are the most periods, and the most hidden payments, in a statement.
	maxPeriods = 12
	maxShown   = 100
	// patience is how long after a period's end its payments may go unreported before they count as hidden.
	patience = 24 * time.Hour
	// fetchTime bounds the fetching of executors' did:web documents for one request.
	fetchTime = 10 * time.Second
)
