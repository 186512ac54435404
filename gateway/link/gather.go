package link

import (
	"io"
	"runtime"
	"sync"
)

// gathered sends the messages that are written at about the same time in one
// system call. Calls that share a commit are answered together, so under load
// that is most of them. A failure shows at the next Write, and to the reader.
type gathered struct {
	io.ReadWriteCloser
	flusher sync.WaitGroup

	mu       sync.Mutex
	pending  []byte
	flushing bool
	err      error
}

func (g *gathered) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.err != nil {
		return 0, g.err
	}
	if g.pending = append(g.pending, p...); !g.flushing {
		g.flushing = true
		g.flusher.Go(g.flush)
	}
	return len(p), nil
}

func (g *gathered) flush() {
	runtime.Gosched() // for those that are ready to write too
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.pending) > 0 && g.err == nil {
		out := g.pending
		g.pending = nil
		g.mu.Unlock()
		_, err := g.ReadWriteCloser.Write(out)
		if g.mu.Lock(); err != nil {
			g.err, _ = err, g.Close()
		} else if g.pending == nil && cap(out) <= maxSpare {
			g.pending = out[:0]
		}
	}
	g.flushing = false
}
