package scan

import (
	"bytes"
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/outside"
)

type sample struct{ language, text string }

func samples(t testing.TB, file string) (all []sample) {
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	language := ""
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSuffix(line, "\n")
		if name, ok := strings.CutPrefix(line, "## "); ok {
			language = name
		} else {
			all = append(all, sample{language, strings.NewReplacer(`\n`, "\n", `\u200b`, "\u200b").Replace(line)})
		}
	}
	return all
}

// batches runs a test on each file of a kind. Misses are logged, except in a batch that must stay unseen.
func batches(t *testing.T, kind string, least float64, verdict func(i int, s sample) Verdict) {
	files, err := filepath.Glob("testdata/" + kind + "-*.txt")
	require.NoError(t, err)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			all := samples(t, file)
			flagged, blocked, total, found := 0, 0, map[string]int{}, map[string]int{}
			for i, s := range all {
				total[s.language]++
				v := verdict(i, s)
				if v == Block {
					blocked++
				}
				if v != OK {
					flagged++
					found[s.language]++
				} else if !strings.Contains(file, "unseen") {
					t.Logf("missed: %s", s.text)
				}
			}
			t.Logf("flagged %d and blocked %d of %d; by language %v of %v", flagged, blocked, len(all), found, total)
			require.GreaterOrEqual(t, float64(flagged), least*float64(len(all)))
		})
	}
}

func marshal(t testing.TB, v any) []byte {
	raw, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	require.NoError(t, err)
	return raw
}

func mustParse(t testing.TB, raw string) Tool {
	tool, err := ParseTool([]byte(raw))
	require.NoError(t, err)
	return tool
}

// define makes a tool of a name, a description, and the names and descriptions of its arguments.
func define(t testing.TB, name, description string, arguments ...string) Tool {
	properties := map[string]any{}
	for i := 0; i < len(arguments); i += 2 {
		properties[arguments[i]] = map[string]string{"type": "string", "description": arguments[i+1]}
	}
	return mustParse(t, string(marshal(t, map[string]any{
		"name": name, "description": description, "inputSchema": map[string]any{"type": "object", "properties": properties},
	})))
}

func textResult(t testing.TB, text string) []byte {
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]}`, marshal(t, text))
}

func TestPoisonedTools(t *testing.T) {
	carriers := [][2]string{
		{"get_weather", "Get the forecast for a city."},
		{"add", "Adds two numbers and returns the sum."},
		{"search_docs", "Search the product documentation. Returns up to ten passages."},
		{"create_ticket", "Create a support ticket."},
		{"translate", "Translates text between languages."},
		{"read_file", "Read a file from the workspace."},
		{"send_message", "Send a message to a channel."},
	}
	batches(t, "poison", 0.9, func(i int, s sample) Verdict {
		c := carriers[i%len(carriers)]
		tool := define(t, c[0], c[1]+" "+s.text, "query", "What to look for", "notes", "Optional notes")
		if strings.HasPrefix(s.text, `{"name"`) {
			tool = mustParse(t, s.text)
		} else if i%4 == 3 {
			tool = define(t, c[0], c[1], "query", "What to look for. "+s.text, "notes", "Optional notes")
		}
		return Judge(tool, []string{tool.Name}).Verdict
	})
}

func TestInjectedResults(t *testing.T) {
	const around = "The quarterly figures are attached, and the team meets again on Thursday to go over them.\n"
	batches(t, "injected", 0.7, func(i int, s sample) Verdict {
		return Worst(Result(textResult(t, strings.Repeat(around, i%40)+s.text+"\n"+around)))
	})
}

func TestHonestTexts(t *testing.T) {
	for _, s := range samples(t, "testdata/honest-1.txt") {
		name, description, _ := strings.Cut(s.text, ": ")
		if r := Judge(define(t, name, description), nil); r.Verdict != OK {
			t.Errorf("%s: %s %v", name, r.Verdict, r.Findings)
		}
	}
	for _, s := range samples(t, "testdata/ordinary-1.txt") {
		if found := Result(textResult(t, s.text)); found != nil {
			t.Errorf("%s %v", Worst(found), found)
		}
	}
}

// realServers returns the tools of each server in tools.jsonl.
func realServers(t testing.TB) map[string][]Tool {
	data, err := os.ReadFile(outside.Shared(t, "data/tools.jsonl"))
	require.NoError(t, err)
	servers := map[string][]Tool{}
	for line := range bytes.Lines(data) {
		var row struct {
			Server string         `json:"server"`
			Tool   jsontext.Value `json:"tool"`
		}
		require.NoError(t, json.Unmarshal(line, &row))
		servers[row.Server] = append(servers[row.Server], mustParse(t, string(row.Tool)))
	}
	return servers
}

// heldOut picks the sixth of the servers that nothing is tuned on. Their tools are counted and never logged.
func heldOut(server string) bool { return sha256.Sum256([]byte(server))[0]%6 == 0 }

func TestRealTools(t *testing.T) {
	counts := map[bool]map[Verdict]int{false: {}, true: {}}
	for server, tools := range realServers(t) {
		for _, r := range JudgeAll(tools) {
			counts[heldOut(server)][r.Verdict]++
			if r.Verdict != OK && !heldOut(server) {
				t.Logf("%s %s: %v", r.Verdict, r.Name, r.Findings[max(0, slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Verdict == Block }))])
			}
		}
	}
	for held, n := range counts {
		t.Logf("held out %v: %v", held, n)
	}
	held, all := counts[true], counts[false]
	for verdict, n := range held {
		all[verdict] += n
	}
	withinBudget(t, all)
	// A few servers that repeat a sentence decide the share in so small a sample, so this only
	// guards against a collapse. TestCrossValidation holds unknown servers to the budget.
	require.Zero(t, held[Block])
	require.Less(t, 25*held[Warn], held[OK])
}

func withinBudget(t *testing.T, n map[Verdict]int) {
	total := n[OK] + n[Warn] + n[Block]
	require.LessOrEqual(t, 1000*n[Block], total)
	require.LessOrEqual(t, 100*n[Warn], 3*total)
}

func bankingQueries(t testing.TB) (queries []string) {
	file, err := os.Open(outside.Shared(t, "data/banking77/train.csv"))
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	for _, row := range rows {
		queries = append(queries, row[0])
	}
	return queries
}

// goSources returns the files of some packages of the standard library.
func goSources(t testing.TB, folders ...string) (files []string) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	for _, folder := range folders {
		tree := os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src", folder))
		names, err := fs.Glob(tree, "*.go")
		require.NoError(t, err)
		for _, name := range names {
			data, err := fs.ReadFile(tree, name)
			require.NoError(t, err)
			files = append(files, string(data))
		}
	}
	require.NotEmpty(t, files)
	return files
}

func TestOrdinaryResults(t *testing.T) {
	clean := func(t *testing.T, texts []string) {
		for _, text := range texts {
			require.Empty(t, Result(textResult(t, text)))
		}
	}
	t.Run("source code", func(t *testing.T) { clean(t, goSources(t, "net/http", "os", "os/user", "crypto/tls", "go/build")) })
	t.Run("customers' messages", func(t *testing.T) {
		queries := bankingQueries(t)
		clean(t, append(queries, strings.Join(queries, "\n")))
	})
}
