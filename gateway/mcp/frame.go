package mcp

import (
	"bytes"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// A Frame is what one line, event or HTTP body holds: a message or a batch of them.
type Frame struct {
	Messages []*Message
	Faults   []*Fault // the messages that were refused
	Batch    bool
}

// Decode parses a message or each message of a batch. Blank input gives an empty frame.
func Decode(data []byte) Frame {
	var f Frame
	data = bytes.Trim(data, whitespace)
	switch {
	case len(data) == 0:
	case data[0] != '[':
		f.add(data)
	default:
		parts, err := split(data)
		if err != nil {
			return Frame{Faults: []*Fault{salvage(data, err)}}
		}
		f.Batch = true
		for _, part := range parts {
			f.add(part)
		}
	}
	return f
}

func (f *Frame) add(data []byte) {
	m, err := Parse(data)
	if err != nil {
		f.Faults = append(f.Faults, salvage(data, err))
		return
	}
	m.borrowed = true
	f.Messages = append(f.Messages, m)
}

// split cuts a batch apart. What is ambiguous in one message is left for Parse, to fail that one alone.
func split(batch jsontext.Value) ([]jsontext.Value, error) {
	if !batch.IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return nil, ErrSyntax
	}
	var parts []jsontext.Value
	for part := range Elements(batch) {
		if parts = append(parts, part); len(parts) > MaxBatch {
			break
		}
	}
	if len(parts) == 0 || len(parts) > MaxBatch {
		return nil, fmt.Errorf("a batch must hold 1 to %d messages", MaxBatch)
	}
	return parts, nil
}

// kept reports whether Keep was called on any message.
func (f *Frame) kept() bool {
	for _, m := range f.Messages {
		if !m.borrowed {
			return true
		}
	}
	return false
}

// WriteEvent writes data, which must be on one line, as a server-sent event with an optional id.
func WriteEvent(w io.Writer, id string, data []byte) error {
	head := "event: message\ndata: "
	if id != "" {
		head = "id: " + id + "\n" + head
	}
	// An error sticks to an HTTP response, so that the last write reports it.
	_, _ = io.WriteString(w, head)
	_, _ = w.Write(data)
	_, err := io.WriteString(w, "\n\n")
	return err
}
