package pack

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	errNoTasks = errors.New("the pack has no tasks")
	errTooMany = fmt.Errorf("a pack has at most %d tasks", MaxTasks)
)

func (p *Pack) checkRules() (err error) {
	if err := p.indexActions(); err != nil {
		return err
	}
	if p.Name == "" || p.Currency == "" {
		return errors.New("a pack needs a name and a currency")
	}
	if len(p.Description) > MaxInput || !utf8.ValidString(p.Description) {
		return fmt.Errorf("description must be text of at most %d bytes", MaxInput)
	}
	if p.Harm, err = p.costs(p.Harm); err != nil {
		return err
	}
	if p.Pays, err = byAction(p, "pays", p.Pays); err != nil {
		return err
	}
	return errors.Join(
		checkNames("name, tool, arg and currency", p.Name, p.Tool, p.Arg, p.Currency),
		checkNames("pays", slices.Collect(maps.Values(p.Pays))...),
		checkCost("budget", p.Budget), checkCost("human_cost", p.HumanCost), checkCost("wrong_harm", p.WrongHarm),
		checkTools(p.Tools))
}

func (p *Pack) indexActions() error {
	p.actions = map[string]string{}
	listed := p.Actions
	p.Actions = nil
	for _, action := range append(slices.Clip(listed), p.HumanAction) {
		if action = strings.TrimSpace(action); action != "" && p.Action(action) == "" {
			p.actions[fold(action)], p.Actions = action, append(p.Actions, action)
		}
	}
	if n := len(p.Actions); n < 2 || n > MaxActions {
		return fmt.Errorf("a pack has 2 to %d actions, and this one has %d", MaxActions, n)
	}
	p.HumanAction = p.Action(p.HumanAction)
	return checkNames("actions", p.Actions...)
}

// takeTasks takes the draft's sound tasks, and adds the others to its faults.
func (p *Pack) takeTasks(d *Draft) {
	categories := map[string]string{} // the first spelling stands for all
	p.Tasks = d.Tasks[:0]
	for i, t := range d.Tasks {
		err, key := p.checkTask(&t), fold(t.Category)
		if _, known := categories[key]; !known && len(categories) == maxCategories {
			err = fmt.Errorf("a pack has at most %d categories", maxCategories)
		} else if !known {
			categories[key] = strings.TrimSpace(t.Category)
		}
		if t.Category = categories[key]; err != nil {
			d.Faults = append(d.Faults, d.fault(i, err))
			continue
		}
		p.Tasks, p.amount, p.flagged = append(p.Tasks, t), max(p.amount, t.Amount), p.flagged || t.Reserve
	}
	slices.SortStableFunc(d.Faults, func(a, b Fault) int { return a.Number - b.Number })
}

func (p *Pack) checkTask(t *Task) (err error) {
	correct := p.Action(t.Correct)
	switch {
	case len(t.Input) == 0 || t.Input.Kind() == 'n' || string(t.Input) == `""`:
		return errors.New("it has no input")
	case len(t.Input) > MaxInput:
		return fmt.Errorf("its input has %d bytes, and the limit is %d", len(t.Input), MaxInput)
	case strings.TrimSpace(t.Correct) == "":
		return errors.New("it has no correct action")
	case correct == "":
		return p.unknown("correct", t.Correct)
	}
	t.Correct = correct
	if t.Harm, err = p.costs(t.Harm); err != nil {
		return err
	}
	if t.WrongHarm != nil {
		err = checkCost("wrong_harm", *t.WrongHarm)
	}
	return cmp.Or(err, checkNames("id and category", t.ID, t.Category), checkCost("amount", t.Amount), t.checkValues())
}

// checkValues makes sure that the task can be written again, and that its size is bounded.
func (t *Task) checkValues() error {
	values := slices.AppendSeq([]jsontext.Value{t.Input}, maps.Values(t.Arguments))
	for _, f := range t.Fixtures {
		if f.Tool == "" || len(f.Result) == 0 {
			return errors.New("each fixture needs a tool and a result")
		}
		values = slices.AppendSeq(append(values, f.Result), maps.Values(f.Arguments))
	}
	size := 0
	for _, value := range values {
		if size += len(value); size > maxTask {
			return fmt.Errorf("with its fixtures it has more than %d bytes", maxTask)
		} else if !value.IsValid() {
			return fmt.Errorf("%.40q is not valid JSON", value)
		}
	}
	return nil
}

func (p *Pack) costs(harm map[string]float64) (map[string]float64, error) {
	for action, cost := range harm {
		if err := checkCost("the harm of "+action, cost); err != nil {
			return nil, err
		}
	}
	return byAction(p, "harm", harm)
}

// byAction returns m with its keys in the pack's spelling.
func byAction[V any](p *Pack, field string, m map[string]V) (map[string]V, error) {
	if len(m) == 0 {
		return nil, nil
	}
	spelled := make(map[string]V, len(m))
	for name, value := range m {
		action := p.Action(name)
		if action == "" {
			return nil, p.unknown(field, name)
		} else if _, twice := spelled[action]; twice {
			return nil, fmt.Errorf("%s names %q twice", field, action)
		}
		spelled[action] = value
	}
	return spelled, nil
}

func (p *Pack) unknown(field, name string) error {
	return fmt.Errorf("%s names %.60q, which is none of the actions (%.200s)", field, name, strings.Join(p.Actions, ", "))
}

func checkCost(field string, cost float64) error {
	if cost >= 0 && cost <= MaxCost {
		return nil
	}
	return fmt.Errorf("%s is %g, and must be from 0 to %g", field, cost, MaxCost)
}

func checkNames(field string, names ...string) error {
	for _, name := range names {
		if len(name) > maxName || !utf8.ValidString(name) {
			return fmt.Errorf("%s: %.40q must be text of at most %d bytes", field, name, maxName)
		}
	}
	return nil
}

func checkTools(tools []jsontext.Value) error {
	size := 0
	for i, raw := range tools {
		var tool struct {
			Name   string `json:"name"`
			Schema *struct {
				Type string `json:"type"`
			} `json:"inputSchema"`
		}
		if size += len(raw); size > maxTools {
			return fmt.Errorf("tools has more than %d bytes", maxTools)
		}
		if json.Unmarshal(raw, &tool) != nil || tool.Name == "" || tool.Schema != nil && tool.Schema.Type != "object" {
			return fmt.Errorf("tool %d must be an MCP tool: a name, and an inputSchema of the type object", i+1)
		}
	}
	return nil
}
