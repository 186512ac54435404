package policy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/trust/settings"
)

// Risk prices calls. A call's exposure is the most that it can cost. Amounts are
// omitempty, since omitzero would drop a limit of 0.
type Risk struct {
	// Budget caps the exposure of all calls in a Period, a day by default.
	Budget   *settings.Amount `json:"budget,omitempty"`
	Currency string           `json:"currency,omitzero"`
	Period   settings.Seconds `json:"period_seconds,omitzero"`
	// Pool names the budget, for owners who keep several. No file is written.
	Pool string `json:"pool_file,omitzero"`
	// UnknownAction is the exposure of the actions that Tools leaves out.
	UnknownAction *settings.Amount `json:"unknown_action_exposure,omitempty"`
	Tools         map[string]Price `json:"tools,omitempty"`

	// Xonta's files may hold these two. A reservation here is spent from the
	// start, so it needs no time to live, and the journal names the caller.
	ReserveTTL settings.Seconds `json:"reserve_ttl_seconds,omitzero"`
	Agent      string           `json:"agent,omitzero"`
}

// Price says how a call's exposure follows from its arguments. The first of
// Rules, Exposure, AmountArg and CountArg that applies gives it.
type Price struct {
	Rules        []Rule           `json:"rules,omitempty"`
	Exposure     *settings.Amount `json:"exposure,omitempty"`
	AmountArg    string           `json:"amount_arg,omitzero"`
	Factor       *settings.Amount `json:"factor,omitempty"`
	CountArg     string           `json:"count_arg,omitzero"`
	PerItem      *settings.Amount `json:"per_item,omitempty"`
	DefaultCount *settings.Amount `json:"default_count,omitempty"`
	// Ceiling, or MaxExposure, stands in for an argument that cannot be read.
	Ceiling     *settings.Amount `json:"ceiling,omitempty"`
	MaxExposure *settings.Amount `json:"max_exposure,omitempty"`
	// MaxPerAction is the exposure above which a person decides.
	MaxPerAction *settings.Amount `json:"max_per_action,omitempty"`
}

// Rule gives an exposure to calls by the text of one argument. Each element of
// a list is tested by itself.
type Rule struct {
	Arg      string           `json:"arg"`
	Match    *Pattern         `json:"match,omitzero"`
	NotMatch *Pattern         `json:"not_match,omitzero"`
	Count    *Pattern         `json:"count,omitzero"`
	Min      *Count           `json:"min,omitzero"`
	PerMatch bool             `json:"per_match,omitzero"`
	Exposure *settings.Amount `json:"exposure"`
}

// Pattern is a regular expression that ignores letter case.
type Pattern struct {
	text string
	re   *regexp.Regexp
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	p.text = string(text)
	p.re, err = regexp.Compile("(?i)" + p.text)
	return err
}

// MarshalText implements encoding.TextMarshaler.
func (p *Pattern) MarshalText() ([]byte, error) { return []byte(p.text), nil }

// Price returns how calls of a tool are priced, if they are.
func (r *Risk) Price(tool string, action bool) (Price, bool) {
	if price, ok := r.Tools[tool]; ok {
		return price, true
	}
	return Price{Exposure: r.UnknownAction}, action && r.UnknownAction != nil
}

// Of returns the exposure of a call, or false if its arguments do not tell. An
// amount that is missing or unreadable is never taken for zero.
func (p Price) Of(args jsontext.Value) (decimal.Decimal, bool) {
	exposure, err := p.of(args)
	if ceiling := cmp.Or(p.Ceiling, p.MaxExposure); err != nil && ceiling != nil {
		return ceiling.Decimal, true
	}
	return exposure, err == nil
}

func (p Price) of(args jsontext.Value) (decimal.Decimal, error) {
	for _, rule := range p.Rules {
		value, err := Argument(args, rule.Arg)
		if err != nil {
			return decimal.Zero, err
		}
		if times := rule.applies(texts(value)); times > 0 {
			return rule.Exposure.Mul(decimal.NewFromInt(times)), nil
		}
	}
	switch {
	case p.Exposure != nil:
		return p.Exposure.Decimal, nil
	case p.AmountArg != "":
		return product(args, p.AmountArg, nil, p.Factor)
	case p.CountArg != "":
		return product(args, p.CountArg, p.DefaultCount, p.PerItem)
	}
	return decimal.Zero, nil
}

// product multiplies the argument at path, or fallback if there is none, by factor.
func product(args jsontext.Value, path string, fallback, factor *settings.Amount) (decimal.Decimal, error) {
	value, err := Argument(args, path)
	var n settings.Amount
	if err == nil && value == nil && fallback != nil {
		n = *fallback
	} else if err = errors.Join(err, n.UnmarshalJSON(value)); err != nil {
		return decimal.Zero, err
	}
	if factor != nil {
		return n.Mul(factor.Decimal), nil
	}
	return n.Decimal, nil
}

// applies returns how many times the rule's exposure is due.
func (r Rule) applies(texts []string) (times int64) {
	if r.Count == nil {
		if slices.ContainsFunc(texts, func(text string) bool {
			return r.Match != nil && r.Match.re.MatchString(text) || r.NotMatch != nil && !r.NotMatch.re.MatchString(text)
		}) {
			return 1
		}
		return 0
	}
	for _, text := range texts {
		times += int64(len(r.Count.re.FindAllStringIndex(text, -1)))
	}
	switch {
	case r.Min != nil && times < int64(*r.Min):
		return 0
	case r.PerMatch:
		return times
	}
	return min(times, 1)
}

func (r *Risk) validate() error {
	for name, price := range r.Tools {
		for i, rule := range price.Rules {
			if rule.Arg == "" || rule.Exposure == nil || cmp.Or(rule.Match, rule.NotMatch, rule.Count) == nil {
				return fmt.Errorf("risk.tools.%s.rules.%d needs arg, exposure, and one of match, not_match and count", name, i)
			}
		}
	}
	return nil
}
