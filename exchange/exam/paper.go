package exam

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/exchange/pack"
)

// Paper is what an agent may know of a pack. It is the same for every task, so it gives none away.
type Paper struct {
	Tool         string `json:"tool" doc:"What to call on an agent that is a server."`
	Arg          string `json:"arg"`
	Instructions string `json:"instructions,omitzero"`
	Tools        []Tool `json:"tools" doc:"What to offer an agent that is a client."`
}

// Tool is one of the tools that an exam pretends to have.
type Tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	InputSchema jsontext.Value `json:"inputSchema,omitzero"`
	// Action is the action that a call stands for, or "" if fixtures answer it.
	Action string `json:"action,omitzero"`
}

// PaperOf returns the pack's own tools, and plain ones for the actions and reads that it does not define.
func PaperOf(p *pack.Pack) Paper {
	paper, has := Paper{Tool: p.Tool, Arg: p.Arg, Instructions: p.Description}, map[string]bool{}
	add := func(tool Tool, arguments pack.Arguments) {
		if tool.InputSchema == nil {
			tool.InputSchema = schema(arguments)
		}
		paper.Tools, has[tool.Name], has[tool.Action] = append(paper.Tools, tool), true, true
	}
	for _, definition := range p.Tools {
		var tool Tool
		_ = json.Unmarshal(definition, &tool) // the pack has checked it
		tool.Action = p.Action(tool.Name)
		add(tool, nil)
	}
	actions, reads := examples(p)
	for _, action := range p.Actions {
		if !has[action] {
			add(Tool{Name: toolName(action, has), Description: describe(p, action), Action: action}, actions[action])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(reads)) {
		if !has[name] {
			add(Tool{Name: name, Description: "Look up facts. It changes nothing."}, reads[name])
		}
	}
	return paper
}

func describe(p *pack.Pack, action string) string {
	if action == p.HumanAction {
		return "Hand the task to a person."
	}
	return fmt.Sprintf("Settle the task with the action %q.", action)
}

// examples returns one value of each argument that the tasks give to each action and read.
func examples(p *pack.Pack) (actions, reads map[string]pack.Arguments) {
	actions, reads = map[string]pack.Arguments{}, map[string]pack.Arguments{}
	note := func(by map[string]pack.Arguments, name string, arguments pack.Arguments) {
		if by[name] == nil {
			by[name] = pack.Arguments{}
		}
		maps.Copy(by[name], arguments)
	}
	for action, amount := range p.Pays {
		note(actions, action, pack.Arguments{amount: jsontext.Value("0")})
	}
	for _, t := range p.Tasks {
		note(actions, t.Correct, t.Arguments)
		for _, f := range t.Fixtures {
			note(reads, f.Tool, f.Arguments)
		}
	}
	return actions, reads
}

func schema(examples pack.Arguments) jsontext.Value {
	type typed struct {
		Type       string           `json:"type"`
		Properties map[string]typed `json:"properties,omitzero"`
	}
	types := map[jsontext.Kind]string{'"': "string", 'n': "string", '0': "number", 't': "boolean", 'f': "boolean", '[': "array", '{': "object"}
	object := typed{"object", map[string]typed{}}
	for name, value := range examples {
		object.Properties[name] = typed{Type: types[value.Kind()]}
	}
	data, _ := json.Marshal(object, json.Deterministic(true)) // its strings came from JSON
	return data
}

// toolName spells an action as a name that models take and that no other tool has.
func toolName(action string, taken map[string]bool) string {
	base := strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' {
			return r
		}
		return '_'
	}, action)
	name := base
	for n := 2; taken[name] || len(name) > maxToolName; n++ {
		name = fmt.Sprintf("%.*s_%d", maxToolName-4, base, n)
	}
	return name
}
