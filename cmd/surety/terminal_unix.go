//go:build unix

package main

import (
	"os/signal"
	"syscall"
)

// ignoreBackgroundReads makes a read of the terminal from a background job
// fail, where it would otherwise stop the whole process.
func ignoreBackgroundReads() { signal.Ignore(syscall.SIGTTIN) }
