// Package mandate holds what an owner lets an agent do: the terms, the signed
// form in which they travel, and the judgement of one call by them.
// docs/mandates.md describes the format.
package mandate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/settings"
)

// Terms are a mandate as its owner writes it. Money is in Currency.
type Terms struct {
	// Pack names the pack whose exams price the actions.
	Pack     string `json:"pack,omitzero"`
	Currency string `json:"currency"`
	// Rates gives the worth of one unit of each other currency that tools use.
	Rates map[string]settings.Amount `json:"rates,omitempty"`

	// Budget is the harm that may be done in a Period, but for a chance of Risk.
	Budget *settings.Amount `json:"budget"`
	Period settings.Seconds `json:"period"`
	Risk   float64          `json:"risk"`
	Human  *settings.Amount `json:"human_cost"`
	// Severe is the least loss that counts towards a drift alarm. It is a quarter of the budget by default.
	Severe *settings.Amount `json:"severe,omitempty"`
	// Audit is the share of actions that are drawn for a person to grade.
	Audit float64 `json:"audit"`
	// Canaries is how many of the pack's tasks are put to the agent's server in a period.
	Canaries int `json:"canaries,omitzero"`
	// Gateways gives each node that may spend the budget its share. By default the agent's home has it all.
	Gateways map[did.SCID]settings.Amount `json:"gateways,omitempty"`

	Facts map[string]Fact `json:"facts,omitempty"`
	Tools map[string]Tool `json:"tools"`

	// Children, if set, lets the agent hire others, who then act under these terms too.
	Children    *Children   `json:"children,omitzero"`
	Supervision Supervision `json:"supervision,omitzero"`
	Spending    *Spending   `json:"spending,omitzero"`
}

// Fact is a read that the gateway makes itself, when an expression names it.
type Fact struct {
	Tool      string            `json:"tool"`
	Arguments map[string]string `json:"arguments,omitempty"` // expressions
}

// Tool is the terms for one tool.
type Tool struct {
	// Action is the pack's name for it, if that is another.
	Action string `json:"action,omitzero"`
	// Exposure is the most that a wrong call loses, besides its amount.
	Exposure settings.Amount `json:"exposure,omitzero"`
	Amount   *Amount         `json:"amount,omitzero"`
	// Max is the amount above which a person decides.
	Max *settings.Amount `json:"max,omitempty"`
	// Key is an expression for what the call is about, such as an order number.
	Key string `json:"key,omitzero"`
	// Caps of the same name, in any tools, share their balances.
	Caps   map[string]Cap `json:"caps,omitempty"`
	Ask    []Condition    `json:"ask,omitempty"`
	Refuse []Condition    `json:"refuse,omitempty"`
	// Checks are the reads that the agent should have made first, about the same key.
	Checks []string `json:"checks,omitempty"`
	// Cache is how long the gateway may repeat a read's result.
	Cache settings.Seconds `json:"cache,omitzero"`
	// Gateway is the only node that may pass the tool.
	Gateway did.SCID `json:"gateway,omitzero"`
}

// Amount says how to read the money that a call moves.
type Amount struct {
	Argument string `json:"argument"` // a dotted path
	// Unit is the worth of 1 in the argument, such as 0.01 for cents. It is 1 by default.
	Unit *settings.Amount `json:"unit,omitempty"`
	// Currency is the mandate's by default. CurrencyArgument, where a call has it, overrides it.
	Currency         string `json:"currency,omitzero"`
	CurrencyArgument string `json:"currency_argument,omitzero"`
}

// Cap limits the sum of the amounts, or else the number of calls, with one key.
// Its expressions are in the unit and currency of the tool's amount.
type Cap struct {
	Key string `json:"key,omitzero"` // the tool's by default
	Max source `json:"max"`
	// Spent is what the server says has been used, also by others.
	Spent source `json:"spent,omitzero"`
	// Period is the span that the cap covers. Zero is for ever.
	Period settings.Seconds `json:"period,omitzero"`
}

// source is an expression that may also be written as a bare number.
type source string

func (s *source) UnmarshalJSON(data []byte) error {
	value, err := decode(data, nil, false)
	switch value := value.(type) {
	case string:
		*s = source(value)
	case float64, int64:
		*s = source(data)
	default:
		err = cmp.Or(err, errors.New("want a number or an expression"))
	}
	return err
}

// Condition is an expression, and what to say when it is true.
type Condition struct {
	If      string `json:"if"`
	Because string `json:"because,omitzero"`
}

// Defaults returns the terms that an owner's file is read over.
func Defaults() Terms {
	return Terms{Period: settings.Seconds(24 * time.Hour), Risk: harm.DefaultRisk, Audit: 0.1}
}

// Priced reports whether a wrong call can lose anything.
func (t Tool) Priced() bool { return t.Amount != nil || t.Exposure.IsPositive() }

// Share returns the part of the budget that a gateway may spend.
func (t *Terms) Share(gateway, home did.SCID) decimal.Decimal {
	if len(t.Gateways) == 0 && gateway == home {
		return decimal.NewFromInt(1)
	}
	return t.Gateways[gateway].Decimal
}

// Pricing returns the figures by which a share of the budget is spent. The risk
// is shared too, since one large loss at any gateway may exceed the whole.
func (t *Terms) Pricing(share decimal.Decimal) harm.Terms {
	p := harm.Terms{
		Budget: t.Budget.Mul(share).InexactFloat64(), Period: t.Period, Risk: t.Risk * share.InexactFloat64(),
		Human: t.Human.InexactFloat64(), Severe: t.Budget.InexactFloat64() / 4, Fixed: map[string]float64{},
	}
	if t.Severe != nil {
		p.Severe = t.Severe.InexactFloat64()
	}
	var checks []byte
	for _, name := range slices.Sorted(maps.Keys(t.Tools)) {
		tool := t.Tools[name]
		if tool.Priced() {
			p.Fixed[cmp.Or(tool.Action, name)] = tool.Exposure.InexactFloat64()
		}
		for _, check := range tool.Checks {
			checks = fmt.Appendf(checks, "%q", []string{name, tool.Key, check, t.Tools[check].Key})
		}
	}
	p.Checks = string(canon.Sum(checks))
	return p
}

// rate returns the worth of one unit of a currency.
func (t *Terms) rate(currency string) (decimal.Decimal, bool) {
	if currency == "" || strings.EqualFold(currency, t.Currency) {
		return decimal.NewFromInt(1), true
	}
	for name, rate := range t.Rates {
		if strings.EqualFold(name, currency) {
			return rate.Decimal, rate.IsPositive()
		}
	}
	return decimal.Zero, false
}

func (t *Terms) check() error {
	shares := decimal.Zero
	for gateway, share := range t.Gateways {
		if shares = shares.Add(share.Decimal); !gateway.Valid() {
			return fmt.Errorf("gateways: %.80q is not a node's id", gateway)
		}
	}
	switch {
	case t.Currency == "" || max(len(t.Currency), len(t.Pack)) > maxName:
		return errors.New("currency: name the currency of the budget, such as USD")
	case t.Budget == nil || !sane(t.Budget.Decimal):
		return errors.New("budget: give the harm that you can bear in one period")
	case t.Human == nil || !t.Human.IsPositive():
		return errors.New("human_cost: give what it costs to ask a person, above 0")
	case t.Period.Duration() < leastPeriod:
		return fmt.Errorf("period: want at least %s", leastPeriod)
	case !(t.Risk > 0 && t.Risk <= maxRisk):
		return fmt.Errorf("risk: want a chance above 0 and up to %v, such as 0.05", maxRisk)
	case !(t.Audit >= 0 && t.Audit <= 1):
		return errors.New("audit: want a share from 0 to 1, such as 0.1")
	case t.Canaries < 0 || t.Canaries > maxCanaries || t.Canaries > 0 && t.Pack == "":
		return fmt.Errorf("canaries: want up to %d, and a pack to draw them from", maxCanaries)
	case shares.GreaterThan(decimal.NewFromInt(1)):
		return fmt.Errorf("gateways: the shares add up to %s, which is over 1", shares)
	case len(t.Tools) > maxTools || len(t.Facts) > maxFacts || max(len(t.Gateways), len(t.Rates)) > maxGateways:
		return fmt.Errorf("a mandate has at most %d tools, %d facts, and %d gateways or rates", maxTools, maxFacts, maxGateways)
	}
	exposures := map[string]settings.Amount{}
	for _, name := range slices.Sorted(maps.Keys(t.Tools)) {
		tool := t.Tools[name]
		if err := t.checkTool(tool); err != nil {
			return fmt.Errorf("tools.%s.%w", name, err)
		}
		action := cmp.Or(tool.Action, name)
		if other, shared := exposures[action]; shared && !other.Equal(tool.Exposure.Decimal) {
			return fmt.Errorf("tools.%s.exposure: another tool gives the action %s the exposure %s", name, action, other)
		}
		exposures[action] = tool.Exposure
	}
	return cmp.Or(t.checkFamily(), t.Spending.check())
}

func (t *Terms) checkTool(tool Tool) error {
	if a := tool.Amount; a != nil {
		switch _, known := t.rate(a.Currency); {
		case a.Argument == "":
			return errors.New("amount.argument: name the argument that holds the amount")
		case a.Unit != nil && !a.Unit.IsPositive():
			return errors.New("amount.unit: want the worth of 1 in the argument, such as 0.01 for cents")
		case !known:
			return fmt.Errorf("amount.currency: give the worth of one %.20s in %s under rates", a.Currency, t.Currency)
		}
	}
	for _, check := range tool.Checks {
		if read, listed := t.Tools[check]; !listed || read.Priced() || read.Key != "" && tool.Key == "" {
			return fmt.Errorf("checks: list %.80s under tools, with no exposure, and with a key only if this tool has one", check)
		}
	}
	switch {
	case !sane(tool.Exposure.Decimal):
		return fmt.Errorf("exposure: want at most %d digits", maxDigits)
	case tool.Max != nil && tool.Amount == nil:
		return errors.New("max: it caps the amount, so name that under amount")
	case tool.Cache > 0 && tool.Priced():
		return errors.New("cache: only a read can be cached")
	case len(tool.Checks) > 0 && !tool.Priced():
		return errors.New("checks: only a tool with an exposure or an amount has checks")
	case max(len(tool.Caps), len(tool.Ask), len(tool.Refuse), len(tool.Checks)) > maxRules:
		return fmt.Errorf("caps: a tool has at most %d caps, and as many conditions and checks", maxRules)
	case tool.Gateway != "" && !t.Gateways[tool.Gateway].IsPositive():
		return errors.New("gateway: it has no share under gateways")
	case tool.Gateway == "" && len(tool.Caps) > 0 && len(t.Gateways) > 1:
		return errors.New("gateway: each gateway keeps its own balances, so name the one that may pass a tool with caps")
	}
	return nil
}

// sane reports whether a sum is one that money can be.
func sane(sum decimal.Decimal) bool {
	return !sum.IsNegative() && sum.NumDigits()+int(sum.Exponent()) <= maxDigits
}
