package mcp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// ErrSyntax marks input that is not JSON at all.
var ErrSyntax = errors.New("not valid JSON")

const whitespace = " \t\r\n"

// A scanner validates one message and notes the members that Message exposes.
// It exists for speed: a result is mostly one long string, which it crosses a
// word at a time. A fuzz test holds it to jsontext's verdicts.
type scanner struct {
	data    []byte
	pos     int
	members []member // of every open object, innermost last
	subject [3]jsontext.Value
	message *Message
}

type member struct {
	name  []byte // unescaped
	value jsontext.Value
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func scan(m *Message) error {
	if !utf8.Valid(m.Raw) {
		return fmt.Errorf("%w: invalid UTF-8", ErrSyntax)
	}
	s := scanners.Get().(*scanner)
	s.data, s.message = m.Raw, m
	err := s.value(inEnvelope, 0)
	switch {
	case err != nil:
	case s.pos < len(s.data):
		err = s.unexpected()
	case s.data[0] != '{':
		err = errors.New("a message must be a JSON object")
	}
	if cap(s.members) <= 64 {
		clear(s.members[:cap(s.members)])
		*s = scanner{members: s.members[:0]}
		scanners.Put(s)
	}
	return err
}

func (s *scanner) unexpected() error {
	if s.pos >= len(s.data) {
		return fmt.Errorf("%w: it ends early", ErrSyntax)
	}
	return fmt.Errorf("%w: unexpected %q at byte %d", ErrSyntax, s.data[s.pos], s.pos)
}

// peek skips whitespace and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		switch c := s.data[s.pos]; c {
		case ' ', '\t':
		case '\r', '\n':
			s.data[s.pos] = ' '
		default:
			return c
		}
	}
	return 0
}

// take consumes the next byte if it is one of set.
func (s *scanner) take(set string) bool {
	for i := 0; i < len(set) && s.pos < len(s.data); i++ {
		if s.data[s.pos] == set[i] {
			s.pos++
			return true
		}
	}
	return false
}

func (s *scanner) value(at place, depth int) error {
	switch c := s.peek(); {
	case c == '"':
		return s.string()
	case c == '-' || isDigit(c):
		return s.number()
	case (c == '{' || c == '[') && depth == MaxDepth:
		return fmt.Errorf("nested more than %d deep", MaxDepth)
	case c == '{':
		return s.object(at, depth+1)
	case c == '[':
		return s.list(']', func() error { return s.value(elsewhere, depth+1) })
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if bytes.HasPrefix(s.data[s.pos:], []byte(word)) {
			s.pos += len(word)
			return nil
		}
	}
	return s.unexpected()
}

// list consumes an opening bracket, items between commas, and end.
func (s *scanner) list(end byte, item func() error) error {
	s.pos++
	for more := s.peek() != end; more; more = s.take(",") {
		if err := item(); err != nil {
			return err
		}
		s.peek()
	}
	if s.peek() != end {
		return s.unexpected()
	}
	s.pos++
	return nil
}

func (s *scanner) object(at place, depth int) error {
	first := len(s.members)
	if err := s.list('}', func() error { return s.member(at, depth) }); err != nil {
		return err
	}
	members := s.members[first:]
	s.members = s.members[:first]
	if err := distinct(members, at != elsewhere); err != nil {
		return err
	}
	return s.note(at, members)
}

func (s *scanner) member(at place, depth int) error {
	if s.peek() != '"' {
		return s.unexpected()
	}
	start := s.pos
	if err := s.string(); err != nil {
		return err
	}
	name := s.data[start+1 : s.pos-1]
	if bytes.IndexByte(name, '\\') >= 0 {
		var err error
		if name, err = jsontext.AppendUnquote(nil, s.data[start:s.pos]); err != nil {
			return fmt.Errorf("the key at byte %d is not valid Unicode", start)
		}
	}
	if s.peek(); !s.take(":") {
		return s.unexpected()
	}
	s.peek()
	start = s.pos
	err := s.value(at.child(name), depth)
	s.members = append(s.members, member{name, s.data[start:s.pos]})
	return err
}

func (s *scanner) string() error {
	rest := s.data[s.pos+1:]
	for {
		rest = rest[plain(rest):]
		n := escapeLen(rest)
		if n == 0 {
			break
		}
		rest = rest[n:]
	}
	if s.pos = len(s.data) - len(rest); !s.take(`"`) {
		return s.unexpected()
	}
	return nil
}

// escapeLen returns the length of the valid escape at the start of b, or 0.
func escapeLen(b []byte) int {
	if len(b) < 2 || b[0] != '\\' {
		return 0
	}
	switch b[1] {
	case 'n', '"', '\\', 't', '/', 'r', 'b', 'f':
		return 2
	case 'u':
		if len(b) >= 6 && isHex(b[2]) && isHex(b[3]) && isHex(b[4]) && isHex(b[5]) {
			return 6
		}
	}
	return 0
}

// plain returns the number of bytes before the first quote, backslash or control character.
func plain(b []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	size := len(b)
	for ; len(b) >= 8; b = b[8:] {
		// Subtracting sets the high bit of the first byte that is too small. Flipping
		// bit 1 moves the quote, 0x22, next to the control characters.
		w := binary.LittleEndian.Uint64(b)
		if found := ((w ^ 2*ones - 0x21*ones) | (w ^ '\\'*ones - ones)) &^ w & highs; found != 0 {
			return size - len(b) + bits.TrailingZeros64(found)/8
		}
	}
	for len(b) > 0 && b[0] >= ' ' && b[0] != '"' && b[0] != '\\' {
		b = b[1:]
	}
	return size - len(b)
}

func (s *scanner) number() error {
	s.take("-")
	ok := s.take("0") || s.digits()
	if ok && s.take(".") {
		ok = s.digits()
	}
	if ok && s.take("eE") {
		s.take("+-")
		ok = s.digits()
	}
	if !ok {
		return s.unexpected()
	}
	return nil
}

func (s *scanner) digits() bool {
	start := s.pos
	for s.pos < len(s.data) && isDigit(s.data[s.pos]) {
		s.pos++
	}
	return s.pos > start
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isHex(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
