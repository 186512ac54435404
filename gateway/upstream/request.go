package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
)

// Request makes a request of our own, in the era that the session is in, and
// waits for the response. If the server's process or session has ended, it
// reconnects first. A JSON-RPC error is a response: see Message.Err.
func (c *Conn) Request(ctx context.Context, method string, params jsontext.Value) (*mcp.Message, error) {
	params = c.inEra(params)
	response, err := c.roundTrip(ctx, nil, method, params)
	if !errors.Is(err, ErrExpired) {
		return response, err
	}
	if err := c.Reconnect(ctx); err != nil {
		return nil, err
	}
	return c.roundTrip(ctx, nil, method, params)
}

// Follow makes later requests of our own speak as the sender of m, a request of
// the modern era, does. A handshake overrides that.
func (c *Conn) Follow(m *mcp.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.meta = m.Meta
}

// inEra adds the _meta that the modern era requires.
func (c *Conn) inEra(params jsontext.Value) jsontext.Value {
	c.mu.Lock()
	meta, legacy := c.meta, c.handshake != nil
	c.mu.Unlock()
	if legacy || meta == nil || mcp.Get(params, "_meta", mcp.MetaVersion) != nil {
		return params
	}
	params = mcp.Set(params, mcp.Encode(mcp.Modern), "_meta", mcp.MetaVersion)
	params = mcp.Set(params, jsontext.Value("{}"), "_meta", mcp.MetaCapabilities)
	for _, key := range []string{mcp.MetaCapabilities, mcp.MetaClientInfo} {
		if value := mcp.Get(meta, key); value.Kind() == '{' {
			params = mcp.Set(params, value, "_meta", key)
		}
	}
	return params
}

// waiter is the Receiver of a request of our own.
type waiter chan Result

func (waiter) Streaming(bool, time.Duration) {}

func (w waiter) Finish(r Result) {
	if r.Response != nil {
		r.Response = r.Response.Clone()
	}
	w <- r
}

func (c *Conn) roundTrip(ctx context.Context, l link, method string, params jsontext.Value) (*mcp.Message, error) {
	if err := ctx.Err(); err != nil {
		return nil, notSent(err)
	}
	c.mu.Lock()
	id := c.newID()
	c.mu.Unlock()
	request := mcp.NewRequest(id, method, params)
	if err := request.Err(); err != nil {
		return nil, notSent(err)
	}
	done := make(waiter, 1)
	x := &Exchange{Request: request, Receiver: done}
	defer context.AfterFunc(ctx, func() { c.Cancel(x, nil) })()
	c.sendOn(l, x)
	switch r := <-done; {
	case errors.Is(r.Err, errCancelled):
		return nil, fmt.Errorf("%w: %w", r.Err, context.Cause(ctx))
	case r.Err != nil:
		return nil, r.Err
	default:
		return r.Response, nil
	}
}

// List returns the items on every page of tools/list, prompts/list,
// resources/list or resources/templates/list. A JSON-RPC error is an *mcp.Error.
func (c *Conn) List(ctx context.Context, method string) ([]jsontext.Value, error) {
	field := strings.TrimSuffix(method, "/list")
	if method == mcp.MethodListTemplates {
		field = "resourceTemplates"
	}
	var (
		items  []jsontext.Value
		params = jsontext.Value("{}")
		seen   = map[string]bool{}
	)
	for size := 0; size < maxListing && len(seen) < maxPages; {
		page, err := c.Request(ctx, method, params)
		if err == nil {
			err = page.Err()
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", method, err)
		}
		found := slices.Collect(mcp.Elements(mcp.Get(page.Result, field)))
		// The empty string is a valid cursor, but some servers end the last page with it and then start over.
		if string(mcp.Get(params, "cursor")) == `""` && len(found) > 0 && slices.ContainsFunc(items, func(v jsontext.Value) bool { return bytes.Equal(v, found[0]) }) {
			return items, nil
		}
		items = append(items, found...)
		cursor := mcp.Get(page.Result, "nextCursor")
		if cursor.Kind() != '"' || string(cursor) == `""` && seen[`""`] {
			return items, nil
		}
		if seen[string(cursor)] {
			return nil, fmt.Errorf("%s: the server repeats the cursor %.80s", method, cursor)
		}
		seen[string(cursor)] = true
		params, size = mcp.Set(nil, cursor, "cursor"), size+len(page.Raw)
	}
	return nil, fmt.Errorf("%s: the list is longer than %d pages or %d MiB", method, maxPages, maxListing>>20)
}

// learn notes what a response says about how to speak to the server.
func (c *Conn) learn(x *Exchange, response *mcp.Message) {
	switch {
	case response.Result == nil:
	case x.Request.Method == mcp.MethodInitialize:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.handshake, c.version = bytes.Clone(x.Request.Params), mcp.Text(mcp.Get(response.Result, "protocolVersion"))
	case x.Request.Method == mcp.MethodListTools && x.version != "":
		for tool := range mcp.Elements(mcp.Get(response.Result, "tools")) {
			name, marks := mcp.Text(mcp.Get(tool, "name")), mcp.Marks(tool)
			c.mu.Lock()
			if len(c.marks) == maxMarkedTools {
				clear(c.marks)
			}
			c.marks[name] = marks
			c.mu.Unlock()
		}
	}
}

// marksFor returns the arguments that x must repeat in headers. It reports
// false if that depends on a tool which has not been listed.
func (c *Conn) marksFor(x *Exchange) ([]mcp.Mark, bool) {
	if x.version == "" || x.Request.Method != mcp.MethodCallTool {
		return nil, true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	marks, known := c.marks[x.Request.Name]
	return marks, known
}
