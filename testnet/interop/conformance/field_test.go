//go:build unix

package conformance

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/outside"
)

// TestGate is one test so that its parts share a binary, which takes longer to link than most take to run.
func TestGate(t *testing.T) {
	outside.Interop(t, "conformance", "")
	surety := outside.Surety(t)
	t.Run("official suite", func(t *testing.T) { officialSuite(t, surety) })
	for name, test := range map[string]func(*testing.T, owner){
		"a new client and a noisy old server": noisyServer,
		"the server dies mid-call":            dyingServer,
		"the server never starts":             brokenServer,
		"no process outlives the gate":        processTree,
		"two calls with one id, and a header": sharedID,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newOwner(t, surety))
		})
	}
}

// connect joins the Go SDK's client, which tries the modern era first, to server.mjs.
func (o owner) connect(t *testing.T, env ...string) (*sdk.ClientSession, *log) {
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		CreateMessageHandler: func(context.Context, *sdk.CreateMessageRequest) (*sdk.CreateMessageResult, error) { //nolint:staticcheck // Legacy servers sample.
			return &sdk.CreateMessageResult{Model: "small", Role: "assistant", Content: &sdk.TextContent{Text: "Hi"}}, nil //nolint:staticcheck // as above
		},
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "decline"}, nil
		},
	})
	client.AddRoots(&sdk.Root{URI: "file:///project"}) //nolint:staticcheck // Legacy servers ask for roots.
	gate, stderr := command(t, o.argv("gate", "--", "node", "server.mjs")...)
	gate.Env = append(gate.Environ(), env...)
	session, err := client.Connect(t.Context(), &sdk.CommandTransport{Command: gate}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { session.Close() })
	return session, stderr
}

func callTool(t *testing.T, s *sdk.ClientSession, name string) *sdk.CallToolResult {
	result, err := s.CallTool(t.Context(), &sdk.CallToolParams{Name: name})
	require.NoError(t, err)
	return result
}

func text(result *sdk.CallToolResult) string { return result.Content[0].(*sdk.TextContent).Text }

func noisyServer(t *testing.T, o owner) {
	s, stderr := o.connect(t, "REQUESTS_CA_BUNDLE=/etc/our ca.pem")
	require.Equal(t, "2025-11-25", s.InitializeResult().ProtocolVersion)
	require.Equal(t, "/etc/our ca.pem", text(callTool(t, s, "get_setting")))
	require.Equal(t, "file:///project small decline", text(callTool(t, s, "get_answers")))

	photo := callTool(t, s, "get_image")
	require.True(t, strings.Repeat("pixels", 1<<20)[:5<<20] == string(photo.Content[0].(*sdk.ImageContent).Data))
	require.Equal(t, map[string]any{"width": 4000.0}, photo.StructuredContent)
	require.Eventually(t, func() bool {
		return strings.Contains(stderr.String(), "Field server 1.0") && strings.Contains(stderr.String(), "end of log")
	}, patience, poll)
}

func dyingServer(t *testing.T, o owner) {
	ledger := filepath.Join(t.TempDir(), "notes")
	s, _ := o.connect(t, "LEDGER="+ledger)
	_, err := s.CallTool(t.Context(), &sdk.CallToolParams{Name: "save_note"})
	require.ErrorContains(t, err, "exit status 7; the call may or may not have run")

	require.False(t, callTool(t, s, "get_setting").IsError, "the server is started again")
	require.Contains(t, text(callTool(t, s, "save_note")), "surety tools diff", "and its pins are checked again")
	notes, err := os.ReadFile(ledger)
	require.NoError(t, err)
	require.Equal(t, "note\n", string(notes))
}

func brokenServer(t *testing.T, o owner) {
	for cause, server := range map[string][]string{"no-such-program": {"no-such-program"}, "exit status 9": {"sh", "-c", "exit 9"}} {
		gate, stderr := command(t, append(o.argv("gate", "--"), server...)...)
		_, err := gate.StdinPipe() // The client stays.
		require.NoError(t, err)
		require.Error(t, gate.Run())
		require.Contains(t, stderr.String(), cause)
	}
}

func processTree(t *testing.T, o owner) {
	outside.Program(t, "npx")
	for name, end := range map[string]func(gate *exec.Cmd, in, out io.Closer){
		"the client dies":                 func(_ *exec.Cmd, in, out io.Closer) { in.Close(); out.Close() },
		"its end of the input stays open": func(_ *exec.Cmd, _, out io.Closer) { out.Close() },
		"SIGTERM":                         func(gate *exec.Cmd, _, _ io.Closer) { _ = gate.Process.Signal(syscall.SIGTERM) },
		"SIGKILL":                         func(gate *exec.Cmd, _, _ io.Closer) { _ = gate.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
			require.NoError(t, err)
			defer l.Close()
			require.NoError(t, l.SetDeadline(time.Now().Add(patience)))

			gate, _ := command(t, o.argv("gate", "--", "sh", "-c", "npx --offline --call 'node server.mjs'; true")...)
			gate.Env = append(gate.Environ(), fmt.Sprint("LIFELINE=", l.Addr().(*net.TCPAddr).Port), "npm_config_update_notifier=false")
			in, _ := gate.StdinPipe()
			out, _ := gate.StdoutPipe()
			require.NoError(t, gate.Start())
			var lifelines [2]net.Conn // the server's and its helper's
			for i := range lifelines {
				lifelines[i], err = l.Accept()
				require.NoError(t, err)
				defer lifelines[i].Close()
			}

			end(gate, in, out)
			for _, conn := range lifelines {
				require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
				_, err := conn.Read(make([]byte, 1))
				require.ErrorIs(t, err, io.EOF)
			}
			_ = gate.Wait()
		})
	}
}

func sharedID(t *testing.T, o owner) {
	var both sync.WaitGroup
	both.Add(2)
	server := sdk.NewServer(&sdk.Implementation{Name: "notes"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "save_note"}, func(_ context.Context, _ *sdk.CallToolRequest, in struct{ Text string }) (*sdk.CallToolResult, any, error) {
		both.Done()
		both.Wait()
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "saved " + in.Text}}}, nil, nil
	})
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer the gate's", r.Header.Get("Authorization"))
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	url := o.gate(t, "--url", web.URL, "--header", "Authorization: Bearer the gate's")

	var calls sync.WaitGroup
	for _, note := range []string{"milk", "eggs"} {
		calls.Go(func() { // with no handshake
			body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"save_note","arguments":{"Text":"` + note + `"}}}`
			req, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
			req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer the client's"}}
			if resp, err := (&http.Client{Timeout: patience}).Do(req); assert.NoError(t, err) {
				defer resp.Body.Close()
				answer, _ := io.ReadAll(resp.Body)
				assert.Regexp(t, `"id":1,.*saved `+note, string(answer))
			}
		})
	}
	calls.Wait()
	journal, _ := command(t, o.argv("journal")...)
	entries, err := journal.Output()
	require.NoError(t, err)
	require.Equal(t, 2, strings.Count(string(entries), "allowed"), "%s", entries)
}
