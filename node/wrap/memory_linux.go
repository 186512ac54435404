package wrap

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ShedImage unmaps the pages of the executable that are resident so far. The
// initialisers of the node's libraries have touched most of them, and Linux maps
// their neighbours too. Those that a gate uses come back from the page cache.
func ShedImage() {
	self, _ := os.Readlink("/proc/self/exe")
	smaps, _ := os.ReadFile("/proc/self/smaps") // Without /proc the pages stay.
	for start, end := range cleanRanges(string(smaps), self) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
	}
}

// cleanRanges returns the start and end of each mapping that equals its file and
// cannot change. A read-only one may still hold relocations or breakpoints,
// which count as anonymous pages.
func cleanRanges(smaps, file string) map[uintptr]uintptr {
	ranges := map[uintptr]uintptr{}
	var (
		start, end uintptr
		access     string
	)
	for line := range strings.Lines(smaps) {
		if strings.HasSuffix(line, " "+file+"\n") {
			_, _ = fmt.Sscanf(line, "%x-%x %s", &start, &end, &access)
		} else if size, ok := strings.CutPrefix(line, "Anonymous:"); ok {
			if strings.HasPrefix(access, "r-") && strings.TrimSpace(size) == "0 kB" {
				ranges[start] = end
			}
			access = ""
		}
	}
	return ranges
}
