package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/pflag"

	"github.com/surety-network/surety/trust/settings"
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
	text, err := os.ReadFile(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(a.dir, "surety.yml")); err == nil {
			return fmt.Errorf("rename surety.yml in %s to %s, or it is not read", a.dir, configName)
		}
		return nil
	} else if err != nil {
		return err
	}
	var values map[string]jsontext.Value
	if err := settings.Unmarshal(text, &values); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	given := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		name := strings.ToLower(strings.ReplaceAll(key, "_", "-"))
		if other, twice := given[name]; twice {
			return fmt.Errorf("%s: %s and %s are the same setting", path, other, key)
		}
		given[name] = key
		if err := setFlag(flags.Lookup(name), values[key], filepath.Dir(path)); err != nil {
			return fmt.Errorf("%s: %s: %w", path, key, err)
		}
	}
	return nil
}

// setFlag resolves a relative path against base.
func setFlag(flag *pflag.Flag, value jsontext.Value, base string) error {
	if flag == nil || flag.Hidden || slices.Contains([]string{"config", "dir", "help", "json"}, flag.Name) {
		return errors.New("no such setting; `surety node --help` lists them")
	}
	if flag.Changed || value.Kind() == 'n' {
		return nil
	}
	list, repeatable := flag.Value.(pflag.SliceValue)
	if repeatable && value.Kind() == '[' {
		var items []string
		if json.Unmarshal(value, &items) != nil {
			return errors.New("want a list of text; put numbers in quotes")
		}
		return list.Replace(items)
	}
	var text string
	isText := json.Unmarshal(value, &text) == nil
	if !isText {
		text = string(value)
	}
	switch {
	case value.Kind() == '[' || value.Kind() == '{':
		return errors.New("it takes one value")
	case !isText && strings.HasPrefix(flag.Value.Type(), "string"):
		return errors.New("put it in quotes, or YAML may change it") // 1.10 would be 1.1
	case repeatable:
		return list.Replace([]string{text})
	}
	if kind, _ := pflag.UnquoteUsage(flag); kind == "FILE" && !filepath.IsAbs(text) {
		text = filepath.Join(base, text)
	}
	if strings.HasPrefix(flag.Value.Type(), "int") && len(text) > 1 {
		text = cmp.Or(strings.TrimLeft(text, "0"), "0") // or the flag reads it as octal
	}
	return wrongValue(flag.Value.Set(text))
}

// wrongValue says what a flag wants, in place of the name of the Go function that refused it.
func wrongValue(err error) error {
	if wrapped, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		err = wrapped.Unwrap()
	}
	bad, ok := errors.AsType[*strconv.NumError](err)
	if !ok {
		return err
	}
	wanted := map[string]string{"ParseBool": "true or false", "ParseFloat": "a number", "ParseUint": "a whole number from 0 up"}
	if errors.Is(bad, strconv.ErrRange) {
		return fmt.Errorf("%s is too large", bad.Num)
	}
	return fmt.Errorf("want %s, not %q", cmp.Or(wanted[bad.Func], "a whole number"), bad.Num)
}
