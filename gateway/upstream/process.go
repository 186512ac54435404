package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/surety-network/surety/gateway/mcp"
)

// A process is a link to a program over its standard input and output.
type process struct {
	conn    *Conn
	cmd     *exec.Cmd
	tree    *tree
	stdin   *os.File
	stdout  *os.File
	writing sync.Mutex
	exited  chan struct{} // the program has exited, and its tree is killed
	silent  chan struct{} // its output has ended
	done    chan struct{} // its requests have failed
}

func startProcess(c *Conn) (link, error) {
	cmd := exec.Command(c.server.Command[0], c.server.Command[1:]...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = c.server.Dir, c.server.Stderr, exitGrace
	cmd.Env = append(cmd.Environ(), c.server.Env...)
	p := &process{conn: c, cmd: cmd, exited: make(chan struct{}), silent: make(chan struct{}), done: make(chan struct{})}
	if err := p.start(); err != nil {
		_, _ = p.stdin.Close(), p.stdout.Close()
		return nil, unreachable(fmt.Errorf("cannot start %q: %w", c.server.Command[0], err))
	}
	go p.wait()
	go p.read()
	return p, nil
}

// start makes its own pipes, since exec closes its pipes when the program exits, with output unread.
func (p *process) start() (err error) {
	var in, out *os.File
	if in, p.stdin, err = os.Pipe(); err != nil {
		return err
	}
	defer in.Close()
	if p.stdout, out, err = os.Pipe(); err != nil {
		return err
	}
	defer out.Close()
	p.cmd.Stdin, p.cmd.Stdout = in, out
	p.tree, err = startTree(p.cmd)
	return err
}

func (p *process) wait() {
	_ = p.cmd.Wait() // ended reports ProcessState
	p.tree.release()
	close(p.exited)
	// A descendant that left the tree may still hold the pipe.
	if !closesWithin(p.silent, exitGrace) {
		_ = p.stdout.Close()
	}
}

func (p *process) read() {
	defer close(p.done)
	r := mcp.NewReader(p.stdout)
	defer r.Release()
	for f, err := r.Line(); err == nil; f, err = r.Line() {
		p.conn.receive(p, f, nil)
	}
	close(p.silent)
	p.terminate()
	_ = p.stdout.Close()
	p.conn.lost(p, p.ended(ErrUnreachable))
}

// ended adds the exit status to err, once there is one. Remote callers read it, so it names no folder.
func (p *process) ended(err error) error {
	select {
	case <-p.exited:
		return fmt.Errorf("%w: %q ended with %s", err, filepath.Base(p.cmd.Args[0]), p.cmd.ProcessState)
	default:
		return err
	}
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
	case <-p.silent:
	default:
		return true
	}
	return false
}

func (p *process) send(x *Exchange) {
	if x.Header != nil { // No HTTP server follows us, so comparing headers is our job.
		marks, _ := p.conn.marksFor(x)
		for _, mark := range marks {
			if err := mark.Check(x.Header, x.Request); err != nil {
				response := mcp.NewError(x.wire.ID, mcp.CodeHeaderMismatch, err.Error())
				p.conn.finish(x, Result{Response: response, Err: notSent(err), Status: http.StatusBadRequest})
				return
			}
		}
	}
	if err := p.write(x.wire, x); err != nil {
		p.conn.finish(x, Result{Err: err})
	}
}

func (p *process) post(_ context.Context, m *mcp.Message) error { return p.write(m, nil) }

// write sends m unless its exchange, if it has one, has ended: a cancellation must not overtake its request.
func (p *process) write(m *mcp.Message, x *Exchange) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	if !p.alive() {
		return p.ended(ErrExpired)
	}
	if x != nil && !p.conn.isOpen(x) {
		return notSent(errCancelled)
	}
	n, err := p.stdin.Write(m.Line())
	if err == nil {
		return nil
	}
	// The program has stopped reading. Unless it got the whole message, it cannot have acted.
	if n < len(m.Raw) {
		if errors.Is(err, os.ErrClosed) || closesWithin(p.exited, exitGrace) {
			return p.ended(ErrExpired)
		}
		p.tree.signal(true)
		return notSent(unreachable(err))
	}
	return unreachable(err)
}

func (p *process) cancel(_ *Exchange, notification *mcp.Message) { p.conn.Reply(notification) }

// terminate closes the program's input, then asks its tree to end, then kills it.
func (p *process) terminate() {
	_ = p.stdin.Close()
	for _, force := range []bool{false, true} {
		if closesWithin(p.exited, exitGrace) {
			return
		}
		p.tree.signal(force)
	}
	<-p.exited
}

func (p *process) close() {
	p.terminate()
	<-p.done
}

func closesWithin(c <-chan struct{}, d time.Duration) bool {
	select {
	case <-c:
		return true
	case <-time.After(d):
		return false
	}
}
