package main

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker in deploy/release.sh.
var release string

// version is the release or, for any other build, what the Go tool recorded.
func version() string {
	info, _ := debug.ReadBuildInfo() // a module's program always has it
	return cmp.Or(release, info.Main.Version)
}
