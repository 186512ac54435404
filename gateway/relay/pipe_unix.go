//go:build unix

package relay

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// readerGone reports whether w is a pipe or socket whose other end is closed.
func readerGone(w io.Writer) (gone bool) {
	file, ok := w.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := file.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
		_, _ = unix.Poll(polled, 0) // on failure Revents stays zero
		gone = polled[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
	}) == nil && gone
}
