package mandate

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

// scope is the variables of one call. A fact is fetched when an expression first needs it.
type scope struct {
	*Rules
	call  Call
	args  any
	facts map[string]any // a fact that could not be had is a CEL error
}

// Lookup calls a read tool for a fact, and returns the fact as JSON.
type Lookup func(fact, tool string, arguments jsontext.Value) (jsontext.Value, error)

// Call is one call to judge.
type Call struct {
	Time      time.Time
	Tool      string
	Arguments jsontext.Value
	Lookup    Lookup
}

// ResolveName implements cel.Activation.
func (s *scope) ResolveName(name string) (any, bool) {
	switch _, declared := s.Facts[name]; {
	case name == varArgs:
		return s.args, true
	case name == varNow:
		return s.call.Time, true
	case !declared:
		return nil, false
	}
	if _, known := s.facts[name]; !known {
		if s.facts == nil {
			s.facts = map[string]any{}
		}
		s.facts[name] = types.NewErr("the fact %s depends on itself", name)
		value, err := s.fetch(name)
		if s.facts[name] = value; err != nil {
			s.facts[name] = types.WrapErr(fmt.Errorf("the fact %s: %w", name, err))
		}
	}
	return s.facts[name], true
}

// Parent implements cel.Activation.
func (*scope) Parent() cel.Activation { return nil }

func (s *scope) fetch(name string) (any, error) {
	fact, arguments := s.Facts[name], map[string]any{}
	for argument, source := range fact.Arguments {
		value, err := s.eval(source)
		if err != nil {
			return nil, err
		}
		arguments[argument] = value
	}
	encoded, err := json.Marshal(arguments, json.Deterministic(true))
	if err != nil {
		return nil, err
	}
	result, err := s.call.Lookup(name, fact.Tool, encoded)
	if err != nil {
		return nil, err
	}
	return decode(result, nil, false)
}

func (s *scope) eval(source string) (any, error) {
	value, _, err := s.programs[source].Eval(s)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if value == types.NullValue {
		return nil, nil
	}
	return value.Value(), nil
}

func (s *scope) holds(source string) (bool, error) {
	value, err := s.eval(source)
	is, ok := value.(bool)
	if err == nil && !ok {
		err = fmt.Errorf("%s: it is neither true nor false", source)
	}
	return is, err
}

func (s *scope) key(source string) (string, error) {
	value, err := s.eval(source)
	spelt, _ := text(value)
	if spelt = Key(spelt); err == nil && (spelt == "" || len(spelt) > maxName) {
		return "", fmt.Errorf("%s: a key is a number or a text of 1 to %d bytes", source, maxName)
	}
	return spelt, err
}

// sum evaluates a limit. One that comes out below zero leaves no room.
func (s *scope) sum(source source) (decimal.Decimal, error) {
	value, err := s.eval(string(source))
	if err != nil {
		return decimal.Zero, err
	}
	if f, ok := value.(float64); ok {
		value = strconv.FormatFloat(max(0, f), 'f', places, 64)
	}
	amount, err := sum(value)
	if errors.Is(err, errNoSum) {
		err = fmt.Errorf("%s: %w", source, err)
	}
	return amount, err
}
