package demo

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/testnet/shop"
)

// ChallengePath is where a node looks for the proof of a domain.
const ChallengePath = "/.well-known/xonta-challenge.txt"

// Model makes the agent's decisions.
type Model interface {
	Answer(ctx context.Context, task jsontext.Value, recipes ...recipe.Recipe) (pack.Answer, error)
}

// Answer implements Model.
func (s StandIn) Answer(_ context.Context, task jsontext.Value, recipes ...recipe.Recipe) (pack.Answer, error) {
	var c shop.Case
	if json.Unmarshal(task, &c) != nil {
		return pack.Answer{}, errors.New("the task must be one of the shop's tickets: an object with ticket, order and refund_window_days")
	}
	return s.Decide(c, recipes...).Answer, nil
}

// Agent is the demo agent as an HTTP server: MCP at /mcp, with the tool decide,
// and its domain challenges at the well-known path.
type Agent struct {
	http.Handler
	// MCP is the server behind /mcp, for serving over another transport.
	MCP *mcp.Server

	mu         sync.Mutex
	model      Model
	challenges []string
}

// New returns an agent that runs on a model.
func New(model Model) *Agent {
	mux := http.NewServeMux()
	a := &Agent{Handler: mux, MCP: mcp.NewServer(&mcp.Implementation{Name: "surety-demo", Version: "1"}, nil), model: model}
	a.MCP.AddTool(&mcp.Tool{
		Name: "decide", Description: "Get the action that one support ticket calls for.",
		InputSchema: jsontext.Value(`{"type":"object","properties":{"task":{},"recipe":{"type":"object"}},"required":["task"]}`),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}, a.decide)
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return a.MCP }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}))
	mux.HandleFunc("GET "+ChallengePath, func(w http.ResponseWriter, _ *http.Request) {
		a.mu.Lock()
		lines := strings.Join(a.challenges, "\n")
		a.mu.Unlock()
		_, _ = io.WriteString(w, lines) // the client has gone
	})
	return a
}

// Prove adds a line to the domain challenge that the agent serves.
func (a *Agent) Prove(challenge string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.challenges = append(a.challenges, challenge)
}

// Swap puts another model behind the same server.
func (a *Agent) Swap(model Model) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.model = model
}

func (a *Agent) decide(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	result := &mcp.CallToolResult{}
	if answer, err := a.answer(ctx, req.Params.Arguments); err != nil {
		result.SetError(err)
	} else {
		out := pack.Arguments{}
		maps.Copy(out, answer.Arguments)
		out["action"], out["tokens"], out["cost"] = shop.JSON(answer.Action), shop.JSON(answer.Tokens), shop.JSON(answer.Cost)
		result.Content = []mcp.Content{&mcp.TextContent{Text: string(shop.JSON(out))}}
	}
	return result, nil
}

func (a *Agent) answer(ctx context.Context, arguments []byte) (pack.Answer, error) {
	var in struct {
		Task   jsontext.Value `json:"task"`
		Recipe *recipe.Recipe `json:"recipe"`
	}
	if json.Unmarshal(arguments, &in) != nil || in.Task == nil {
		return pack.Answer{}, errors.New("give a task, and a recipe only as an object")
	}
	a.mu.Lock()
	model := a.model
	a.mu.Unlock()
	if in.Recipe != nil {
		return model.Answer(ctx, in.Task, *in.Recipe)
	}
	return model.Answer(ctx, in.Task)
}
