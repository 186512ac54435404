// Package conformance tests the built gate among real MCP programs: the
// official conformance suite, and servers on the Go and TypeScript SDKs.
package conformance

import (
	"bytes"
	"context"
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const patience, poll = time.Minute, 10 * time.Millisecond

// A log is a program's output, which a test may read while it runs.
type log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// command returns a program that is interrupted when the test ends.
func command(t testing.TB, argv ...string) (*exec.Cmd, *log) {
	return commandUntil(t.Context(), t, argv)
}

func commandUntil(ctx context.Context, t testing.TB, argv []string) (*exec.Cmd, *log) {
	cmd, stderr := exec.CommandContext(ctx, argv[0], argv[1:]...), new(log)
	cmd.Stderr, cmd.WaitDelay = stderr, 10*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	t.Cleanup(func() {
		if text := stderr.String(); t.Failed() {
			t.Logf("%q:\n%s", argv, text[max(len(text)-1200, 0):])
		}
	})
	return cmd, stderr
}

func freeAddress(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	return l.Addr().String()
}

// serve runs the program that argv gives for a free address, and returns its MCP endpoint.
// It ends after all that was started later: a gate that outlived its node would start another.
func serve(t testing.TB, argv func(addr string) []string) string {
	addr := freeAddress(t)
	ctx, interrupt := context.WithCancel(context.Background())
	cmd, _ := commandUntil(ctx, t, argv(addr))
	t.Cleanup(func() { interrupt(); _ = cmd.Wait() })
	require.NoError(t, cmd.Start())
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	}, patience, poll)
	return "http://" + addr + "/mcp"
}

// An owner has a data folder, with its node running.
type owner struct{ surety, dir string }

func newOwner(t testing.TB, surety string) owner {
	o := owner{surety, t.TempDir()}
	serve(t, func(addr string) []string { return o.argv("node", "--http", addr) })
	return o
}

func (o owner) argv(args ...string) []string {
	return append([]string{o.surety, "--dir", o.dir}, args...)
}

// gate serves a server over HTTP, with the default policy.
func (o owner) gate(t testing.TB, server ...string) string {
	return serve(t, func(addr string) []string { return append(o.argv("gate", "--http", addr), server...) })
}
