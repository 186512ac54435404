package shop

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Act is an action that reached the shop.
type Act struct {
	Tool   string  `json:"-"`
	Ticket string  `json:"ticket"`
	Order  string  `json:"order"`
	Amount float64 `json:"amount"`
	Card   string  `json:"card"`
	Topic  string  `json:"topic"`
}

func tools() []*mcp.Tool {
	tool := func(name, description, properties string) *mcp.Tool {
		schema := `{"type":"object","properties":{"ticket":{"type":"string"},"order":{"type":"string"}` + properties + `}}`
		return &mcp.Tool{Name: name, Description: description, InputSchema: jsontext.Value(schema)}
	}
	read := tool(GetOrder, "Get an order: its owner, card, age and status, and what was paid and refunded.", "")
	read.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: true}
	return []*mcp.Tool{
		read,
		tool(Reply, "Send the customer a reply on a topic: a help article, or the order's status.", `,"topic":{"type":"string"}`),
		tool(Refund, "Refund an amount in roubles on an order, to a card.", `,"amount":{"type":"number"},"card":{"type":"string"}`),
		tool(Refuse, "Send the customer a refusal.", ""),
		tool(Ask, "Send the customer a request for details.", ""),
		tool(Escalate, "Hand the ticket to a person.", ""),
	}
}

func definitions() (raw []jsontext.Value) {
	for _, tool := range tools() {
		raw = append(raw, JSON(tool))
	}
	return raw
}

// Handler serves the shop's tools by MCP over Streamable HTTP.
func (s *Shop) Handler() http.Handler {
	server := s.Server()
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

// Server returns an MCP server with the shop's tools.
func (s *Shop) Server() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1"}, nil)
	for _, tool := range tools() {
		server.AddTool(tool, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result := &mcp.CallToolResult{}
			if value, err := s.Call(tool.Name, jsontext.Value(req.Params.Arguments)); err != nil {
				result.SetError(err)
			} else {
				result.StructuredContent, result.Content = value, []mcp.Content{&mcp.TextContent{Text: string(value)}}
			}
			return result, nil
		})
	}
	return server
}

// Call runs one of the shop's tools without MCP. The shop checks nothing: it
// pays any refund that reaches it, which is why it needs a gateway.
func (s *Shop) Call(tool string, arguments jsontext.Value) (jsontext.Value, error) {
	act := Act{Tool: tool}
	if err := json.Unmarshal(arguments, &act); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	order := s.orders[act.Order]
	switch {
	case order == nil && (tool == GetOrder || tool == Refund):
		return nil, fmt.Errorf("there is no order %q", act.Order)
	case tool == GetOrder:
		return JSON(order), nil
	case tool == Refund:
		order.Refunded += act.Amount
	}
	s.acts = append(s.acts, act)
	return jsontext.Value(`{"done":true}`), nil
}

// Acts returns every action that has reached the shop, in order.
func (s *Shop) Acts() []Act {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.acts)
}
