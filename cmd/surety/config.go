package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/spf13/pflag"

	"github.com/surety-network/surety/node/keys"
)

// configName is the file in the data folder that configures its node.
const configName = "surety.yaml"

// applyConfig sets the flags that neither the command line nor a variable has
// set from a YAML file, whose keys are the flags' names. With no path it reads
// the data folder's file, if there is one.
func (a *app) applyConfig(flags *pflag.FlagSet, path string) error {
	optional := path == ""
	if optional {
		path = filepath.Join(a.dir, configName)
	}
	text, err := keys.ReadText(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var settings map[string]words
	if err := yaml.Unmarshal(text, &settings); err != nil {
		return fmt.Errorf("%s: %s", path, yaml.FormatError(err, false, false))
	}
	given := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		name := strings.ToLower(strings.ReplaceAll(key, "_", "-"))
		if other, twice := given[name]; twice {
			return fmt.Errorf("%s: %s and %s are the same setting", path, other, key)
		}
		given[name] = key
		if err := setFlag(flags.Lookup(name), settings[key], filepath.Dir(path)); err != nil {
			return fmt.Errorf("%s: %s: %w", path, key, err)
		}
	}
	return nil
}

// setFlag resolves a relative path against base.
func setFlag(flag *pflag.Flag, values []string, base string) error {
	if flag == nil || flag.Hidden || slices.Contains([]string{"config", "dir", "help", "json"}, flag.Name) {
		return errors.New("no such setting; `surety node --help` lists them")
	}
	list, repeatable := flag.Value.(pflag.SliceValue)
	switch kind, _ := pflag.UnquoteUsage(flag); {
	case flag.Changed || len(values) == 0:
		return nil
	case repeatable:
		return list.Replace(values)
	case len(values) > 1:
		return errors.New("it takes one value, not a list")
	case kind == "FILE" && !filepath.IsAbs(values[0]):
		return flag.Value.Set(filepath.Join(base, values[0]))
	}
	return flag.Value.Set(values[0])
}

// words is one YAML scalar or a list of them, as written: a token such as 0123 is no number.
type words []string

func (w *words) UnmarshalYAML(node ast.Node) error {
	items := []ast.Node{node}
	if list, ok := node.(*ast.SequenceNode); ok {
		items = list.Values
	}
	for _, item := range items {
		switch item.(type) {
		case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
			*w = append(*w, item.GetToken().Value)
		default:
			return fmt.Errorf("line %d: want a value or a list of values", item.GetToken().Position.Line)
		}
	}
	return nil
}
