// Package settings reads the files in which users write down their choices.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize bounds a file.
const MaxSize = 1 << 20

// Unmarshal reads JSON, with or without comments, or YAML, over the defaults in
// v. A name that v lacks is an error: a misspelt limit must not be no limit.
func Unmarshal(data []byte, v any) error {
	if len(data) > MaxSize {
		return fmt.Errorf("the file is over %d MiB", MaxSize>>20)
	}
	data, err := toJSON(data)
	if err != nil {
		return err
	}
	return explain(json.Unmarshal(data, v, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true),
		json.WithUnmarshalers(json.JoinUnmarshalers(number[int](), number[int64](), number[float64]())),
		jsonv1.MergeWithLegacySemantics(true))) // a null leaves the default
}

// number reads a number that may be quoted and, if whole, written as in 600.0.
func number[T int | int64 | float64]() *json.Unmarshalers {
	return json.UnmarshalFunc(func(data []byte, to *T) error {
		value, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64)
		switch {
		case string(data) == "null":
			return nil
		case err != nil || !(math.Abs(value) < 1<<53):
			return errors.New("want a number")
		case float64(T(value)) != value:
			return errors.New("want a whole number")
		}
		*to = T(value)
		return nil
	})
}

// Text returns a saved file as UTF-8, without a byte order mark.
func Text(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

func toJSON(data []byte) ([]byte, error) {
	data, err := Text(data)
	if err != nil {
		return nil, err
	}
	if bytes.IndexAny(bytes.TrimSpace(data), "{/") == 0 {
		return hujson.Standardize(append(data, '\n'))
	}
	var document, next yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(data))
	for into := &document; err == nil; into = &next {
		err = documents.Decode(into)
		if len(next.Content) > 0 && next.Content[0].Tag != "!!null" {
			return nil, fmt.Errorf("line %d: --- begins a second document, which would not be read: remove that line", next.Line)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%w (%s)", err, likelyCause(data))
	}
	keepText(&document)
	var tree any
	if err := document.Decode(&tree); err != nil {
		return nil, err
	}
	return json.Marshal(tree)
}

// likelyCause says what keeps a file from being YAML, where the parser only says what it met.
func likelyCause(data []byte) string {
	switch text := "\n" + string(data); {
	case strings.Contains(text, "\n```"):
		return "remove the lines with ```"
	case strings.Contains(text, "\n\t"):
		return "indent with spaces, not tabs"
	case strings.Contains(text, "\u00a0"):
		return "the file has no-break spaces: replace them with plain ones"
	}
	return "quote a name or value that has *, or a colon and a space"
}

// keepText leaves dates and the names of members as they were written, as JSON would.
// So too a number with a leading zero, which YAML would read as octal.
func keepText(node *yaml.Node) {
	for i, child := range node.Content {
		name := node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode && child.Tag != "!!merge"
		if name || child.Tag == "!!timestamp" || child.Tag == "!!int" && len(child.Value) > 1 && child.Value[0] == '0' {
			child.Tag = "!!str"
		}
		keepText(child)
	}
}

// explain says where an error is in the words of the file, not those of Go.
func explain(err error) error {
	bad, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	switch where := strings.Join(slices.Collect(bad.JSONPointer.Tokens()), "."); {
	case where == "":
		return errors.New("want a set of names and values, such as `name: value`")
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("%s: no such setting", where)
	case bad.Err != nil:
		return fmt.Errorf("%s: %w", where, bad.Err)
	default:
		return fmt.Errorf("%s: want %s", where, describe(bad.GoType.Kind()))
	}
}

func describe(kind reflect.Kind) string {
	switch kind {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "names and values"
	}
	return "a number"
}
