package install

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"github.com/tailscale/hujson"
)

var gate = Gate{Program: "/opt/my tools/surety"}

const config = `// my servers
{
	"theme": "dark", /* not ours */
	"mcpServers": {
		"files": {
			"command": "npx", // the launcher
			"args": [
				// the package
				"-y",
				"server-filesystem",
			],
			"env": {"KEY": "k"},
		},
		"inline": {"command": "uvx", "args": ["git", "--", "."]},
		"bare": {
			"command": "C:\\tools\\notes.exe" // no arguments
		},
		"remote": {
			"type": "http",
			"url": "https://mcp.example/mcp?key=hunter2",
			"headers": {
				// rotate monthly
				"Authorization": "Bearer ${TOKEN}",
				"X-Team": "blue"
			}
		},
		"open": {"url": "https://open.example/mcp"}
	},
	"projects": {"/src": {"mcpServers": {"db": {"command":"db","args":["-r"]}}}}
} // the end`

type server struct {
	Type, Command, URL string
	Args               []string
	Env                map[string]string
}

func servers(t *testing.T, text []byte) map[string]server {
	standard, err := hujson.Standardize([]byte(strings.TrimPrefix(string(text), "\ufeff") + "\n"))
	require.NoError(t, err)
	var file struct{ MCPServers map[string]server }
	require.NoError(t, json.Unmarshal(standard, &file, json.MatchCaseInsensitiveNames(true)))
	return file.MCPServers
}

func TestWrapAndUnwrap(t *testing.T) {
	for name, text := range map[string]string{
		"as it is": config,
		"windows":  "\ufeff" + strings.ReplaceAll(config, "\n", "\r\n"),
	} {
		t.Run(name, func(t *testing.T) {
			wrapped, changes, err := rewrite([]byte(text), gate.Wrap)
			require.NoError(t, err)
			require.Len(t, changes, 6)
			require.NotContains(t, changes[3].Before+changes[3].After, "hunter2")
			require.Equal(t, map[string]server{
				"files":  {Command: gate.Program, Args: []string{"gate", "--", "npx", "-y", "server-filesystem"}, Env: map[string]string{"KEY": "k"}},
				"inline": {Command: gate.Program, Args: []string{"gate", "--", "uvx", "git", "--", "."}},
				"bare":   {Command: gate.Program, Args: []string{"gate", "--", `C:\tools\notes.exe`}},
				"remote": {Type: "stdio", Command: gate.Program, Args: []string{"gate"}, Env: map[string]string{
					"SURETY_URL": "https://mcp.example/mcp?key=hunter2", "SURETY_HEADER_1": "Authorization: Bearer ${TOKEN}", "SURETY_HEADER_2": "X-Team: blue"}},
				"open": {Command: gate.Program, Args: []string{"gate"}, Env: map[string]string{"SURETY_URL": "https://open.example/mcp"}},
			}, servers(t, wrapped))
			comment := regexp.MustCompile(`(//|/\*) [a-z ]+`)
			require.Equal(t, comment.FindAllString(text, -1), comment.FindAllString(string(wrapped), -1))
			require.Equal(t, strings.Contains(text, "\r"), !regexp.MustCompile(`[^\r]\n`).Match(wrapped), "line ends are not mixed")

			again, _, err := rewrite(wrapped, gate.Wrap)
			require.NoError(t, err)
			require.Equal(t, string(wrapped), string(again))
			restored, _, err := rewrite(wrapped, gate.Unwrap)
			require.NoError(t, err)
			require.Equal(t, text, string(restored))
		})
	}
}

func TestEntriesThatStay(t *testing.T) {
	for entry, why := range map[string]string{
		`{"type":"sse","url":"https://a.example/x"}`:            "another transport",
		`{"url":"https://a.example/sse"}`:                       "another transport",
		`{"url":"https://a.example","oauth":{"clientId":"c"}}`:  `"oauth"`,
		`{"url":"https://a.example","headers":{"A":"a","B":1}}`: "not a string",
		`{"command":"npx -y server"}`:                           `move them to "args"`,
		`{"command":"a","args":"b"}`:                            "not a list",
		`{"command":"a","sandboxEnabled":true}`:                 "sandbox",
		`{"command":"surety","args":["gate","--","a"]}`:         "already",
		`null`: "neither",
	} {
		text := `{"servers":{"a":` + entry + `}}`
		out, changes, err := rewrite([]byte(text), gate.Wrap)
		require.NoError(t, err)
		require.Equal(t, text, string(out))
		require.Contains(t, changes[0].Skipped, why)
	}
}

func TestAMovedProgramIsFollowed(t *testing.T) {
	out, _, err := rewrite([]byte(`{"mcpServers":{"a":{"command":"/gone/surety","args":["gate","--budget","5","--","a"]}}}`), gate.Wrap)
	require.NoError(t, err)
	require.Equal(t, server{Command: gate.Program, Args: []string{"gate", "--budget", "5", "--", "a"}}, servers(t, out)["a"])
}

func TestApply(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "dotfile"), filepath.Join(dir, "mcp.json")
	require.NoError(t, os.WriteFile(target, []byte(config), 0o600))
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	stale, plan := Prepare(Config{Path: link}, gate.Wrap), Prepare(Config{Path: link}, gate.Wrap)
	plan.Apply()
	require.Empty(t, plan.Problem)
	backup, err := os.ReadFile(plan.Backup)
	require.NoError(t, err)
	require.Equal(t, config, string(backup))
	written, err := os.ReadFile(target)
	require.NoError(t, err)
	require.Equal(t, gate.Program, servers(t, written)["files"].Command)

	stale.Apply()
	require.Contains(t, stale.Problem, "changed meanwhile")
}

func TestFilesThatStay(t *testing.T) {
	for text, why := range map[string]string{
		"{\n\"mcpServers\": {\"a\" 1}}": "line 2",
		"\xff\xfe{\x00}\x00":            "UTF-16",
		strings.Repeat("[", 1<<20):      "nests",
	} {
		_, _, err := rewrite([]byte(text), gate.Wrap)
		require.ErrorContains(t, err, why)
	}
}

// Whatever parses still parses after either edit.
func FuzzRewrite(f *testing.F) {
	f.Add(config)
	f.Add(`{"servers":{"a":{"command":"surety","args":["gate",/*c*/"--","a",//d` + "\n" + `"b"],"env":{"SURETY_URL":"u","X":1}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, edit := range []Edit{gate.Wrap, gate.Unwrap} {
			if out, _, err := rewrite([]byte(text), edit); err == nil {
				_, _, err = rewrite(out, edit)
				require.NoError(t, err, "%s", out)
			}
		}
	})
}
