// Package mcp is the wire format of the Model Context Protocol: messages that
// keep their raw bytes, their framing, and the HTTP headers that mirror them.
// It serves every revision through 2026-07-28.
package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Message is one JSON-RPC request, notification or response. Its values are
// slices of Raw, nil where the member is absent, and must not be modified.
type Message struct {
	Raw jsontext.Value // the whole message, on one line

	ID     jsontext.Value // nil in a notification, and in an error that names no request
	Method string         // empty in a response
	Params jsontext.Value
	Result jsontext.Value
	Error  jsontext.Value

	Name      string         // what a request is about: its tool or prompt, resource URI or task id
	Arguments jsontext.Value // params.arguments
	Meta      jsontext.Value // params._meta or result._meta

	IsError    bool   // result.isError: the tool ran and reports a failure
	ResultType string // result.resultType, such as ResultInputRequired
	Task       string // the id of the task that a result starts or describes

	borrowed bool // Raw lies in a buffer that its reader will reuse
}

// Parse checks one message and finds its members in a single pass. It refuses
// what two parsers could read differently: invalid UTF-8, a repeated key at any
// depth, and keys that differ only in case, from each other or from the
// protocol's, in the envelope, params, result or the top level of arguments.
//
// The message refers to data, in which Parse turns line breaks between tokens
// into spaces so that no reader can split it in two.
func Parse(data []byte) (*Message, error) {
	if len(data) > MaxMessage {
		return nil, ErrTooLarge
	}
	m := &Message{Raw: bytes.Trim(data, whitespace)}
	if err := scan(m); err != nil {
		return nil, err
	}
	return m, m.check()
}

// check holds the members to JSON-RPC's three shapes.
func (m *Message) check() error {
	switch {
	case m.ID != nil && m.ID[0] != '"' && m.ID[0] != '-' && !isDigit(m.ID[0]):
		return errors.New("id must be a string or a number")
	case len(m.ID) > maxID:
		return fmt.Errorf("id is longer than %d bytes", maxID)
	case m.Method != "" && (m.Result != nil || m.Error != nil):
		return errors.New("a message with a method cannot have a result or an error")
	case m.Method == "" && (m.Result == nil) == (m.Error == nil):
		return errors.New("a message needs exactly one of method, result and error")
	case m.Result != nil && m.ID == nil:
		return errors.New("a result needs an id")
	case m.Params != nil && m.Params[0] != '{':
		return errors.New("params must be an object")
	}
	return nil
}

// IsRequest reports whether m expects a response.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsResponse reports whether m is a result or an error.
func (m *Message) IsResponse() bool { return m.Method == "" }

// Keep stops m's buffer from being reused, so that m and its values stay valid
// after the function that was handed m returns. It copies nothing. Call it
// before that function returns, and from its goroutine.
func (m *Message) Keep() *Message {
	if m.borrowed {
		m.borrowed = false
	}
	return m
}

// Clone returns a copy of m that shares no memory with it.
func (m *Message) Clone() *Message {
	c := *m
	c.Raw, c.borrowed = slices.Concat(m.Raw, jsontext.Value("\n"))[:len(m.Raw)], false
	for _, v := range []*jsontext.Value{&c.ID, &c.Params, &c.Result, &c.Error, &c.Arguments, &c.Meta} {
		if *v != nil {
			*v = c.Raw[offset(m.Raw, *v):][:len(*v)]
		}
	}
	return &c
}

// Line returns Raw and a line feed. It copies only if none follows Raw already.
func (m *Message) Line() []byte {
	if n := len(m.Raw); cap(m.Raw) > n && m.Raw[:n+1][n] == '\n' {
		return m.Raw[:n+1]
	}
	return append(slices.Clip(m.Raw), '\n')
}

// With returns m with value at path, or without that member if value is nil.
// All other bytes stay as they are. The value must be valid JSON, and the
// outcome a valid message.
func (m *Message) With(value jsontext.Value, path ...string) *Message {
	return build(Set(m.Raw, value, path...))
}

// WithID returns m under another id, or m itself if that is already its id.
func (m *Message) WithID(id jsontext.Value) *Message {
	if bytes.Equal(m.ID, id) {
		return m
	}
	return m.With(id, "id")
}

// Err returns the error that a response carries, as an *Error, or nil.
func (m *Message) Err() error {
	if m.Error == nil {
		return nil
	}
	return &Error{Code: m.Code(), Message: Text(Get(m.Error, "message")), Data: bytes.Clone(Get(m.Error, "data"))}
}

// Code returns the code of an error response, or 0.
func (m *Message) Code() int {
	if m.Error == nil {
		return 0
	}
	code, _ := strconv.Atoi(string(Get(m.Error, "code")))
	return code
}

// Version returns the revision that a request of the modern era names in its
// _meta. It is empty in the legacy era, where a handshake sets the revision.
func (m *Message) Version() string { return Text(Get(m.Meta, MetaVersion)) }

// Key returns the same string for every spelling of one id or progress token.
func Key(id jsontext.Value) string {
	if len(id) > 0 && id[0] == '"' {
		return `"` + Text(id)
	}
	if bytes.ContainsAny(id, ".eE") {
		if f, err := strconv.ParseFloat(string(id), 64); err == nil {
			return strconv.FormatFloat(f, 'f', -1, 64)
		}
	}
	return string(id)
}

// An Error is a JSON-RPC error.
type Error struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

func (e *Error) Error() string { return fmt.Sprintf("%q (JSON-RPC error %d)", e.Message, e.Code) }

// envelope is a message of our own making.
type envelope struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  jsontext.Value `json:"params,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   *Error         `json:"error,omitzero"`
}

// NewRequest makes a request or, with a nil id, a notification. Params is an object or nil.
func NewRequest(id jsontext.Value, method string, params jsontext.Value) *Message {
	return build(Encode(envelope{JSONRPC: "2.0", ID: id, Method: method, Params: params}))
}

// NewResult makes a successful response.
func NewResult(id, result jsontext.Value) *Message {
	return build(Encode(envelope{JSONRPC: "2.0", ID: id, Result: result}))
}

// NewError makes an error response. A nil id says that the request could not be identified.
func NewError(id jsontext.Value, code int, text string) *Message {
	if id == nil {
		id = jsontext.Value("null")
	}
	return build(Encode(envelope{JSONRPC: "2.0", ID: id, Error: &Error{Code: code, Message: text}}))
}

// ToolError answers a tools/call request with a failure that the model can read.
func ToolError(request *Message, text string) *Message {
	result := fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}],"isError":true}`, Encode(text))
	if request.Version() != "" {
		result = Set(result, Encode(ResultComplete), "resultType")
	}
	return NewResult(request.ID, result)
}

// Encode returns v as JSON. It panics if v's type has no JSON form or v holds
// a raw value that is not JSON: both are mistakes in the program.
func Encode(v any) jsontext.Value {
	data, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return data
}

// build finds the members of a message that this program wrote. Should it have
// been made from bad parts, the message becomes an error that says so.
func build(data []byte) *Message {
	m := &Message{Raw: data}
	if err := scan(m); err != nil {
		return NewError(salvage(data, err).ID, CodeInternal, "surety made an invalid message: "+err.Error())
	}
	return m
}
