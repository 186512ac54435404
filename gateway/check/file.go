package check

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/surety-network/surety/gateway/mcp"
)

var errNoTools = errors.New(`it holds no "tools": save the result of tools/list, the whole response, or the array of tools`)

// File scans a saved tools/list result. It may also be the whole response, the
// bare array, or several pages one after another.
func File(name string, file io.Reader) (Report, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if err != nil {
		return Report{}, err
	} else if len(data) > maxFile {
		return Report{}, fmt.Errorf("%s is over the limit of %d MiB", name, maxFile>>20)
	}
	// A duplicate name inside a tool counts against that tool alone.
	saved := savedList{data: data, dec: jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true)), line: 1}
	if err := saved.read(); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return Report{}, fmt.Errorf("%s, line %d: not JSON: %w", name, saved.lineAt(int(syntax.ByteOffset)), syntax.Err)
		}
		return Report{}, fmt.Errorf("%s: %w", name, err)
	}
	r := judge(saved.tools)
	r.source, r.lines = name, saved.lines
	return r, nil
}

// savedList reads the tools in a file, and the line on which each begins.
type savedList struct {
	data  []byte
	dec   *jsontext.Decoder
	found bool
	tools []jsontext.Value
	lines []int

	counted, line int // the line at an offset, which only grows
}

func (s *savedList) read() error {
	for s.dec.PeekKind() != 0 {
		if err := s.value(); err != nil {
			return err
		}
	}
	if _, err := s.dec.ReadToken(); !errors.Is(err, io.EOF) {
		return err
	} else if !s.found {
		return errNoTools
	}
	return nil
}

// value reads a list of tools, or an object that leads to one.
func (s *savedList) value() error {
	open, err := s.dec.ReadToken()
	kind := open.Kind()
	if err != nil || kind != '[' && kind != '{' {
		return err
	}
	s.found = s.found || kind == '['
	for err == nil && s.dec.PeekKind() != ']' && s.dec.PeekKind() != '}' {
		if kind == '[' {
			err = s.tool()
		} else {
			err = s.member()
		}
	}
	if err == nil {
		_, err = s.dec.ReadToken()
	}
	return err
}

func (s *savedList) member() error {
	name, err := s.dec.ReadValue()
	if err != nil {
		return err
	} else if key := mcp.Text(name); key == "tools" || key == "result" {
		return s.value()
	}
	return s.dec.SkipValue()
}

func (s *savedList) tool() error {
	raw, err := s.dec.ReadValue()
	if err == nil {
		s.tools, s.lines = append(s.tools, raw.Clone()), append(s.lines, s.lineAt(int(s.dec.InputOffset())-len(raw)))
	}
	return err
}

func (s *savedList) lineAt(offset int) int {
	offset = max(s.counted, min(offset, len(s.data)))
	s.line += bytes.Count(s.data[s.counted:offset], []byte{'\n'})
	s.counted = offset
	return s.line
}
