// Package mcp_test runs the network by hand: each node is a `surety node`
// process, the server is npm's server-everything and the client is the official
// TypeScript SDK, whose calls `surety gate` signs.
package mcp_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/outside"
	"github.com/surety-network/surety/trust"
)

// script is a Node.js program that speaks in lines.
type script struct {
	t   *testing.T
	in  io.Writer
	out *bufio.Reader
}

func startScript(t *testing.T, name string, args ...string) script {
	cmd := exec.Command("node", append([]string{outside.Interop(t, "mcp", name)}, args...)...)
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	return script{t, in, bufio.NewReader(out)}
}

func (s script) line() string {
	line, err := s.out.ReadString('\n')
	require.NoError(s.t, err)
	return strings.TrimSpace(line)
}

func (s script) ask(request string) string {
	fmt.Fprintln(s.in, request)
	return s.line()
}

func TestFromRegistrationToRevocation(t *testing.T) {
	const sum = `{"tool":"get-sum","arguments":{"a":2,"b":3}}`
	challenge := filepath.Join(t.TempDir(), "challenge")
	everything := startScript(t, "everything.js", challenge).line()
	cluster := &testnet.Cluster{Dir: t.TempDir(), Program: outside.Surety(t)}
	t.Cleanup(func() { require.NoError(t, cluster.Close()) })
	nodes, err := cluster.Grow(t.Context(), 3)
	require.NoError(t, err)
	a, b, c := nodes[0], nodes[1], nodes[2]
	surety := func(n *testnet.Node, args ...string) []byte {
		t.Helper()
		var stderr bytes.Buffer
		cmd := exec.Command(cluster.Program, append([]string{"--dir", n.Config.Dir}, args...)...)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		require.NoError(t, err, "%s%s", out, &stderr)
		return out
	}
	var bot, stranger client.Registered
	hasStatus := func(n *testnet.Node, agent client.Registered, status trust.Status) {
		t.Helper()
		require.Eventually(t, func() bool {
			v, err := n.Verify(t.Context(), agent.ID, nil)
			return err == nil && v.Status == status
		}, time.Minute, 20*time.Millisecond)
	}
	connect := func(home *testnet.Node, agent string) script {
		return startScript(t, "client.js", cluster.Program, "gate", "--dir", home.Config.Dir, "--url", c.URL+"/gw/everything/mcp", "--as", agent)
	}

	require.NoError(t, json.Unmarshal(surety(a, "agent", "register", "bot", "--mcp-url", everything, "--json"), &bot))
	require.NoError(t, os.WriteFile(challenge, []byte(bot.Challenge.Content), 0o600))
	surety(a, "agent", "domain-check", "bot")
	require.Regexp(t, `Tools scanned: \d\d\. Result: (ok|warn)`, string(surety(a, "agent", "scan", "bot")))
	require.Contains(t, string(surety(a, "agent", "test", "bot", "--seed", "1")), "Passed 30 of 30")
	require.NoError(t, json.Unmarshal(surety(b, "agent", "register", "bot", "--json"), &stranger))
	hasStatus(c, bot, trust.Good)
	hasStatus(c, stranger, trust.Good)
	require.Contains(t, string(surety(c, "verify", bot.DID, "--trust", a.DID)), "level   1")

	surety(c, "expose", "everything", "--", "node", outside.Interop(t, "mcp", "node_modules/@modelcontextprotocol/server-everything/dist/index.js"))
	surety(c, "allow", "everything", "--issuer", a.DID, "--tools", "echo,get-sum")
	sdk := connect(a, "bot")
	require.JSONEq(t, `{"tools":["echo","get-sum"]}`, sdk.ask(`{}`))
	require.Contains(t, sdk.ask(sum), "is 5")
	require.Contains(t, sdk.ask(`{"tool":"echo","arguments":{"message":"hello"}}`), "Echo: hello")
	require.Contains(t, sdk.ask(`{"tool":"get-env"}`), `"error"`)
	require.Contains(t, connect(b, "bot").ask(sum), "no grant names them")
	_, err = c.Client("").Raw(t.Context(), http.MethodPost, "/gw/everything/mcp", struct{}{})
	require.True(t, client.Is(err, http.StatusUnauthorized), err)

	require.NoError(t, c.Kill())
	require.NoError(t, c.Start(t.Context()))
	require.Contains(t, sdk.ask(sum), "is 5", "the client's session outlasts the gateway's crash")
	require.Regexp(t, `everything +echo +\w+ +1 `, string(surety(c, "journal", "report")))
	surety(c, "journal", "verify")

	// B misses the revocation, and learns it from C with A gone.
	require.NoError(t, b.Stop())
	surety(a, "revoke", "bot")
	hasStatus(c, bot, trust.Revoked)
	require.Contains(t, sdk.ask(sum), "revoked")
	require.NoError(t, a.Kill())
	require.NoError(t, c.Kill())
	require.NoError(t, c.Start(t.Context()))
	testnet.Join(c)(b)
	require.NoError(t, b.Start(t.Context()))
	hasStatus(b, bot, trust.Revoked)
	require.Contains(t, connect(b, bot.AgentFile).ask(sum), "the agent's status is revoked")
}
