package relay

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/surety-network/surety/gateway/mcp"
)

// ServeStdio serves one client, a message to a line, until it leaves or ctx
// ends. It fails if the server cannot be started, or ends before it has ever
// answered. A server that ends later is started again by the next request.
//
// A read of in that is under way cannot be interrupted, and may outlast the call.
func (r *Relay) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	client := &pipe{w: out, broken: leave}
	s := &Session{order: new(order)}
	if err := s.open(ctx, r.config, client); err != nil {
		return err
	}
	defer s.close()

	go watchReader(ctx, out, leave)
	ended := make(chan error, 1)
	go func() { ended <- s.readLines(ctx, in, client) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.conn.Broken():
		s.drain(ctx, drainWait)
		return err
	case err := <-ended:
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	for _, c := range s.find(func(c *Call) bool { return c.Request.Method == mcp.MethodListen }) {
		c.cancel(errCancelled, nil) // It would never end by itself.
	}
	if !readerGone(out) {
		s.drain(ctx, drainWait)
	}
	select {
	case err := <-s.conn.Broken():
		return err
	default:
		return nil
	}
}

// watchReader notices a client that has gone although its input shows no end:
// a server that has stopped reading blocks ours, or another process holds it open.
func watchReader(ctx context.Context, out io.Writer, gone func()) {
	tick := time.NewTicker(clientPoll)
	defer tick.Stop()
	for !readerGone(out) {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
	}
	gone()
}

// drain waits, for a while, until no call is open.
func (s *Session) drain(ctx context.Context, limit time.Duration) {
	select {
	case <-s.idle():
	case <-ctx.Done():
	case <-time.After(limit):
	}
}

func (s *Session) readLines(ctx context.Context, in io.Reader, client *pipe) error {
	lines := mcp.NewReader(in)
	defer lines.Release()
	for greeting := false; ; {
		f, err := lines.Line()
		if err != nil {
			return err
		}
		// A script may send on without waiting for the handshake, which holds and HTTP would let it overtake.
		if greeting && len(f.Messages) > 0 && !f.Messages[0].IsResponse() && f.Messages[0].Method != mcp.MethodCancelled {
			s.drain(ctx, handshakeWait)
			greeting = false
		}
		greeting = greeting || isHandshake(f)
		if err := s.receive(f, arrival{ctx: ctx, out: client}); err != nil {
			s.log.Warn("a message from the client was not delivered", "error", err)
		}
	}
}

func isHandshake(f mcp.Frame) bool {
	return !f.Batch && len(f.Messages) == 1 && f.Messages[0].IsRequest() && f.Messages[0].Method == mcp.MethodInitialize
}

// A pipe is the one outlet of a client on stdio.
type pipe struct {
	mu     sync.Mutex
	w      io.Writer
	broken func()
}

func (*pipe) streams() bool                 { return true }
func (*pipe) streaming(bool, time.Duration) {}

func (p *pipe) send(m *mcp.Message) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, err := p.w.Write(m.Line())
	if err != nil {
		p.broken()
	}
	return err == nil
}

func (p *pipe) respond(a answer) {
	if a.message != nil {
		p.send(a.message)
	}
}
