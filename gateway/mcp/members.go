package mcp

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// A place is where an object stands in a message.
type place int

const (
	elsewhere place = iota
	inEnvelope
	inParams
	inResult
	inArguments
)

func (p place) child(name []byte) place {
	switch {
	case p == inEnvelope && string(name) == "params":
		return inParams
	case p == inEnvelope && string(name) == "result":
		return inResult
	case p == inParams && string(name) == "arguments":
		return inArguments
	}
	return elsewhere
}

// note copies the protocol's members of a finished object into the message.
// The envelope finishes last.
func (s *scanner) note(at place, members []member) error {
	m := s.message
	switch at {
	case inParams:
		var v [8]jsontext.Value
		err := pick(members, v[:], "name", "uri", "taskId", "arguments", "_meta", "requestState", "inputResponses", "task")
		s.subject, m.Arguments, m.Meta = [3]jsontext.Value(v[:3]), v[3], v[4]
		return err
	case inResult:
		var v [9]jsontext.Value
		err := pick(members, v[:], "_meta", "isError", "resultType", "taskId", "task", "tools", "nextCursor", "instructions", "content")
		m.Meta, m.IsError, m.ResultType, m.Task = v[0], string(v[1]) == "true", Text(v[2]), Text(v[3])
		if v[4] != nil {
			m.Task = Text(Get(v[4], "taskId"))
		}
		return err
	case inEnvelope:
		return s.noteEnvelope(members)
	}
	return nil
}

func (s *scanner) noteEnvelope(members []member) (err error) {
	m := s.message
	var v [6]jsontext.Value
	if err := pick(members, v[:], "jsonrpc", "method", "id", "params", "result", "error"); err != nil {
		return err
	}
	if string(v[0]) != `"2.0"` && Text(v[0]) != "2.0" {
		return errors.New(`jsonrpc must be "2.0"`)
	}
	m.ID, m.Params, m.Result, m.Error = orNil(v[2]), orNil(v[3]), v[4], orNil(v[5])
	if m.Error != nil {
		m.Result = orNil(m.Result)
	}
	if v[1] == nil {
		return nil
	}
	if m.ID == nil && v[2] != nil {
		return errors.New("a request's id cannot be null")
	}
	if m.Method, err = identifier("method", v[1]); err != nil {
		return err
	}
	switch {
	case m.Method == MethodCallTool || m.Method == MethodGetPrompt:
		m.Name, err = identifier("params.name", s.subject[0])
	case m.Method == MethodReadResource:
		m.Name, err = identifier("params.uri", s.subject[1])
	case strings.HasPrefix(m.Method, "tasks/"):
		m.Name, err = identifier("params.taskId", s.subject[2])
	}
	return err
}

func orNil(v jsontext.Value) jsontext.Value {
	if string(v) == "null" {
		return nil
	}
	return v
}

// identifier decodes a string that selects what runs. Parsers repair a lone
// surrogate in different ways, and C strings end at a NUL.
func identifier(what string, v jsontext.Value) (string, error) {
	if v == nil {
		return "", nil
	}
	var buf [64]byte
	text, err := jsontext.AppendUnquote(buf[:0], v)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return "", fmt.Errorf("%s must be a string of valid Unicode without NUL", what)
	}
	return string(text), nil
}

// pick sets values[i] to the member called names[i]. It refuses such a name in
// another case, which Go's encoding/json, among others, would take for it.
func pick(members []member, values []jsontext.Value, names ...string) error {
	for _, m := range members {
		for i, name := range names {
			if string(m.name) == name {
				values[i] = m.value
				break
			}
			if len(m.name) >= len(name) && bytes.EqualFold(m.name, []byte(name)) {
				return fmt.Errorf("key %q must be spelled %q", m.name, strings.Clone(name))
			}
		}
	}
	return nil
}

// distinct refuses a repeated key and, with fold, keys that differ only in case.
func distinct(members []member, fold bool) error {
	const few = 16 // up to here, comparing every pair beats a map
	if len(members) <= few {
		for i, a := range members {
			for _, b := range members[:i] {
				if bytes.Equal(a.name, b.name) || fold && bytes.EqualFold(a.name, b.name) {
					return repeated(b.name, a.name)
				}
			}
		}
		return nil
	}
	seen := make(map[string][]byte, len(members))
	for _, m := range members {
		key := string(m.name)
		if fold {
			key = strings.Map(func(r rune) rune { return unicode.ToUpper(unicode.ToLower(r)) }, key)
		}
		if first, ok := seen[key]; ok {
			return repeated(first, m.name)
		}
		seen[key] = m.name
	}
	return nil
}

func repeated(a, b []byte) error {
	if bytes.Equal(a, b) {
		return fmt.Errorf("duplicate key %.80q", a)
	}
	return fmt.Errorf("keys %.80q and %.80q differ only in case", a, b)
}
