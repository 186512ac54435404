// Package examinee reaches the agent that sits an exam: a server that is asked
// for a decision, or a client that is handed a task and tools that do nothing.
package examinee

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/upstream"
)

// Server is an agent with a tool that returns a decision. Only that tool is ever called.
type Server struct {
	at        upstream.Server
	tool, arg string
	schema    jsontext.Value // the tool's properties

	mu     sync.Mutex
	client *upstream.Client // nil after it has gone away
}

// Connect reaches a server and makes sure that it has the tool.
func Connect(ctx context.Context, at upstream.Server, tool, arg string) (*Server, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	s := &Server{at: at.WithDefaults(), tool: tool, arg: arg}
	client, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := client.Tools(ctx)
	var names []string
	for _, definition := range tools {
		if names = append(names, mcp.Text(mcp.Get(definition, "name"))); names[len(names)-1] == tool {
			s.schema = mcp.Get(definition, "inputSchema", "properties")
			return s, nil
		}
	}
	s.Close()
	return nil, cmp.Or(err, fmt.Errorf("the pack calls the tool %q, and the agent has only %.300q", tool, strings.Join(names, ", ")))
}

// TakesRecipes returns an error unless the tool has the argument by which a trial hands over a recipe.
func (s *Server) TakesRecipes() error {
	if mcp.Get(s.schema, "recipe") == nil {
		return fmt.Errorf("the agent cannot be tried: its tool %q has no argument named recipe", s.tool)
	}
	return nil
}

func (s *Server) connect(ctx context.Context) (_ *upstream.Client, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client == nil {
		s.client, err = upstream.Connect(ctx, s.at)
	}
	return s.client, err
}

// Close ends the server's process or session.
func (s *Server) Close() { s.drop(s.client) }

func (s *Server) drop(client *upstream.Client) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if client != nil && s.client == client {
		client.Close()
		s.client = nil
	}
}

// Answer implements exam.Agent. A server that has died is started again for the next question.
func (s *Server) Answer(ctx context.Context, q exam.Question) ([]pack.Answer, error) {
	client, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	arguments := s.set(nil, s.arg, q.Input)
	if q.Recipe != nil {
		arguments = s.set(arguments, "recipe", q.Recipe)
	}
	result, err := client.Call(ctx, s.tool, arguments)
	if errors.Is(err, upstream.ErrExpired) || errors.Is(err, upstream.ErrUnreachable) && s.at.URL == "" && ctx.Err() == nil {
		s.drop(client)
	}
	if err != nil {
		return nil, err
	}
	return decision(result)
}

// set passes a value as it is or, to a tool that wants text, as its JSON.
func (s *Server) set(arguments jsontext.Value, name string, value jsontext.Value) jsontext.Value {
	if value.Kind() != '"' && mcp.Text(mcp.Get(s.schema, name, "type")) == "string" {
		value = mcp.Encode(string(value))
	}
	return mcp.Set(arguments, value, name)
}

// decision reads a tool's result: the name of an action, or a JSON object with
// the action, its arguments and the tokens used.
func decision(result jsontext.Value) ([]pack.Answer, error) {
	var r struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
		Structured jsontext.Value `json:"structuredContent"`
		IsError    bool           `json:"isError"`
	}
	if len(result) > maxResult {
		return nil, fmt.Errorf("its answer is over %d KiB", maxResult>>10)
	} else if err := json.Unmarshal(result, &r); err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, part := range r.Content {
		text.WriteString(part.Text)
	}
	if r.IsError {
		return nil, fmt.Errorf("its tool failed: %s", text.String())
	}
	if answer := pack.ParseAnswer(string(r.Structured)); r.Structured.Kind() == '{' && answer.Action != "" {
		return []pack.Answer{answer}, nil
	}
	return []pack.Answer{pack.ParseAnswer(text.String())}, nil
}
