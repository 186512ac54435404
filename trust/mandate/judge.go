package mandate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

// Ruling is what a mandate says of one call, short of its price. Money is in the mandate's currency.
type Ruling struct {
	Action   string // the name under which it is priced
	Amount   decimal.Decimal
	Exposure decimal.Decimal
	Key      string
	Caps     []Limit
	Findings []Finding
}

// Limit is a cap as it falls on one call.
type Limit struct {
	Name, Key          string
	Amount, Max, Spent decimal.Decimal
	Period             time.Duration
}

// Finding is a reason why a call cannot go through alone.
type Finding struct {
	// Refuse says that not even a person can let the call through.
	Refuse bool `json:"refuse,omitzero"`
	// Reason is for the agent. Detail is for the owner, since it may quote a server.
	Reason string `json:"reason"`
	Detail string `json:"detail,omitzero"`
}

func (r *Ruling) find(refuse bool, cause error, format string, args ...any) {
	f := Finding{Refuse: refuse, Reason: fmt.Sprintf(format, args...)}
	if cause != nil {
		f.Detail = fmt.Sprintf("%.500s", cause)
	}
	r.Findings = append(r.Findings, f)
}

// Judge applies the terms of a tool that the mandate lists. What cannot be
// worked out counts against the call: a limit refuses it, and a question is asked.
func (r *Rules) Judge(call Call) Ruling {
	tool := r.Tools[call.Tool]
	ruling, s := Ruling{Action: cmp.Or(tool.Action, call.Tool), Exposure: tool.Exposure.Decimal}, &scope{Rules: r, call: call}
	if len(call.Arguments) == 0 || call.Arguments.Kind() == 'n' {
		call.Arguments = jsontext.Value("{}")
	}
	var err error
	if s.args, err = decode(call.Arguments, r.names, !r.whole); err != nil {
		ruling.find(true, nil, "its arguments cannot be judged: %v", err)
		return ruling
	}
	unit := decimal.NewFromInt(1) // of the caps
	if a := tool.Amount; a != nil {
		if ruling.Amount, unit, err = r.amount(a, s.args); err != nil {
			ruling.find(true, nil, "%v", err)
			return ruling
		}
		ruling.Exposure = ruling.Exposure.Add(ruling.Amount)
	}
	if tool.Key != "" {
		// The key ties the call to its checks and its outcome, so an agent cannot shed those by leaving it out.
		if ruling.Key, err = s.key(tool.Key); err != nil && tool.Priced() {
			ruling.find(false, err, "it does not say what it is about (%s)", tool.Key)
		}
	}
	s.conditions(&ruling, tool.Refuse, true)
	s.caps(&ruling, tool, unit)
	s.conditions(&ruling, tool.Ask, false)
	if tool.Max != nil && ruling.Amount.GreaterThan(tool.Max.Decimal) {
		ruling.find(false, nil, "it moves %s %s, and the mandate's cap for one action is %s", ruling.Amount, r.Currency, tool.Max)
	}
	return ruling
}

// amount returns the money that a call moves, and the worth of 1 in the tool's own currency.
func (r *Rules) amount(a *Amount, args any) (amount, unit decimal.Decimal, err error) {
	if amount, err = sum(at(args, a.Argument)); err != nil {
		return amount, unit, fmt.Errorf("its argument %s must be a plain number from 0 up", a.Argument)
	}
	unit, _ = r.rate(a.Currency)
	rate := unit
	if given := at(args, a.CurrencyArgument); given != nil && a.CurrencyArgument != "" {
		name, _ := given.(string)
		var known bool
		if rate, known = r.rate(name); !known || name == "" {
			return amount, unit, errors.New("the mandate has no rate for its currency")
		}
	}
	if a.Unit != nil {
		rate, unit = rate.Mul(a.Unit.Decimal), unit.Mul(a.Unit.Decimal)
	}
	return amount.Mul(rate), unit, nil
}

func (s *scope) conditions(ruling *Ruling, conditions []Condition, refuse bool) {
	for _, c := range conditions {
		if holds, err := s.holds(c.If); err != nil {
			ruling.find(refuse, err, "the mandate's condition `%s` could not be worked out", c.If)
		} else if holds {
			ruling.find(refuse, nil, "%s", cmp.Or(c.Because, "the mandate's condition `"+c.If+"` holds"))
		}
	}
}

func (s *scope) caps(ruling *Ruling, tool Tool, unit decimal.Decimal) {
	for _, name := range slices.Sorted(maps.Keys(tool.Caps)) {
		c := tool.Caps[name]
		l := Limit{Name: name, Amount: ruling.Amount, Period: c.Period.Duration()}
		if tool.Amount == nil {
			l.Amount = unit
		}
		var err error
		if l.Key, err = s.key(cmp.Or(c.Key, tool.Key)); err == nil {
			l.Max, err = s.sum(c.Max)
		}
		if err == nil && c.Spent != "" {
			l.Spent, err = s.sum(c.Spent)
		}
		if err != nil {
			ruling.find(true, err, "the mandate's cap per %s could not be worked out", name)
			continue
		}
		l.Max, l.Spent = l.Max.Mul(unit), l.Spent.Mul(unit)
		ruling.Caps = append(ruling.Caps, l)
	}
}
