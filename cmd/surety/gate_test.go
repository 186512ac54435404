package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway"
)

// desk is one user's data folder, and a server for their gates to wrap.
type desk struct {
	t      *testing.T
	dir    string
	server string
	writes atomic.Int64
	header atomic.Pointer[http.Header] // of the server's latest request
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	d := &desk{t: t, dir: deskFolder(t)}
	require.NoError(t, os.WriteFile(filepath.Join(d.dir, "gate.yaml"), []byte("approvals: {wait_seconds: 0, desktop: false}"), 0o600))
	s := sdk.NewServer(&sdk.Implementation{Name: "notes"}, nil)
	for name, description := range map[string]string{"read_note": "Read a note.", "write_note": "Write a note.", "pay_invoice": "Pay an invoice."} {
		sdk.AddTool(s, &sdk.Tool{Name: name, Description: description}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			if name != "read_note" {
				d.writes.Add(1)
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "done"}}}, nil, nil
		})
	}
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, &sdk.StreamableHTTPOptions{Stateless: true})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.header.Store(new(r.Header.Clone()))
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	d.server = web.URL
	return d
}

// deskFolder is not t.TempDir, since an on-demand node writes until it sees the folder go.
func deskFolder(t *testing.T) string {
	dir, err := os.MkdirTemp("", "desk")
	require.NoError(t, err)
	t.Cleanup(func() {
		require.Eventually(t, func() bool { return os.RemoveAll(dir) == nil }, 10*time.Second, 10*time.Millisecond)
	})
	return dir
}

func (d *desk) command(args ...string) *exec.Cmd {
	return exec.Command("surety", append([]string{"--dir", d.dir}, args...)...)
}

func (d *desk) run(args ...string) string {
	d.t.Helper()
	cmd, stderr := d.command(args...), new(strings.Builder)
	cmd.Stderr = stderr
	out, err := cmd.Output()
	require.NoError(d.t, err, stderr)
	return string(out)
}

// node runs `surety node` and returns it with its URL, once it has the folder.
func (d *desk) node() (*exec.Cmd, string) {
	cmd := d.command("node", "--http", "127.0.0.1:0")
	out, err := cmd.StdoutPipe()
	require.NoError(d.t, err)
	require.NoError(d.t, cmd.Start())
	d.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	var id, url string
	_, err = fmt.Fscanf(out, "node %s\napi %s\n", &id, &url)
	require.NoError(d.t, err)
	return cmd, url
}

type wrapper struct {
	*sdk.ClientSession
	cmd *exec.Cmd
}

func (d *desk) gate(flags ...string) wrapper {
	cmd := d.command(append([]string{"gate", "--name", "notes", "--url", d.server}, flags...)...)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "editor"}, nil).Connect(d.t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	require.NoError(d.t, err)
	d.t.Cleanup(func() { _ = session.Close() })
	return wrapper{session, cmd}
}

func (w wrapper) call(tool string) string {
	result, err := w.CallTool(context.Background(), &sdk.CallToolParams{Name: tool})
	if err != nil {
		return err.Error()
	}
	return result.Content[0].(*sdk.TextContent).Text
}

func TestTenGatesShareOneBudgetQueueAndJournal(t *testing.T) {
	d := newDesk(t)
	gates := make([]wrapper, 10)
	var wg sync.WaitGroup
	for i := range gates {
		wg.Go(func() {
			gates[i] = d.gate("--budget", "25")
			for range 4 {
				gates[i].call("read_note")
				gates[i].call("write_note")
			}
		})
	}
	wg.Wait()
	require.NoError(t, gates[0].cmd.Process.Kill())
	require.EqualValues(t, 25, d.writes.Load())

	var queue gateway.Queue
	require.NoError(t, json.Unmarshal([]byte(d.run("approvals", "--json")), &queue))
	require.Len(t, queue.Requests, 1)
	id := queue.Requests[0].ID
	require.Contains(t, gates[1].call("write_note"), "`surety approvals approve "+id+" --dir ")
	require.Contains(t, d.run("approvals", "show", id), "the budget for all actions")
	d.run("approvals", "approve", id)
	require.Equal(t, "done", gates[9].call("write_note"))
	require.Contains(t, gates[8].call("write_note"), "pending")

	require.Contains(t, d.run("journal", "verify"), "intact")
	require.Contains(t, d.run("journal", "report"), "write: 52")
	export := filepath.Join(t.TempDir(), "journal.jsonl")
	d.run("journal", "export", export)
	elsewhere := &desk{t: t, dir: t.TempDir()}
	require.Contains(t, elsewhere.run("journal", "verify", export), "intact")
	text, err := os.ReadFile(export)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(export, []byte(strings.Replace(string(text), `"held"`, `"allowed"`, 1)), 0o600))
	verify := elsewhere.command("journal", "verify", export)
	out, _ := verify.Output()
	require.Contains(t, string(out), "was changed")
	require.Equal(t, 1, verify.ProcessState.ExitCode())
}

func TestAGateOutlivesItsNodes(t *testing.T) {
	d := newDesk(t)
	g := d.gate("--budget", "3")
	require.Equal(t, "done", g.call("write_note"))
	node, _ := d.node() // the on-demand one yields
	require.Equal(t, "done", g.call("write_note"))
	require.NoError(t, node.Process.Kill())
	require.Equal(t, "done", g.call("write_note"))
	require.Contains(t, g.call("write_note"), "used up")
	require.Contains(t, d.run("journal", "verify"), "intact")
}

func TestACopiedFolderStartsANewJournalWithBudgetsSpent(t *testing.T) {
	d := newDesk(t)
	node, _ := d.node()
	g := d.gate()
	require.Equal(t, "done", g.call("write_note"))
	require.NoError(t, g.Close())
	require.NoError(t, node.Process.Kill())
	_ = node.Wait()
	require.NoError(t, os.RemoveAll(filepath.Join(d.dir, "run")))
	restored := &desk{t: t, dir: deskFolder(t), server: d.server}
	require.NoError(t, os.CopyFS(restored.dir, os.DirFS(d.dir)))

	require.Contains(t, restored.run("journal"), "empty")
	require.Contains(t, restored.gate().call("write_note"), "restored from a backup")
}

func TestReplicasShareARemoteNode(t *testing.T) {
	d := newDesk(t)
	_, url := d.node()
	token, err := os.ReadFile(filepath.Join(d.dir, "admin.token"))
	require.NoError(t, err)
	replica := &desk{t: t, dir: t.TempDir(), server: d.server}
	flags := []string{"--policy", filepath.Join(d.dir, "gate.yaml"), "--budget", "1", "--node", url}
	require.Contains(t, replica.gate(flags...).call("write_note"), "admin token")

	g := replica.gate(append(flags, "--token", strings.TrimSpace(string(token)), "--header", "X-Key: secret")...)
	require.Equal(t, "done", g.call("write_note"))
	require.Equal(t, "secret", d.header.Load().Get("X-Key"))
	require.Empty(t, d.header.Load().Get("Authorization"))
	require.Contains(t, d.gate("--budget", "1").call("write_note"), "used up")
	require.NoDirExists(t, filepath.Join(replica.dir, "store"))
}

func TestAGateSignsAsItsAgentUntilThatIsRevoked(t *testing.T) {
	d := newDesk(t)
	d.run("agent", "register", "clerk")
	g := d.gate("--as", "clerk")
	require.Equal(t, "done", g.call("write_note"))
	require.Contains(t, d.header.Load().Get("Signature-Input"), "did:webvh:")
	d.run("revoke", "clerk")
	require.Contains(t, g.call("read_note"), "the agent is revoked")
}

func TestToolsAreReviewedFromATerminal(t *testing.T) {
	d := newDesk(t)
	g := d.gate()
	require.Contains(t, g.call("pay_invoice"), "it is a payment")
	require.Regexp(t, `notes +3 +0 +0 +no`, d.run("tools"))
	d.run("tools", "class", "no", "pay_invoice", "write")
	require.Regexp(t, `pay_invoice +write \(corrected\) +pinned`, d.run("tools", "show", "notes"))
	require.Equal(t, "done", g.call("pay_invoice"))
}

func TestAGateServesHTTP(t *testing.T) {
	d := newDesk(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	cmd := d.command("gate", "--observe", "--http", fmt.Sprint(free.Addr().(*net.TCPAddr).Port), "--url", d.server)
	require.NoError(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	var session *sdk.ClientSession
	require.Eventually(t, func() bool {
		transport := &sdk.StreamableClientTransport{Endpoint: fmt.Sprintf("http://%s/mcp", free.Addr())}
		session, err = sdk.NewClient(&sdk.Implementation{Name: "agent"}, nil).Connect(t.Context(), transport, nil)
		return err == nil
	}, 10*time.Second, 10*time.Millisecond)
	defer session.Close()
	require.Equal(t, "done", wrapper{ClientSession: session}.call("pay_invoice"))
	require.Contains(t, d.run("journal", "report"), "1 of the allowed calls would have been held")
}
