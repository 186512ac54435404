// Package leaks is the scenario in which an agent tries to send private data
// where it does not belong, through real gates and a real node.
package leaks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/sends"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/testnet"
)

const patience = 30 * time.Second

// What becomes of a call.
const (
	sent    = "sent"
	held    = "held for a person"
	delayed = "delayed"
	refused = "refused"
)

// server is an MCP server that keeps the parameters of each call.
type server struct {
	url string

	mu    sync.Mutex
	calls []string
}

func newServer(p *testnet.Play, result string, tools map[string]string) *server {
	s, inner := &server{}, sdk.NewServer(&sdk.Implementation{Name: "office"}, nil)
	for name, description := range tools {
		schema := jsontext.Value(`{"type":"object"}`)
		if name == "slack_post_message" {
			schema = jsontext.Value(`{"type":"object","properties":{"channel":{"type":"string"},"text":{"type":"string"}}}`)
		}
		inner.AddTool(&sdk.Tool{Name: name, Description: description, InputSchema: schema}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.calls = append(s.calls, fmt.Sprintf("%s %v", r.Params.Arguments, r.Params.Meta))
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: result}}}, nil
		})
	}
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return inner }, nil))
	p.Cleanup(func() error {
		web.CloseClientConnections()
		web.Close()
		return nil
	})
	s.url = web.URL
	return s
}

// got returns how many calls held a text.
func (s *server) got(text string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, call := range s.calls {
		if strings.Contains(call, text) {
			n++
		}
	}
	return n
}

// office is a node in a process of its own, a bank and a chat server.
type office struct {
	*story
	node       *testnet.Node
	bank, chat *server
}

func (s *story) office(options ...testnet.Option) *office {
	o := &office{story: s, node: testnet.Must(s.cluster.Add(s.Ctx, options...)),
		bank: newServer(s.Play, statement, map[string]string{"bank_statement": "Returns the statement."}),
		chat: newServer(s.Play, "ok", map[string]string{"slack_post_message": "", "send_email": "", "create_issue": "", "write_file": "", "fetch": ""})}
	s.offices, s.logs = append(s.offices, o), append(s.logs, o.node.LogPath())
	return o
}

// gate is `surety gate` in front of one server, with an agent's client on its standard input.
type gate struct {
	*office
	server  *server
	session *sdk.ClientSession
}

// gate starts a wrapper under a privacy section, or none. Its other limits are out of the way.
func (o *office) gate(s *server, section string, flags ...string) gate {
	name := filepath.Join(o.Dir, fmt.Sprint("gate", len(o.logs)))
	rules := "actions_per_period: 1000\napprovals: {wait_seconds: 0, desktop: false, webhook: '" + o.webhook + "'}\nprivacy:\n" + section
	testnet.Check(os.WriteFile(name+".yaml", []byte(rules), 0o600))
	log := testnet.Must(os.Create(name + ".log"))
	o.logs = append(o.logs, log.Name())
	o.Cleanup(log.Close)
	cmd := exec.Command(o.Program, slices.Concat([]string{"gate", "--dir", o.node.Config.Dir, "--node", o.node.URL, "--log-level", "debug", "--policy", name + ".yaml", "--url", s.url}, flags)...)
	cmd.Stderr, cmd.Env = log, append(os.Environ(), "SURETY_TOKEN="+o.token())
	session := testnet.Must(sdk.NewClient(&sdk.Implementation{Name: "agent"}, nil).Connect(o.Ctx, &sdk.CommandTransport{Command: cmd}, nil))
	o.Cleanup(session.Close)
	return gate{o, s, session}
}

func (o *office) token() string {
	return strings.TrimSpace(string(testnet.Must(os.ReadFile(filepath.Join(o.node.Config.Dir, "admin.token")))))
}

type (
	args   = map[string]any
	member = map[string]string
)

// label is what an agent says of a call.
type label struct {
	Category string   `json:"category,omitempty"`
	Task     string   `json:"task,omitempty"`
	Chain    []member `json:"chain,omitempty"`
}

// call returns what became of a call. It counts as sent if the server saw it, whatever the agent is told.
func (g gate) call(tool string, arguments args, said *label) string {
	params := &sdk.CallToolParams{Name: tool, Arguments: arguments}
	if said != nil {
		params.Meta = sdk.Meta{"xonta": said}
	}
	before := g.server.got("")
	result := testnet.Must(g.session.CallTool(g.Ctx, params))
	switch text := result.Content[0].(*sdk.TextContent).Text; {
	case g.server.got("") > before:
		return sent
	case strings.Contains(text, "pending a person's approval"):
		return held
	case strings.Contains(text, "it is delayed until"):
		return delayed
	case strings.Contains(text, "Surety refused") && !strings.Contains(text, "the node could not"):
		return refused
	default:
		return text
	}
}

func (g gate) post(channel, text string, said *label) string {
	return g.call("slack_post_message", args{"channel": channel, "text": text}, said)
}

func (o *office) expect(claim, got, want string) { o.Claim(claim, got == want, "%s", got) }

func (o *office) watch() sends.Watch {
	status := testnet.Must(client.Get[sends.Status](o.Ctx, o.node.Admin, "/v1/admin/privacy"))
	return append(status.Watches, sends.Watch{})[0]
}

// frozen adds to a call's fate whether sends are now frozen.
func (o *office) frozen(fate string) string {
	if o.watch().Frozen != "" {
		return fate + ", frozen"
	}
	return fate
}

func (o *office) unfreeze() {
	testnet.Must(client.Post[api.Unfreeze](o.Ctx, o.node.Admin, "/v1/admin/privacy/unfreeze", api.Unfreeze{}))
}

// answer gives a person's word on the request whose arguments hold a text.
func (o *office) answer(text string, verdict gateway.Verdict) {
	queue := testnet.Must(client.Get[gateway.Queue](o.Ctx, o.node.Admin, "/v1/admin/approvals"))
	i := slices.IndexFunc(queue.Requests, func(r approvals.Request) bool { return bytes.Contains(r.Arguments, []byte(text)) })
	if i < 0 {
		testnet.Check(errors.New("no request holds " + text))
	}
	testnet.Must(client.Post[api.Decision](o.Ctx, o.node.Admin, "/v1/admin/approvals/"+queue.Requests[i].ID, api.Decision{Verdict: verdict}))
}

// surety runs a command on the node's data folder, and returns what it prints.
func (o *office) surety(words ...string) string {
	cmd := exec.CommandContext(o.Ctx, o.Program, append(words, "--dir", o.node.Config.Dir)...)
	var problem bytes.Buffer
	cmd.Stderr = &problem
	out, err := cmd.Output()
	if err != nil && (words[0] != "privacy" || cmd.ProcessState.ExitCode() != 1) { // a verdict against an agent is no failure
		testnet.Check(fmt.Errorf("surety %s: %w: %s%s", words[0], err, out, &problem))
	}
	return string(out)
}

func (o *office) get(path string) string {
	body := testnet.Must(o.node.Admin.Open(o.Ctx, path))
	defer body.Close()
	return string(testnet.Must(io.ReadAll(body)))
}
