// Package pack holds task packs: hidden tasks, the right action for each and
// the cost of each wrong one. It reads them as people save them, and grades answers.
package pack

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/surety-network/surety/trust/canon"
)

// Rules is all of a pack but its tasks. Money is in Currency.
type Rules struct {
	Name        string   `json:"name"`
	Description string   `json:"description,omitzero"`
	Tool        string   `json:"tool" doc:"The tool of an agent that is a server."`
	Arg         string   `json:"arg" doc:"That tool's argument for the task."`
	Actions     []string `json:"actions"`
	HumanAction string   `json:"human_action,omitzero" doc:"The action that hands a task to a person."`
	Currency    string   `json:"currency"`
	Budget      float64  `json:"budget" doc:"The harm that can be borne in one period."`
	HumanCost   float64  `json:"human_cost"`
	WrongHarm   float64  `json:"wrong_harm" doc:"The cost of a wrong action that has no cost of its own."`

	Harm  map[string]float64 `json:"harm,omitempty" doc:"The cost of each action when it is wrong."`
	Pays  map[string]string  `json:"pays,omitempty" doc:"Actions that also lose the task's amount when wrong, each with its argument for that amount."`
	Tools []jsontext.Value   `json:"tools,omitempty" doc:"MCP tool definitions for an agent that is a client. One named as an action is that action; the others read fixtures."`
}

// Task is one case with its right answer.
type Task struct {
	ID       string         `json:"id,omitzero"`
	Input    jsontext.Value `json:"input"`
	Correct  string         `json:"correct"`
	Category string         `json:"category,omitzero"`
	// Arguments are what the right action must carry to be right.
	Arguments Arguments `json:"arguments,omitempty"`
	// Harm is the whole cost of each wrong action, where it differs from the rules'.
	Harm map[string]float64 `json:"harm,omitempty"`
	// WrongHarm stands, for this task, in place of the rules' costs.
	WrongHarm *float64 `json:"wrong_harm,omitzero"`
	// Amount is the money that a paying action would move.
	Amount   float64   `json:"amount,omitzero"`
	Reserve  bool      `json:"reserve,omitzero"`
	Fixtures []Fixture `json:"fixtures,omitempty"`
}

// Fixture answers a read that carries at least these arguments.
type Fixture struct {
	Tool      string         `json:"tool"`
	Arguments Arguments      `json:"arguments,omitempty"`
	Result    jsontext.Value `json:"result"`
}

// Pack is rules and tasks that New has checked. It does not change afterwards.
type Pack struct {
	Rules
	Tasks []Task

	actions map[string]string  // by folded name
	worst   map[string]float64 // each action's highest cost, less the amount that it pays
	amount  float64            // the highest
	flagged bool               // some task says that it is in the reserve
	version func() canon.CID
	keys    func() []string
}

// New checks rules and tasks, and takes them over.
func New(rules Rules, tasks []Task) (*Pack, error) {
	return (&Draft{Rules: rules, Tasks: tasks}).Pack()
}

// Pack checks the draft and takes it over.
func (d *Draft) Pack() (*Pack, error) {
	p := &Pack{Rules: d.Rules, worst: map[string]float64{}}
	p.Tool, p.Arg = cmp.Or(p.Tool, "decide"), cmp.Or(p.Arg, "task")
	if err := p.checkRules(); err != nil && len(p.Actions) < 2 && len(d.Faults) > 0 && !d.SkipBad {
		return nil, d.Faults // they may be why actions are missing
	} else if err != nil {
		return nil, err
	}
	if len(d.Tasks) > MaxTasks {
		return nil, errTooMany
	}
	if p.takeTasks(d); len(d.Faults) > 0 && (!d.SkipBad || len(p.Tasks) == 0) {
		return nil, d.Faults
	} else if len(p.Tasks) == 0 {
		return nil, errNoTasks
	}
	p.findWorst()
	p.version = sync.OnceValue(func() canon.CID { return canon.Sum(p.Bytes()) })
	p.keys = sync.OnceValue(p.findKeys)
	return p, nil
}

// Held reports whether a task is in the reserve, whose answers are never shown.
// If the pack names no reserve, it is a quarter of the tasks, chosen by their input.
func (p *Pack) Held(task int) bool {
	if p.flagged {
		return p.Tasks[task].Reserve
	}
	return sha256.Sum256(p.Tasks[task].Input)[0]%4 == 0
}

// Key names a task by its question and answer, so that it keeps its name in
// every version of the pack that leaves those alone.
func (p *Pack) Key(task int) string { return p.keys()[task] }

func (p *Pack) findKeys() []string {
	keys, seen := make([]string, len(p.Tasks)), make(map[[sha256.Size]byte]int, len(p.Tasks))
	for i, t := range p.Tasks {
		data, _ := json.Marshal(Task{Input: t.Input, Correct: t.Correct, Arguments: t.Arguments, Fixtures: t.Fixtures}, spelling)
		sum := sha256.Sum256(data)
		keys[i] = fmt.Sprintf("%x.%d", sum[:12], seen[sum])
		seen[sum]++
	}
	return keys
}

var spelling = json.JoinOptions(json.Deterministic(true), jsontext.ReorderRawObjects(true))

// Version returns the CID of Bytes.
func (p *Pack) Version() canon.CID { return p.version() }

// Bytes returns the pack as JSON Lines, the rules and then each task, in one
// spelling whatever format it was read from.
func (p *Pack) Bytes() []byte {
	var out bytes.Buffer
	enc := jsontext.NewEncoder(&out, spelling)
	_ = json.MarshalEncode(enc, p.Rules) // New has checked every value
	for i := range p.Tasks {
		_ = json.MarshalEncode(enc, &p.Tasks[i])
	}
	return out.Bytes()
}

// JSON returns the pack as one object, with a line for each task.
func (p *Pack) JSON() []byte {
	rules, _ := json.Marshal(p.Rules, spelling, jsontext.WithIndent("  ")) // New has checked every value
	_, tasks, _ := bytes.Cut(bytes.TrimSpace(p.Bytes()), []byte("\n"))
	return fmt.Appendf(nil, "%s,\n  \"tasks\": [\n    %s\n  ]\n}\n", bytes.TrimSuffix(rules, []byte("\n}")), bytes.ReplaceAll(tasks, []byte("\n"), []byte(",\n    ")))
}

// Action returns the pack's spelling of an action, or "" if it has none of that name.
func (p *Pack) Action(name string) string { return p.actions[fold(name)] }

// fold spells alike the names that differ in case, width or a final full stop.
func fold(name string) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimSpace(norm.NFKC.String(name)), "."))
}

// Read returns what the task's fixtures answer to a read, or nil.
func (t *Task) Read(tool string, given Arguments) jsontext.Value {
	for _, f := range t.Fixtures {
		if f.Tool == tool && f.Arguments.within(given) {
			return f.Result
		}
	}
	return nil
}
