// Package canon turns JSON into the one byte string that is hashed and signed
// (RFC 8785), and names such bytes by CID.
package canon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the deepest nesting that signed JSON may have.
const MaxDepth = 64

// JCS returns the canonical form of data. It refuses duplicate names and
// invalid Unicode, but rounds numbers as RFC 8785 does: see Strict.
func JCS(data []byte) ([]byte, error) {
	value := jsontext.Value(bytes.Clone(data))
	err := value.Canonicalize()
	return value, err
}

// Strict is JCS for signed data. It also refuses deep nesting, and numbers
// whose canonical form would stand for a different integer or for infinity,
// since two such documents would share one signature.
func Strict(data []byte) ([]byte, error) {
	dec := newDecoder(data)
	for {
		token, err := dec.ReadToken()
		switch {
		case errors.Is(err, io.EOF):
			return JCS(data)
		case err != nil:
			return nil, err
		case dec.StackDepth() > MaxDepth:
			return nil, fmt.Errorf("JSON is nested deeper than %d levels", MaxDepth)
		case token.Kind() == '0' && !exact(token.String()):
			return nil, fmt.Errorf("number at %q is too large to sign exactly: write it as a string", dec.StackPointer())
		}
	}
}

func exact(number string) bool {
	f, err := strconv.ParseFloat(number, 64)
	return err == nil && math.Abs(f) < 1<<53
}

// Marshal returns the canonical JSON of v, under the rules of Strict.
func Marshal(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return Strict(data)
}

// Object is the members of a JSON object, each in canonical form.
type Object map[string]jsontext.Value

// ParseObject reads a JSON object under the rules of Strict.
func ParseObject(data []byte) (Object, error) {
	data, err := Strict(data)
	if err != nil {
		return nil, err
	}
	if data[0] != '{' {
		return nil, errors.New("want a JSON object")
	}
	var object Object
	err = json.Unmarshal(data, &object)
	return object, err
}

// Cut returns a canonical object without one of its members, which is then
// canonical too, and that member's value, or nil if it has none.
func Cut(object []byte, name string) (rest []byte, value jsontext.Value) {
	dec := newDecoder(object)
	if token, _ := dec.ReadToken(); token.Kind() != '{' {
		return object, nil
	}
	for dec.PeekKind() == '"' {
		start := dec.InputOffset() // of the comma, or after the brace
		key, _ := dec.ReadValue()
		found := len(key) > 1 && string(key[1:len(key)-1]) == name
		if value, _ = dec.ReadValue(); !found {
			continue
		}
		end := dec.InputOffset()
		value = object[end-int64(len(value)) : end]
		if start == 1 && object[end] == ',' {
			end++
		}
		return slices.Concat(object[:start], object[end:]), value
	}
	return object, nil
}

// Insert adds a member to a canonical object that lacks it. The name is plain
// ASCII, for which RFC 8785's order is that of bytes, and the value canonical.
func Insert(object []byte, name string, value []byte) []byte {
	dec, member := newDecoder(object), slices.Concat([]byte(`"`+name+`":`), value)
	_, _ = dec.ReadToken() // the brace
	at := dec.InputOffset()
	for dec.PeekKind() == '"' {
		if key, _ := dec.ReadToken(); key.String() > name {
			break
		}
		_, _ = dec.ReadValue() // canonical, so valid
		at = dec.InputOffset()
	}
	if at > 1 {
		member = slices.Insert(member, 0, ',')
	} else if object[at] != '}' {
		member = append(member, ',')
	}
	return slices.Concat(object[:at], member, object[at:])
}

// newDecoder reads data in place, and leaves duplicate names for JCS to find.
func newDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
}
