package fabric

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

// Simulate runs fn on a virtual clock, which leaps ahead whenever all that fn
// has started is waiting. So nodes keep their default timings and an hour takes
// seconds. A real socket or a child process would stop the clock for good.
func Simulate(outer context.Context, fn func(context.Context)) {
	// The runtime offers its virtual clock through synctest alone, which uses
	// the T only as a parent to report to.
	synctest.Test(new(testing.T), func(*testing.T) {
		ctx, cancel := context.WithCancel(context.Background())
		go func() {
			// Waiting on the outer context would stop the clock too.
			for outer.Err() == nil && ctx.Err() == nil {
				time.Sleep(time.Second)
			}
			cancel()
		}()
		fn(ctx)
		cancel()
		time.Sleep(time.Hour) // the clock stops at return, and libp2p leaves timers to run out
	})
}
