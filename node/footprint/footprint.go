// Package footprint keeps the resident memory of a node's process near what it is using.
package footprint

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/mapped"
)

const (
	lookEvery = 200 * time.Millisecond
	slack     = 16 << 20 // of files that are touched before the store's are shed

	// A process rests when it has allocated this much since it last did, and then little for a while.
	work      = 4 << 20
	little    = 256 << 10
	quietTime = 2 * time.Second
)

// Keep sheds the store's pages as they are touched and, when work has died down,
// hands back the garbage, which Go would hold for minutes. It runs until ctx ends.
func Keep(ctx context.Context, db *store.DB) {
	mapped.ShedImage()
	var (
		files          int    // resident after the last shedding
		rested, worked uint64 // allocated by the last rest, and by workedAt
		workedAt       time.Time
	)
	for tick := time.Tick(lookEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		now := allocated()
		if now > worked+little {
			worked, workedAt = now, time.Now()
		}
		switch {
		case now > rested+work && time.Since(workedAt) > quietTime:
			debug.FreeOSMemory()
			db.Shed()
			mapped.ShedImage()
			files, rested = mapped.Resident(), allocated()
		case mapped.Resident() > files+slack:
			db.Shed()
			files = mapped.Resident()
		}
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
