package gateway

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/trust/scan"
	"github.com/surety-network/surety/trust/settings"
)

// charge is an amount that a call must fit under one limit.
type charge struct {
	limits.Charge
	check  string
	what   string // names the limit in a reason
	staged bool   // a stage named it
	// hard refuses an overrun. Otherwise a person can lift the limit.
	hard bool
}

// count charges one call.
func (q *inquiry) count(check, what string, l limits.Limit) {
	q.charges = append(q.charges, charge{Charge: limits.Charge{Limit: l, Amount: decimal.NewFromInt(1)},
		check: check, what: what, hard: check == checkRate || check == checkQuota})
}

// account names a balance. All of an owner's gates share theirs. Each exposed
// server has its own, and observing gates spend nobody's.
func (q *inquiry) account(parts ...string) string {
	scope := "own"
	if q.Remote {
		scope = "exposed:" + q.Server
	}
	if q.observe {
		scope = "observed:" + scope
	}
	return scope + "/" + strings.Join(parts, "/")
}

func (q *inquiry) exposure() {
	risk := &q.policy.Risk
	price, priced := risk.Price(q.Tool.Name, q.class.IsAction())
	if !priced {
		return
	}
	exposure, known := price.Of(q.Arguments)
	over := func(reason string) { q.asks(objection{check: checkExposure, strict: true, reason: reason}) }
	switch most := price.MaxPerAction; {
	case !known && (most != nil || risk.Budget != nil):
		over("its arguments do not tell how much it may cost")
	case known && most != nil && exposure.GreaterThan(most.Decimal):
		over(fmt.Sprintf("it may cost %s, and the limit for one call is %s", q.money(exposure), q.money(most.Decimal)))
	}
	if !known {
		return
	}
	q.priced = q.money(exposure)
	if risk.Budget != nil && exposure.IsPositive() {
		pool := limits.Limit{Account: q.account("pool", risk.Currency, risk.Pool), Max: risk.Budget.Decimal, Period: cmp.Or(risk.Period.Duration(), 24*time.Hour)}
		q.charges = append(q.charges, charge{Charge: limits.Charge{Limit: pool, Amount: exposure}, check: checkExposure, what: "the risk budget"})
	}
}

func (q *inquiry) money(amount decimal.Decimal) string {
	return money(amount, q.policy.Risk.Currency)
}

func money(amount decimal.Decimal, currency string) string {
	return strings.TrimSpace(amount.String() + " " + currency)
}

// budgets counts an action even where no limit is set, so that one that is set
// later, or in another gate's policy, starts from the truth.
func (q *inquiry) budgets() {
	p, name := q.policy, q.Tool.Name
	if rate := p.Rate(name); rate != nil {
		q.count(checkRate, "this tool's rate limit", limits.Count(q.account("rate", q.Server, name), int64(*rate), time.Minute))
	}
	own := p.Tools[name].MaxPerPeriod
	if own == nil && !q.class.IsAction() {
		return
	}
	budget := func(what string, most *policy.Count, account ...string) {
		if most == nil && q.governed {
			return // an agent with a budget of its own does not use up that of the other gates
		} else if most == nil {
			most = new(policy.Unlimited)
		}
		q.count(checkBudget, what, limits.Count(q.account(account...), int64(*most), p.Period.Duration()))
	}
	if budget("this tool's budget", own, "tool", q.Server, name); !q.class.IsAction() {
		return
	} else if own == nil {
		budget("the "+string(q.class)+" budget", q.classBudget(), "class", string(q.class))
	}
	total := cmp.Or(p.MaxActions, p.ActionsPerPeriod)
	if p.ActionsPerPeriod != nil && *p.ActionsPerPeriod < *total {
		total = p.ActionsPerPeriod
	}
	budget("the budget for all actions", total, "all")
}

// classBudget returns the policy's budget for the call's class, or else the
// default, which yields wherever the owner has set a limit of another kind.
func (q *inquiry) classBudget() *policy.Count {
	p := q.policy
	if budget, set := p.Budgets[q.class]; set {
		return &budget
	}
	yields := p.ActionsPerPeriod != nil
	if q.class == scan.Pay { // only a limit on money lets payments through
		price, priced := p.Risk.Tools[q.Tool.Name]
		yields = priced && (price.MaxPerAction != nil || p.Risk.Budget != nil)
	}
	if yields || q.governed || q.Grant.names(q.Tool.Name) {
		return nil
	}
	return new(policy.DefaultBudget(q.class))
}

// overrun objects to a charge that does not fit.
func (q *inquiry) overrun(o limits.Overrun) {
	c := q.charges[o.Index]
	if c.Max.Equal(decimal.NewFromInt(int64(policy.Unlimited))) {
		return // only a restore makes this overrun, and it was never a limit
	}
	found := objection{check: c.check, reason: q.explain(c, o), retryAfter: o.RetryAfter, strict: c.staged || c.check == checkExposure}
	if c.hard {
		q.refusal = cmp.Or(q.refusal, &found)
	} else {
		q.asks(found)
	}
}

func (q *inquiry) explain(c charge, o limits.Overrun) string {
	per := settings.Seconds(c.Period)
	switch {
	case c.check == checkBudget && c.Max.IsZero() && q.class == scan.Pay:
		return "it is a payment"
	case c.Max.IsZero():
		return c.what + " is zero"
	case o.Restored:
		return fmt.Sprintf("the node was restored from a backup, so %s counts as spent for %s", c.what, per)
	case c.staged:
		return fmt.Sprintf("it needs %s of %s, which has %s of %s left", c.Amount, c.what, o.Left, c.Max)
	case c.check == checkExposure:
		return fmt.Sprintf("it may cost %s, and %s (%s in %s) has %s left", q.money(c.Amount), c.what, q.money(c.Max), per, q.money(o.Left))
	}
	return fmt.Sprintf("%s (%s in %s) is used up", c.what, c.Max, per)
}

// lease returns how many calls like this one can be paid for at once: only
// reads whose every charge is a count, under limits so wide that it hardly shows.
func (q *inquiry) lease() int64 {
	if q.class.IsAction() || q.priced != "" || len(q.charges) == 0 || q.Staged {
		return 1
	}
	least := int64(policy.Unlimited)
	for _, c := range q.charges {
		least = min(least, c.Max.IntPart())
	}
	return max(1, least/leaseShare)
}

// weights returns the charges of so many calls.
func (q *inquiry) weights(calls int64) []limits.Charge {
	charges := make([]limits.Charge, len(q.charges))
	for i, c := range q.charges {
		if charges[i] = c.Charge; calls > 1 {
			charges[i].Amount = c.Amount.Mul(decimal.NewFromInt(calls))
		}
	}
	return charges
}
