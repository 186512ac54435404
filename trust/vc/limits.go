package vc

const (
	// MaxSize bounds one credential.
	MaxSize = 64 << 10
	// MaxList bounds a status list's credential, and maxBits the list once inflated.
	MaxList = 1 << 20
	maxBits = 16 << 20
	// maxEntries bounds the status entries of one credential.
	maxEntries = 4
)
