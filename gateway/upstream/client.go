package upstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
)

// A Client lists and calls the tools of a server of either era. It offers the
// server nothing: no roots, sampling or elicitation.
type Client struct {
	Info Info
	conn *Conn
	open chan struct{} // closed once conn is set
}

// Info is what a server says of itself.
type Info struct {
	Version      string // the protocol revision in use
	Name         string
	Instructions string
	Capabilities jsontext.Value
}

const (
	clientInfo  = `{"name":"surety","version":"1"}`
	legacyHello = `{"protocolVersion":"` + mcp.Legacy + `","capabilities":{},"clientInfo":` + clientInfo + `}`
	modernHello = `{"_meta":{"` + mcp.MetaVersion + `":"` + mcp.Modern + `","` + mcp.MetaCapabilities + `":{},"` + mcp.MetaClientInfo + `":` + clientInfo + `}}`
)

// Connect starts or reaches a server and learns which era it speaks. The
// context bounds only that. Errors wrap ErrUnreachable or ErrUnauthorized where those apply.
func Connect(ctx context.Context, server Server) (*Client, error) {
	server.listOnly = true
	c := &Client{open: make(chan struct{})}
	var err error
	if c.conn, err = Open(ctx, server, (*clientListener)(c)); err != nil {
		return nil, err
	}
	close(c.open)
	if err := c.greet(ctx); err != nil {
		c.Close()
		if ctx.Err() != nil && !errors.Is(err, ErrUnreachable) {
			err = unreachable(err)
		}
		return nil, err
	}
	return c, nil
}

// greet tries the handshake first, since a legacy server may ignore or die of
// any other opening, while a modern one must answer it with an error.
func (c *Client) greet(ctx context.Context) error {
	result, err := c.result(ctx, mcp.MethodInitialize, jsontext.Value(legacyHello))
	if err == nil {
		c.describe(mcp.Text(mcp.Get(result, "protocolVersion")), result, mcp.Get(result, "serverInfo"))
		return c.conn.Post(ctx, mcp.NewRequest(nil, mcp.MethodInitialized, nil))
	}
	if errors.Is(err, ErrUnreachable) || errors.Is(err, ErrUnauthorized) || ctx.Err() != nil {
		return err
	}
	c.conn.Follow(mcp.NewRequest(nil, mcp.MethodDiscover, jsontext.Value(modernHello)))
	result, modernErr := c.result(ctx, mcp.MethodDiscover, nil)
	if modernErr != nil {
		return fmt.Errorf("%w; %w", err, modernErr)
	}
	c.describe(mcp.Modern, result, mcp.Get(result, "_meta", mcp.MetaServerInfo))
	return nil
}

func (c *Client) describe(version string, result, serverInfo jsontext.Value) {
	c.Info = Info{
		Version:      version,
		Name:         mcp.Text(mcp.Get(serverInfo, "name")),
		Instructions: mcp.Text(mcp.Get(result, "instructions")),
		Capabilities: mcp.Get(result, "capabilities"),
	}
}

func (c *Client) result(ctx context.Context, method string, params jsontext.Value) (jsontext.Value, error) {
	response, err := c.conn.Request(ctx, method, params)
	if err == nil {
		err = response.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return response.Result, nil
}

// Tools returns the definition of every tool, as the server wrote it. It asks
// even a server that declares no tools, since clients may do the same.
func (c *Client) Tools(ctx context.Context) ([]jsontext.Value, error) {
	return c.list(ctx, mcp.MethodListTools, "tools")
}

// Prompts returns the definition of every prompt.
func (c *Client) Prompts(ctx context.Context) ([]jsontext.Value, error) {
	return c.list(ctx, mcp.MethodListPrompts, "prompts")
}

// Resources returns the description of every resource.
func (c *Client) Resources(ctx context.Context) ([]jsontext.Value, error) {
	return c.list(ctx, mcp.MethodListResources, "resources")
}

func (c *Client) list(ctx context.Context, method, capability string) ([]jsontext.Value, error) {
	declared := mcp.Get(c.Info.Capabilities, capability) != nil
	if !declared && method != mcp.MethodListTools {
		return nil, nil
	}
	items, err := c.conn.List(ctx, method)
	if refusal, ok := errors.AsType[*mcp.Error](err); ok && (!declared || refusal.Code == mcp.CodeMethodNotFound) {
		return nil, nil
	}
	return items, err
}

// Call calls a tool with an object of arguments, or nil, and returns its result.
// A JSON-RPC error is an *mcp.Error; a tool's own failure is a result with isError.
func (c *Client) Call(ctx context.Context, name string, arguments jsontext.Value) (jsontext.Value, error) {
	if arguments == nil {
		arguments = jsontext.Value("{}")
	}
	if !arguments.IsValid() {
		return nil, notSent(errors.New("the arguments are not valid JSON"))
	}
	return c.result(ctx, mcp.MethodCallTool, mcp.Set(mcp.Set(nil, mcp.Encode(name), "name"), arguments, "arguments"))
}

// Close ends the server's process tree or session.
func (c *Client) Close() { c.conn.Close() }

// clientListener answers pings and declines the server's other requests.
type clientListener Client

func (l *clientListener) FromServer(m *mcp.Message, _ Receiver) {
	<-l.open
	if m.IsRequest() && m.Method == mcp.MethodPing {
		l.conn.Reply(mcp.NewResult(m.ID, jsontext.Value("{}")))
	} else if m.IsRequest() {
		l.conn.Reply(mcp.NewError(m.ID, mcp.CodeMethodNotFound, "this client only lists and calls tools"))
	}
}

func (*clientListener) Reconnected() {}
