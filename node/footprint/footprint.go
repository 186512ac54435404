// Package footprint keeps the resident memory of a node's process near what it is using.
package footprint

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/mapped"
)

const (
	lookEvery = 200 * time.Millisecond
	slack     = 16 << 20 // of files that may be touched before the store's are shed
	garbage   = 40 << 20

	// A process is idle once it has allocated little for a while.
	little    = 256 << 10
	idleAfter = 2 * time.Second
	restEvery = 15 * time.Second
)

// Keep sheds the store's pages as they are touched. While the process is idle it also
// hands back the garbage, which Go would hold for minutes. Unless GOGC is set, it
// paces the collector. It runs until ctx ends.
func Keep(ctx context.Context, db *store.DB) {
	mapped.ShedImage()
	var (
		files              int    // resident after the last shedding
		worked             uint64 // allocated by workedAt
		workedAt, restedAt time.Time
		percent            = 100
	)
	for tick := time.Tick(lookEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if now := allocated(); now > worked+little {
			worked, workedAt = now, time.Now()
		}
		if pace := gcPercent(); pace != percent && os.Getenv("GOGC") == "" {
			percent = pace
			debug.SetGCPercent(percent)
		}
		switch {
		case time.Since(workedAt) > idleAfter && (restedAt.Before(workedAt) || time.Since(restedAt) > restEvery):
			debug.FreeOSMemory()
			db.Shed()
			mapped.ShedImage()
			files, worked, restedAt = mapped.Resident(), allocated(), time.Now()
		case mapped.Resident() > files+slack:
			db.Shed()
			files = mapped.Resident()
		}
	}
}

// gcPercent allows a fixed amount of garbage, within limits. A small heap is then collected less
// often. A large one is mostly Badger's buffers, which hold no pointers and so cost a collection nothing.
func gcPercent() int {
	return int(min(max(100*garbage/(read("/gc/heap/live:bytes")+1), 25), 200))
}

func allocated() uint64 { return read("/gc/heap/allocs:bytes") }

func read(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
