package policy

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"github.com/goccy/go-yaml"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse reads a policy in JSON, with or without comments, or in YAML. A name
// that it does not know is an error: a misspelt limit must not be no limit.
func Parse(data []byte) (*Policy, error) {
	if len(data) > maxFile {
		return nil, fmt.Errorf("a policy has at most %d bytes", maxFile)
	}
	data, err := toJSON(data)
	if err != nil {
		return nil, err
	}
	p := Default()
	err = json.Unmarshal(data, p, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true),
		jsonv1.MergeWithLegacySemantics(true)) // a null leaves the default
	if err != nil {
		return nil, explain(err)
	}
	return p, p.Validate()
}

// JSON returns p as Parse reads it.
func (p *Policy) JSON() ([]byte, error) { return json.Marshal(p) }

func toJSON(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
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
	var path []string
	for token := range bad.JSONPointer.Tokens() {
		path = append(path, token)
	}
	where := strings.Join(path, ".")
	switch {
	case where == "":
		return errors.New("a policy is a set of names and values, such as `budgets: {write: 50}`")
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("%s: no such setting", where)
	case bad.Err != nil:
		return fmt.Errorf("%s: %w", where, bad.Err)
	}
	want := map[string]string{"bool": "true or false", "string": "text", "slice": "a list", "map": "names and values", "struct": "names and values"}
	return fmt.Errorf("%s: want %s", where, want[bad.GoType.Kind().String()])
}
