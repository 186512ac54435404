package store

import (
	"errors"
	"fmt"
	"time"

	usage "github.com/shirou/gopsutil/v4/disk"
)

// DiskReserve is the free space below which writes are refused. Badger writes
// through mapped files, so a disk that fills would kill the process instead.
const DiskReserve = 128 << 20

// ErrDiskFull means that a write was refused before any of it was made.
var ErrDiskFull = errors.New("the disk is nearly full")

// disk watches free space. Only the committing goroutine uses it.
type disk struct {
	dir     string
	reserve uint64
	checked time.Time
	written int // bytes since the last look
}

func (d *disk) check() error {
	if time.Since(d.checked) < time.Second && d.written < DiskReserve/8 {
		return nil
	}
	stat, err := usage.Usage(d.dir)
	if err != nil {
		return fmt.Errorf("measure free space: %w", err)
	}
	if stat.Free < d.reserve {
		return fmt.Errorf("%w: %s has %d MiB free and needs %d", ErrDiskFull, d.dir, stat.Free>>20, d.reserve>>20)
	}
	d.checked, d.written = time.Now(), 0
	return nil
}
