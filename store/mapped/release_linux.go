package mapped

import "golang.org/x/sys/unix"

func release(start, end uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED) // on failure the pages stay
}
