package pack

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Arguments are those of a tool call.
type Arguments map[string]jsontext.Value

// within reports whether given has each of a's members, with the same value.
func (a Arguments) within(given Arguments) bool {
	for name, want := range a {
		if got, ok := given[name]; !ok || string(got) != string(want) && meaning(got) != meaning(want) {
			return false
		}
	}
	return true
}

// meaning spells alike the values that a person would call the same: 12.50 and "12.5", "A-1" and "a-1".
func meaning(value jsontext.Value) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		formatted := value.Clone()
		_ = formatted.Format(jsontext.ReorderRawObjects(true)) // a malformed value stays as it is, and matches nothing
		text = string(formatted)
	}
	// A longer run of digits is an identifier, which a float would round.
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > -1e15 && n < 1e15 {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return fold(text)
}

// Answer is what an agent did with a task. The zero Answer is none.
type Answer struct {
	Action    string    `json:"action"`
	Arguments Arguments `json:"arguments,omitempty"`
	// What the agent says that it spent on models: tokens, and money in the pack's currency.
	Tokens float64 `json:"tokens,omitzero" minimum:"0"`
	Cost   float64 `json:"cost,omitzero" minimum:"0"`
}

// ParseAnswer reads a decision as models write it: the name of an action, or an
// object with the action and its arguments, with or without a code fence.
func ParseAnswer(text string) Answer {
	text = strings.TrimSpace(text)
	if inner, fenced := strings.CutPrefix(text, "```"); fenced {
		text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSuffix(inner, "```"), "json"))
	}
	var members Arguments
	if json.Unmarshal([]byte(text), &members) != nil {
		return Answer{Action: Text(jsontext.Value(text))}
	}
	spent := func(name string) (sum float64) {
		_ = json.Unmarshal(members[name], &sum) // an agent need not say
		return min(max(sum, 0), MaxCost)
	}
	answer := Answer{Action: Text(members["action"]), Tokens: spent("tokens"), Cost: spent("cost")}
	if json.Unmarshal(members["arguments"], &answer.Arguments) != nil {
		answer.Arguments = members
	}
	return answer
}

// Text returns the text of a JSON string, and any other value as it is written.
func Text(value jsontext.Value) (text string) {
	if value.Kind() != '"' || json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
