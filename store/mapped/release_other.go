//go:build !linux

package mapped

func release(_, _ uintptr) {}
