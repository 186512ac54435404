// Package canon turns JSON into the one byte string that is hashed and signed
// (RFC 8785), and names such bytes by CID.
package canon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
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
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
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
