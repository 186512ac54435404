package pack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/surety-network/surety/exchange/sheet"
)

// header is the rules in a file. Its costs hide those of Rules, to tell 0 from none.
type header struct {
	Rules     `json:",inline"`
	Budget    *float64                  `json:"budget"`
	HumanCost *float64                  `json:"human_cost"`
	WrongHarm *float64                  `json:"wrong_harm"`
	Tasks     jsontext.Value            `json:"tasks"`
	Unknown   map[string]jsontext.Value `json:",unknown"`
}

// entry is a task in a file, whose id may be a number.
type entry struct {
	Task    `json:",inline"`
	ID      jsontext.Value            `json:"id"`
	Unknown map[string]jsontext.Value `json:",unknown"`
}

type jsonReader struct {
	*Draft
	unknown map[string]bool
}

// readJSON reads one object with its tasks, a list of tasks, or JSON Lines whose first line may be the rules.
func readJSON(data []byte) (*Draft, error) {
	data, err := sheet.Text(data)
	if err != nil {
		return nil, err
	}
	r := jsonReader{&Draft{unit: "line"}, map[string]bool{}}
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	for line, counted := 1, 0; ; {
		value, err := dec.ReadValue()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxError(data, err)
		}
		start, first := int(dec.InputOffset())-len(value), counted == 0 && len(r.Tasks)+len(r.Faults) == 0
		line, counted = line+bytes.Count(data[counted:start], []byte("\n")), start
		switch {
		case first && value.Kind() == '[':
			err = r.list(value)
		case first && start == leading(data) && isHeader(value):
			err = r.header(value)
		case r.unit != "line":
			err = fmt.Errorf("line %d: there is more after the pack's end", line)
		default:
			err = r.task(line, value)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(r.unknown) > 0 {
		r.note("passed over the unknown fields %.200s", strings.Join(slices.Sorted(maps.Keys(r.unknown)), ", "))
	}
	return r.Draft, nil
}

func leading(data []byte) int { return len(data) - len(bytes.TrimLeft(data, " \t\n")) }

func isHeader(value jsontext.Value) bool {
	var task struct{ Input, Correct jsontext.Value }
	return decode(value, &task) == nil && task.Input == nil && task.Correct == nil
}

func (r jsonReader) header(value jsontext.Value) error {
	var h header
	if err := decode(value, &h); err != nil {
		return err
	}
	r.Rules, r.given = h.Rules, Costs{h.Budget, h.HumanCost, h.WrongHarm}
	r.passOver(h.Unknown)
	if h.Tasks == nil {
		return nil
	}
	return r.list(h.Tasks)
}

func (r jsonReader) list(tasks jsontext.Value) error {
	r.unit = "task"
	dec := jsontext.NewDecoder(bytes.NewBuffer(tasks))
	if token, _ := dec.ReadToken(); token.Kind() != '[' {
		return errors.New("tasks must be a list")
	}
	for number := 1; dec.PeekKind() != ']'; number++ {
		value, err := dec.ReadValue()
		if err == nil {
			err = r.task(number, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r jsonReader) task(number int, value jsontext.Value) error {
	if len(r.Tasks)+len(r.Faults) == MaxTasks {
		return errTooMany
	}
	var e entry
	err := decode(value, &e)
	if e.Input = norm.NFC.Bytes(e.Input); json.Unmarshal(e.ID, &e.Task.ID) != nil {
		e.Task.ID = string(e.ID)
	}
	// Escapes are spelled out, since the reserve is chosen by these bytes.
	_ = e.Input.Format(spelling) // a missing input is named later
	r.passOver(e.Unknown)
	r.add(number, e.Task, err)
	return nil
}

func (r jsonReader) passOver(members map[string]jsontext.Value) {
	for name := range members {
		if len(r.unknown) < maxFaults {
			r.unknown[name] = true
		}
	}
}

// decode words a fault as the file's author would.
func decode(value jsontext.Value, into any) error {
	err := json.Unmarshal(value, into, json.MatchCaseInsensitiveNames(true))
	fault, ok := errors.AsType[*json.SemanticError](err)
	if !ok || fault.GoType == nil {
		return err
	}
	want := map[reflect.Kind]string{
		reflect.Float64: "a number, with no quotes", reflect.String: "text in quotes", reflect.Bool: "true or false",
		reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object",
	}[fault.GoType.Kind()]
	if fault.JSONPointer == "" {
		return fmt.Errorf("it must be %s", want)
	}
	return fmt.Errorf("%.100s must be %s", fault.JSONPointer[1:], want)
}

func syntaxError(data []byte, err error) error {
	fault, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return fmt.Errorf("the JSON ends too early: %w", err)
	}
	at := min(int(fault.ByteOffset), len(data))
	return fmt.Errorf("line %d: not valid JSON at %.20q: %w", 1+bytes.Count(data[:at], []byte("\n")), data[at:], fault.Err)
}
