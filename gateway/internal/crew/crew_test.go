package crew

import (
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// The bubble also fails the test if a goroutine outlives the context.
func TestNoTaskWaitsForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(t.Context())
		for range 2 {
			var running atomic.Int32
			release := make(chan struct{})
			for range 3 * maxIdle {
				c.Go(func() { running.Add(1); <-release })
			}
			synctest.Wait()
			require.EqualValues(t, 3*maxIdle, running.Load())
			close(release)
			synctest.Wait()
			require.EqualValues(t, maxIdle, c.idle.Load())
		}
	})
}
