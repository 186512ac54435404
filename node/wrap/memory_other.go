//go:build !linux

package wrap

// ShedImage has something to do only on Linux.
func ShedImage() {}
