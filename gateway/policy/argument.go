package policy

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Argument returns the value at a dotted path such as order.lines.0.amount, or
// nil if there is none or it is null. Some servers match names in any letter
// case, so it does too, and fails where that leaves a choice.
func Argument(args jsontext.Value, path string) (jsontext.Value, error) {
	for step := range strings.SplitSeq(path, ".") {
		var next jsontext.Value
		var err error
		switch args.Kind() {
		case '{':
			next, err = member(args, step)
		case '[':
			var list []jsontext.Value
			err = json.Unmarshal(args, &list)
			if i, notIndex := strconv.Atoi(step); notIndex == nil && i >= 0 && i < len(list) {
				next = list[i]
			}
		}
		if err != nil {
			return nil, err
		}
		args = next
	}
	if args.Kind() == 'n' {
		return nil, nil
	}
	return args, nil
}

func member(object jsontext.Value, name string) (found jsontext.Value, err error) {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(object, &members); err != nil {
		return nil, err
	}
	for other, value := range members {
		if !strings.EqualFold(other, name) {
			continue
		}
		if found != nil {
			return nil, fmt.Errorf("the argument %s is given twice, in different letter case", name)
		}
		found = value
	}
	return found, nil
}

// Text returns the content of a string, and the JSON of any other value.
func Text(value jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	return string(value)
}

// texts returns the Text of each element of a list, or of any other value.
func texts(value jsontext.Value) []string {
	var list []jsontext.Value
	if json.Unmarshal(value, &list) != nil || len(list) == 0 {
		return []string{Text(value)}
	}
	out := make([]string, len(list))
	for i, element := range list {
		out[i] = Text(element)
	}
	return out
}
