package mcp

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Headers of Streamable HTTP, in net/http's spelling.
const (
	HeaderSession   = "Mcp-Session-Id"
	HeaderVersion   = "Mcp-Protocol-Version"
	HeaderMethod    = "Mcp-Method"
	HeaderName      = "Mcp-Name"
	HeaderParam     = "Mcp-Param-" // a prefix
	HeaderLastEvent = "Last-Event-Id"
)

// Media types of Streamable HTTP.
const (
	TypeJSON   = "application/json"
	TypeEvents = "text/event-stream"
)

const base64Open, base64Close = "=?base64?", "?="

// Mirror sets the headers that repeat m's method and name in the modern era.
func Mirror(h http.Header, m *Message) {
	h.Set(HeaderMethod, m.Method)
	if m.Name != "" {
		h.Set(HeaderName, encodeHeader(m.Name))
	}
}

// CheckHeaders returns the error for a message that disagrees with its
// headers, or lacks those that its revision requires, and otherwise nil.
func CheckHeaders(h http.Header, m *Message) *Message {
	if m.IsResponse() {
		return nil
	}
	modern := h.Get(HeaderVersion) >= Modern
	var err error
	if version := m.Version(); version != "" {
		err = compare(h, HeaderVersion, version, true)
	} else if modern && m.IsRequest() {
		return NewError(m.ID, CodeInvalidParams, fmt.Sprintf("_meta lacks %q", MetaVersion))
	}
	if err == nil {
		err = compare(h, HeaderMethod, m.Method, modern)
	}
	if err == nil && m.Name != "" {
		err = compare(h, HeaderName, m.Name, modern && m.Method != "tasks/result") // a legacy method, for the server to refuse
	}
	if err != nil {
		return NewError(m.ID, CodeHeaderMismatch, err.Error())
	}
	return nil
}

func compare(h http.Header, name, want string, required bool) error {
	values := h.Values(name)
	switch {
	case len(values) == 0 && required:
		return fmt.Errorf("the %s header is missing", name)
	case len(values) > 1:
		return fmt.Errorf("the %s header is repeated", name)
	case len(values) == 1 && values[0] != encodeHeader(want) && !encodes(values[0], want):
		return fmt.Errorf("the %s header says %.80q and the body %.80q", name, values[0], want)
	}
	return nil
}

// encodeHeader wraps a value that a header would not carry intact.
func encodeHeader(value string) string {
	unsafe := strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
	wrapped := strings.HasPrefix(value, base64Open) && strings.HasSuffix(value, base64Close)
	if unsafe || wrapped || strings.TrimSpace(value) != value {
		return wrap(value)
	}
	return value
}

func wrap(value string) string {
	return base64Open + base64.StdEncoding.EncodeToString([]byte(value)) + base64Close
}

// encodes allows for a sender that wraps more or less than it must.
func encodes(header, value string) bool {
	return header == wrap(value) || header == value && !strings.HasPrefix(header, base64Open)
}

// A Mark is an argument that a tool's schema, by x-mcp-header, wants repeated in a header.
type Mark struct {
	header string
	path   []string
}

// Marks returns the marks in a tool's definition.
func Marks(tool jsontext.Value) []Mark { return marksIn(Get(tool, "inputSchema"), nil) }

func marksIn(schema jsontext.Value, path []string) (marks []Mark) {
	if name := Text(Get(schema, "x-mcp-header")); name != "" && path != nil {
		marks = append(marks, Mark{HeaderParam + name, path})
	}
	if len(path) < maxMarkDepth {
		for name, property := range Members(Get(schema, "properties")) {
			marks = append(marks, marksIn(property, append(slices.Clip(path), name))...)
		}
	}
	return marks
}

// value returns the marked argument as text, unless it is absent, null or not a primitive.
func (k Mark) value(call *Message) (string, bool) {
	switch v := Get(call.Arguments, k.path...); v.Kind() {
	case '"':
		return Text(v), true
	case '0', 't', 'f':
		return Key(v), true
	}
	return "", false
}

// Mirror sets the mark's header from a tools/call request.
func (k Mark) Mirror(h http.Header, call *Message) {
	if value, ok := k.value(call); ok {
		h.Set(k.header, encodeHeader(value))
	}
}

// Check compares the mark's header with a tools/call request.
func (k Mark) Check(h http.Header, call *Message) error {
	value, ok := k.value(call)
	if !ok && h.Values(k.header) != nil {
		return fmt.Errorf("the %s header has no argument behind it", k.header)
	}
	return compare(h, k.header, value, ok)
}

// Status returns the HTTP status with which a response goes out in the modern era.
func Status(response *Message) int {
	switch response.Code() {
	case CodeMethodNotFound:
		return http.StatusNotFound
	case CodeInvalidParams, CodeHeaderMismatch, CodeMissingCapability, CodeUnsupportedVersion:
		return http.StatusBadRequest
	}
	return http.StatusOK
}
