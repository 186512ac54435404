// Package settings reads the files in which users write down their choices.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/goccy/go-yaml"
	"github.com/tailscale/hujson"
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
		jsonv1.MergeWithLegacySemantics(true))) // a null leaves the default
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
	var tree any
	if err := yaml.Unmarshal(data, &tree); err != nil {
		return nil, errors.New(yaml.FormatError(err, false, false))
	}
	return json.Marshal(tree)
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
