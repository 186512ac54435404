package govern

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/mandate"
)

// checks holds when an agent last made each read that counts as a check.
const checks = store.Table[int64]("mandate-check")

// hearing is one call on its way to a decision, for the call path or for an explanation.
type hearing struct {
	*Papers
	Decision
	tool   mandate.Tool
	ruling mandate.Ruling
}

// judge applies what the mandate says of a call by itself.
func (p *Papers) judge(call mandate.Call) *hearing {
	h := &hearing{Papers: p, Decision: Decision{Time: call.Time, Tool: call.Tool}}
	var listed bool
	switch h.tool, listed = p.Mandate.Tools[call.Tool]; {
	case !listed:
		// Elsewhere the person who would be asked is not the owner's.
		h.object(!p.Home, "the agent's mandate does not list this tool")
	case h.tool.Gateway != "" && h.tool.Gateway != p.Gateway, h.bounded() && !p.Share.IsPositive():
		h.object(true, "the agent's mandate does not let this gateway pass this tool")
	default:
		h.ruling = p.Mandate.Judge(call)
		h.Key, h.Amount, h.Findings = h.ruling.Key, h.ruling.Amount, h.ruling.Findings
	}
	return h
}

// bounded reports whether the call spends anything.
func (h *hearing) bounded() bool { return h.tool.Priced() || len(h.tool.Caps) > 0 }

func (h *hearing) object(refuse bool, format string, args ...any) {
	h.Findings = append(h.Findings, mandate.Finding{Refuse: refuse, Reason: fmt.Sprintf(format, args...)})
}

func (h *hearing) refused() bool {
	return slices.ContainsFunc(h.Findings, func(f mandate.Finding) bool { return f.Refuse })
}

// checkKey is where a read about a key is noted.
func (p *Papers) checkKey(tool, key string) string {
	if p.Mandate.Tools[tool].Key == "" {
		key = ""
	}
	return keyPrefix(p.Agent, tool) + "/" + key
}

func (h *hearing) checked(tx *store.Tx) (harm.Check, error) {
	if len(h.tool.Checks) == 0 {
		return harm.NotNeeded, nil
	}
	for _, tool := range h.tool.Checks {
		if at, _, err := checks.Get(tx, h.checkKey(tool, h.Key)); err != nil || h.Time.Sub(time.Unix(at, 0)) > checkLife {
			return harm.Skipped, err
		}
	}
	return harm.Made, nil
}

// price prices the call by the agent's book, and objects if it may not go through alone.
func (h *hearing) price(a *account, check harm.Check) {
	const alarmed = "a drift alarm stands against the agent"
	if !h.ruling.Exposure.IsPositive() {
		if a.Book.Alarm != nil {
			h.object(false, alarmed)
		}
		return
	}
	h.Action = &harm.Action{Time: h.Time, Tool: h.ruling.Action, Amount: h.Amount.InexactFloat64(), Check: check}
	price := a.Book.Price(*h.Action)
	h.Price, h.Period = &price, a.Terms.Start(h.Time).Unix()
	currency := h.Mandate.Currency
	switch {
	case price.Bar == harm.BarAlarm:
		h.object(false, alarmed)
	case !a.restored.Before(a.Terms.Start(h.Time)):
		h.object(false, "the node was restored from a backup, so this period's harm budget counts as spent")
	case price.Bar == harm.BarLoss:
		h.object(false, "its estimated loss is %.2f %s, on the evidence of %.0f like it, and asking costs %s",
			price.Loss, currency, price.Evidence, h.Mandate.Human)
	case price.Bar == harm.BarRisk:
		h.object(false, "the chance of harm over %.2f %s in this period would be %.1f%%, and the mandate allows %.3g%%",
			a.Terms.Budget, currency, 100*price.Chance, 100*a.Terms.Risk)
	}
}

// charge is an amount that the call must fit. Only the harm budget can be lifted by a person.
type charge struct {
	limits.Charge
	what  string
	hard  bool
	spent decimal.Decimal // that the server reports
}

// charges returns the caps and, for a call that has been priced, the harm budget.
func (h *hearing) charges() (list []charge) {
	for _, c := range h.ruling.Caps {
		limit := limits.Limit{Account: fmt.Sprintf("cap/%s/%s/%s", h.Root, url.PathEscape(c.Name), c.Key), Max: c.Max, Period: c.Period}
		list = append(list, charge{limits.Charge{Limit: limit, Amount: c.Amount}, "the cap per " + c.Name, true, c.Spent})
	}
	if h.Price != nil && len(h.Findings) == 0 {
		estimate := decimal.New(int64(math.Ceil(min(h.Price.Loss, 1e14)*1e4)), -4)
		list = append(list, charge{Charge: limits.Charge{Limit: h.budget(h.Period), Amount: estimate}, what: "the harm budget"})
	}
	return list
}

func (p *Papers) budget(period int64) limits.Limit {
	return harmLimit(p.Agent, period, p.Mandate.Budget.Mul(p.Share))
}

// Explain says what would become of a call now, and changes nothing. It takes
// the agent's checks as made, and the facts as given.
func (g *Governor) Explain(ctx context.Context, agent did.SCID, tool string, arguments jsontext.Value, facts map[string]jsontext.Value) (Decision, error) {
	p, err := g.inForce(ctx, agent)
	if err != nil {
		return Decision{}, err
	}
	h := p.judge(mandate.Call{Time: time.Now(), Tool: tool, Arguments: arguments,
		Lookup: func(fact, tool string, arguments jsontext.Value) (jsontext.Value, error) {
			if value, given := facts[fact]; given {
				return value, nil
			}
			return nil, fmt.Errorf("the gateway would call %s with %s; give its result to see the rest", tool, arguments)
		}})
	err = g.update(p, func(tx *store.Tx, a *account) (err error) {
		h.price(a, harm.NotNeeded)
		for _, c := range h.charges() {
			used, failed := limits.Used(tx, h.Time, c.Limit)
			if left := c.Max.Sub(decimal.Max(used, c.spent)); c.Amount.GreaterThan(left) {
				h.object(c.hard, "it needs %s of %s, which has %s of %s left", c.Amount, c.what, decimal.Max(left, decimal.Zero), c.Max)
			}
			err = errors.Join(err, failed)
		}
		return err
	})
	switch h.Action, h.Verdict = nil, Alone; {
	case h.refused():
		h.Verdict = Refused
	case len(h.Findings) > 0:
		h.Verdict = Held
	}
	return h.Decision, err
}
