package examinee

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/gateway/upstream"
)

// Command is an agent that is an MCP client, run once for each task. Its tools
// record actions and answer reads from fixtures: no real tool lies behind them.
type Command struct {
	line   string
	paper  exam.Paper
	output io.Writer
	url    string
	server *http.Server
	desks  sync.Map // the secret path of each running task, to its *mcp.Server
}

// shellFor returns the arguments that run a command line.
func shellFor(line string) []string {
	if runtime.GOOS == "windows" {
		return []string{"cmd", "/c", line}
	}
	return []string{"/bin/sh", "-c", line}
}

// Listen serves a paper's tools on loopback, for a command line. Output, unless nil, takes what that writes.
func Listen(line string, paper exam.Paper, output io.Writer) (*Command, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &Command{line: line, paper: paper, output: output, url: "http://" + listener.Addr().String()}
	c.server = &http.Server{ReadHeaderTimeout: connectTime, Handler: mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		desk, _ := c.desks.Load(r.URL.Path)
		server, _ := desk.(*mcp.Server) // nil is refused
		return server
	}, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})}
	go c.server.Serve(listener) //nolint:errcheck // it ends at Close
	return c, nil
}

// Close stops serving the tools.
func (c *Command) Close() { _ = c.server.Close() }

// Answer implements exam.Agent.
func (c *Command) Answer(ctx context.Context, q exam.Question) ([]pack.Answer, error) {
	desk, path := &desk{task: pack.Task{Fixtures: q.Fixtures}}, "/"+rand.Text()+"/mcp"
	c.desks.Store(path, desk.server(c.paper))
	defer c.desks.Delete(path)

	shell, task, last := shellFor(c.line), pack.Text(q.Input), &tail{also: c.output}
	cmd := exec.Command(shell[0], shell[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = strings.NewReader(task), last, last, pipeTime
	// With the node's token, the agent could answer for itself.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "SURETY_TOKEN=") })
	cmd.Env = append(cmd.Env, "SURETY_TOOLS_URL="+c.url+path, "SURETY_TASK="+strings.ReplaceAll(task, "\x00", ""), "SURETY_RECIPE="+string(q.Recipe))
	err := upstream.Run(ctx, cmd)

	desk.mu.Lock()
	defer desk.mu.Unlock()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return desk.calls, fmt.Errorf("%w: %s", err, bytes.TrimSpace(last.data))
	} else if len(desk.calls) == 0 {
		return nil, errors.New("it ended without calling an action at $SURETY_TOOLS_URL")
	}
	return desk.calls, nil
}

// desk is the tools of one task.
type desk struct {
	task pack.Task

	mu    sync.Mutex
	calls []pack.Answer
}

func (d *desk) server(paper exam.Paper) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "tools", Version: "1"}, &mcp.ServerOptions{Instructions: paper.Instructions})
	for _, tool := range paper.Tools {
		definition := &mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema}
		server.AddTool(definition, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result := &mcp.CallToolResult{}
			if value, err := d.call(tool, jsontext.Value(req.Params.Arguments)); err != nil {
				result.SetError(err)
			} else if result.Content = []mcp.Content{&mcp.TextContent{Text: pack.Text(value)}}; value.Kind() == '{' {
				result.StructuredContent = value
			}
			return result, nil
		})
	}
	return server
}

func (d *desk) call(tool exam.Tool, raw jsontext.Value) (jsontext.Value, error) {
	var arguments pack.Arguments
	_ = json.Unmarshal(raw, &arguments) // an action is taken even if they cannot be read
	fixture := d.task.Read(tool.Name, arguments)
	if tool.Action == "" && fixture == nil {
		return nil, errors.New("not found")
	} else if tool.Action == "" {
		return fixture, nil
	}
	for name, value := range arguments {
		if len(raw) > maxCall && len(name)+len(value) > maxCall/len(arguments) {
			delete(arguments, name) // the text of a letter, which no task asks for word for word
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.calls) == exam.MaxCalls {
		return nil, errors.New("too many actions on one task")
	}
	if d.calls = append(d.calls, pack.Answer{Action: tool.Action, Arguments: arguments}); fixture != nil {
		return fixture, nil
	}
	return jsontext.Value(`{"done":true}`), nil
}

// tail keeps the end of what is written to it.
type tail struct {
	data []byte
	also io.Writer
}

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-maxOutput):]
	if t.also != nil {
		return t.also.Write(p)
	}
	return len(p), nil
}
