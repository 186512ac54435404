// Package mapped gives the pages of mapped files back to the system's cache.
// Linux counts each page that a process has ever touched, and its neighbours, as
// that process's memory. Those that are needed again come back without a read
// from disk. On other systems this package does nothing.
package mapped

import (
	"fmt"
	"os"
	"strings"
)

// ShedImage sheds the executable, most of which only initialisers have touched.
func ShedImage() {
	self, _ := os.Executable() // with no name, nothing matches
	Shed(map[string]bool{self: true})
}

// Shed sheds the files at these real paths, which must stay mapped until it returns.
func Shed(paths map[string]bool) {
	smaps, _ := os.ReadFile("/proc/self/smaps") // without /proc the pages stay
	for start, end := range unchanged(string(smaps), paths) {
		release(start, end)
	}
}

// Resident returns the bytes of files that count as the process's memory, or 0 without /proc.
func Resident() int {
	var size, all, files int
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &size, &all, &files)
	return files * os.Getpagesize()
}

// unchanged returns the start and end of each mapping of the files that holds
// nothing which the file lacks: one that is shared, or read-only and without
// relocations or breakpoints, which count as anonymous or swapped pages.
func unchanged(smaps string, paths map[string]bool) map[uintptr]uintptr {
	ranges := map[uintptr]uintptr{}
	var (
		start, end uintptr
		access     string
	)
	for line := range strings.Lines(smaps) {
		if _, path, _ := strings.Cut(line, " /"); paths["/"+strings.TrimSuffix(path, "\n")] {
			_, _ = fmt.Sscanf(line, "%x-%x %s", &start, &end, &access)
		} else if name, size, _ := strings.Cut(line, ":"); name == "Anonymous" || name == "Swap" { // in this order
			if !strings.HasSuffix(access, "s") && (!strings.HasPrefix(access, "r-") || strings.TrimSpace(size) != "0 kB") {
				access = ""
			}
			if name == "Swap" && access != "" {
				ranges[start], access = end, ""
			}
		}
	}
	return ranges
}
