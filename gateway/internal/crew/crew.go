// Package crew runs tasks on goroutines that it uses again. A new goroutine
// would grow its stack anew for every call, which costs a twentieth of relaying one.
package crew

import (
	"context"
	"sync/atomic"
)

// maxIdle is how many goroutines of one crew wait for work.
const maxIdle = 32

// A Crew is a set of goroutines. It never makes a task wait.
type Crew struct {
	work chan func()
	idle atomic.Int32
	done <-chan struct{}
}

// New returns a crew that keeps goroutines until ctx ends.
func New(ctx context.Context) *Crew { return &Crew{work: make(chan func()), done: ctx.Done()} }

// Go is the go statement.
func (c *Crew) Go(task func()) {
	select {
	case c.work <- task:
	default:
		go func() {
			for ; task != nil; task = c.next() {
				task()
			}
		}()
	}
}

func (c *Crew) next() (task func()) {
	if c.idle.Add(1) <= maxIdle {
		select {
		case task = <-c.work:
		case <-c.done:
		}
	}
	c.idle.Add(-1)
	return task
}
