package mcp

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// ErrTooLarge marks a message over MaxMessage.
var ErrTooLarge = fmt.Errorf("the message is larger than %d MiB", MaxMessage>>20)

// A Fault is a message that was refused, with what could be learned of it, so
// that its call can fail while the session goes on.
type Fault struct {
	Err        error
	ID         jsontext.Value // nil if none could be read
	IsResponse bool           // it has a result or an error, and no method
	HasMethod  bool           // it was meant as a request or notification
	Start      string         // its first bytes, for the log
}

// Response returns the error that tells the sender of the fault.
func (f *Fault) Response() *Message {
	code := CodeInvalidRequest
	if errors.Is(f.Err, ErrSyntax) {
		code = CodeParse
	}
	return NewError(f.ID, code, "surety refused the message: "+f.Err.Error())
}

// A salvager finds the top-level id and method of a message that is too
// large to hold or too broken to parse. It takes the message in pieces.
type salvager struct {
	Fault
	depth             int
	inString, escaped bool
	member            []byte // the top-level member so far, up to a bound
}

func salvage(data []byte, err error) *Fault {
	var s salvager
	s.write(data)
	return s.finish(err)
}

func (s *salvager) write(data []byte) {
	const startLen = 200
	if s.Start == "" {
		s.Start = string(data[:min(len(data), startLen)])
	}
	for _, c := range data {
		switch {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.inString, s.escaped = c != '"', c == '\\'
		case c == '"':
			s.inString = true
		case s.depth == 1 && (c == ',' || c == '}'):
			s.endMember()
			continue
		case c == '{' || c == '[':
			if s.depth++; s.depth == 1 {
				continue
			}
		case c == '}' || c == ']':
			s.depth--
		}
		if s.depth > 0 && len(s.member) < maxID {
			s.member = append(s.member, c)
		}
	}
}

func (s *salvager) endMember() {
	key, value, _ := nextMember(append(s.member, ','))
	switch Text(key) {
	case "method":
		s.HasMethod = true
	case "result", "error":
		s.IsResponse = true
	case "id":
		if id := jsontext.Value(value); s.ID == nil && id.IsValid() && (id.Kind() == '"' || id.Kind() == '0') {
			s.ID = id.Clone()
		}
	}
	s.member = s.member[:0]
}

func (s *salvager) finish(err error) *Fault {
	s.endMember()
	s.Err, s.IsResponse = err, s.IsResponse && !s.HasMethod
	return &s.Fault
}
