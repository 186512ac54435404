package mcp

import (
	"bytes"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// The functions here read and edit valid JSON, such as the values of a Message,
// without decoding it. A value of another kind than they expect counts as empty.

// Get returns the value at a path of object keys, or nil.
func Get(v jsontext.Value, path ...string) jsontext.Value {
	for _, name := range path {
		_, v = find(v, name)
	}
	return v
}

// Text returns the content of a JSON string.
func Text(v jsontext.Value) string {
	if len(v) == 0 || v[0] != '"' {
		return ""
	}
	return string(unquote(v, nil))
}

// Members yields the keys and values of an object.
func Members(v jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		for key, value, rest := nextMember(inside(v, '{')); key != nil; key, value, rest = nextMember(rest) {
			if !yield(Text(key), value) {
				return
			}
		}
	}
}

// Elements yields the values of an array.
func Elements(v jsontext.Value) iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		for value, rest := next(inside(v, '[')); value != nil; value, rest = next(rest) {
			if !yield(value) {
				return
			}
		}
	}
}

// Strings yields the content of every string in v, keys included. Each slice is
// valid until the next, and is part of v unless the string has escapes.
func Strings(v jsontext.Value) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var buf []byte
		rest := v
		for start := bytes.IndexByte(rest, '"'); start >= 0; start = bytes.IndexByte(rest, '"') {
			end := start + stringLen(rest[start:])
			if !yield(unquote(rest[start:end], &buf)) {
				return
			}
			rest = rest[end:]
		}
	}
}

// Array joins values into an array.
func Array(values []jsontext.Value) jsontext.Value {
	out := []byte{'['}
	for i, v := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, v...)
	}
	return append(out, ']')
}

// Set returns v with value at a path of object keys, adding objects on the way
// as needed. A nil value removes the member. v is not modified.
func Set(v, value jsontext.Value, path ...string) jsontext.Value {
	if len(path) == 0 {
		return value
	}
	key, old := find(v, path[0])
	if old == nil && value == nil {
		return v
	}
	value = Set(old, value, path[1:]...)
	if old == nil {
		return addMember(v, path[0], value)
	}
	start, end := offset(v, old), offset(v, old)+len(old)
	if value == nil { // take one comma with it
		start = offset(v, key)
		if before := bytes.TrimRight(v[:start], whitespace); before[len(before)-1] == ',' {
			start = len(before) - 1
		} else if after := bytes.TrimLeft(v[end:], whitespace); after[0] == ',' {
			end = len(v) - len(after) + 1
		}
	}
	return slices.Concat(v[:start], value, v[end:])
}

func addMember(object jsontext.Value, name string, value jsontext.Value) jsontext.Value {
	open, comma := jsontext.Value("{"), jsontext.Value(nil)
	if first, _ := next(inside(object, '{')); first != nil {
		open, comma = object[:bytes.LastIndexByte(object, '}')], jsontext.Value(",")
	}
	return slices.Concat(open, comma, Encode(name), jsontext.Value(":"), value, jsontext.Value("}"))
}

// offset returns where part, a slice of whole, begins.
func offset(whole, part []byte) int { return cap(whole) - cap(part) }

func find(object jsontext.Value, name string) (key, value jsontext.Value) {
	for key, value, rest := nextMember(inside(object, '{')); key != nil; key, value, rest = nextMember(rest) {
		if string(unquote(key, nil)) == name {
			return key, value
		}
	}
	return nil, nil
}

// inside returns what follows the opening bracket of v.
func inside(v []byte, bracket byte) []byte {
	if len(v) == 0 || v[0] != bracket {
		return nil
	}
	return v[1:]
}

func nextMember(b []byte) (key, value, rest []byte) {
	key, rest = next(b)
	value, rest = next(rest)
	return key, value, rest
}

// next cuts the next key or value from the inside of an object or array. It returns nil at the end.
func next(b []byte) (value, rest []byte) {
	for len(b) > 0 && isSeparator(b[0]) {
		b = b[1:]
	}
	i := 0
	for depth := 0; i < len(b); i++ {
		switch c := b[i]; {
		case c == '"':
			i += stringLen(b[i:]) - 1
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == '}' || c == ']' || isSeparator(c)):
			if i == 0 {
				return nil, nil
			}
			return b[:i], b[i:]
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil, nil
}

func isSeparator(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

// stringLen returns the length, quotes included, of the string at the start of b.
func stringLen(b []byte) int {
	for end := 1; ; {
		n := bytes.IndexByte(b[end:], '"')
		if n < 0 {
			return len(b)
		}
		end += n + 1
		slashes := 0
		for b[end-2-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return end
		}
	}
}

// unquote returns the content of a string, with U+FFFD for a lone surrogate.
// One with escapes is decoded into *buf, if buf is not nil.
func unquote(quoted []byte, buf *[]byte) []byte {
	if len(quoted) >= 2 && bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	if buf == nil {
		buf = new([]byte)
	}
	*buf, _ = jsontext.AppendUnquote((*buf)[:0], quoted)
	return *buf
}
