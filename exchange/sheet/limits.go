package sheet

// Limits on a table.
const (
	// MaxBytes bounds a file, also once it is unzipped.
	MaxBytes = 256 << 20

	maxCells   = 20_000_000 // empty ones included: a sparse workbook is small on disk
	maxSheets  = 100
	maxColumns = 1 << 14 // as in Excel
	// headRows is how far down the header may be.
	headRows = 50
)
