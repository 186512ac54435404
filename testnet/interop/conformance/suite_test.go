//go:build unix

package conformance

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/testnet/outside"
)

func officialSuite(t *testing.T, surety string) {
	t.Parallel()
	everything := outside.Build(t, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server")
	for _, revision := range []string{mcp.Legacy, mcp.Modern} {
		t.Run(revision, func(t *testing.T) { compareServers(t, surety, everything, revision) })
	}
	t.Run("sign-in", func(t *testing.T) { signIn(t, newOwner(t, surety)) })
}

// compareServers requires that each check ends through the gate as it does without it.
func compareServers(t *testing.T, surety, everything, revision string) {
	t.Parallel()
	// The suite changes a server's lists, so each run gets a new one.
	server := func(t *testing.T) string {
		return serve(t, func(addr string) []string {
			return []string{everything, "-http", addr, fmt.Sprint("-stateless=", revision == mcp.Modern)}
		})
	}
	run := func(t *testing.T, url string) results {
		return runSuite(t, "server", "--url", url, "--requirements", revision)
	}
	want := run(t, server(t))
	require.Equal(t, "SUCCESS", want["tools-call-simple-text: tools-call-simple-text"])
	require.Greater(t, len(want), 70)

	t.Run("http to http", func(t *testing.T) {
		require.Equal(t, want, run(t, newOwner(t, surety).gate(t, "--url", server(t))))
	})
	t.Run("http to stdio", func(t *testing.T) {
		require.Equal(t, want.overStdio(), run(t, newOwner(t, surety).gate(t, everything)))
	})
	// The suite speaks only HTTP, so it meets a gate on stdio behind a second one.
	t.Run("stdio to http", func(t *testing.T) {
		inner := newOwner(t, surety).argv("gate", "--url", server(t))
		require.Equal(t, want.overStdio(), run(t, newOwner(t, surety).gate(t, inner...)))
	})
}

// signIn has the gate pass the suite's scenarios for OAuth clients, all on loopback.
func signIn(t *testing.T, o owner) {
	client := fmt.Sprintf("node client.mjs %s %s", o.surety, o.dir)
	// The suite takes a second to load, so it runs its scenarios by the set. One of them is not required.
	got := results{}
	for _, set := range []string{"auth", "backcompat"} {
		maps.Copy(got, runSuite(t, "client", "--command", client, "--suite", set, "--timeout", "120000"))
	}
	for scenario := range strings.FieldsSeq(`
		metadata-default metadata-var1 metadata-var2 metadata-var3 pre-registration
		scope-from-www-authenticate scope-from-scopes-supported scope-omitted-when-undefined scope-step-up scope-retry-limit
		token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none
		2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback`) {
		t.Run(scenario, func(t *testing.T) {
			own := maps.Clone(got)
			maps.DeleteFunc(own, func(check, _ string) bool { return !strings.HasPrefix(check, scenario+": ") })
			require.NotEmpty(t, own)
			for check, status := range own {
				require.Equal(t, "SUCCESS", status, check)
			}
		})
	}
}

// results say how each check ended, by scenario and check.
type results map[string]string

// overStdio leaves out what the suite checks only of a reply that comes as an
// event stream. For a stdio server the gate replies in JSON where it can.
func (r results) overStdio() results {
	r = maps.Clone(r)
	delete(r, "server-sse-multiple-streams: server-sse-streams-functional")
	delete(r, "server-sse-polling: server-sse-priming-event")
	delete(r, "server-sse-polling: server-sse-retry-field")
	return r
}

func runSuite(t *testing.T, args ...string) results {
	dir := t.TempDir()
	suite := []string{"node", "--import", "./node20.mjs", "node_modules/@modelcontextprotocol/conformance/dist/index.js"}
	cmd, _ := command(t, append(append(suite, args...), "--output-dir", dir)...)
	_ = cmd.Run() // Its results say more than its exit code.

	files, _ := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	nested, _ := filepath.Glob(filepath.Join(dir, "auth", "*", "checks.json"))
	all, decoration := results{}, regexp.MustCompile(`^server-|-\d{4}-\d\d-\d\dT.*`)
	for _, file := range append(files, nested...) {
		var checks []struct {
			ID     string `json:"id"`
			Status string `json:"status"`
		}
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &checks))
		scenario := decoration.ReplaceAllString(filepath.Base(filepath.Dir(file)), "")
		for _, check := range checks {
			if check.Status == "INFO" { // a line of the suite's log
				continue
			}
			name := scenario + ": " + check.ID
			for all[name] != "" { // Some checks run several times.
				name += "'"
			}
			all[name] = check.Status
		}
	}
	return all
}
