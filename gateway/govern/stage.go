package govern

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/mandate"
)

// Reads implements gateway.Stage. The scanner may take a tool that the mandate lists for a read.
func (g *Governor) Reads(party gateway.Party) gateway.Reads {
	if party.Caller.ID == "" || party.Onward {
		return gateway.Reads{}
	}
	switch p, err := g.source(context.Background(), did.SCID(party.Caller.ID)); {
	case err != nil || p != nil && p.Mandate == nil:
		return gateway.Reads{All: true}
	case p == nil:
		return gateway.Reads{}
	default:
		return gateway.Reads{Tools: slices.Collect(maps.Keys(p.Mandate.Tools))}
	}
}

// Check implements gateway.Stage.
func (g *Governor) Check(c *gateway.Case) error {
	if c.Caller.ID == "" {
		return nil
	}
	p, err := g.source(context.Background(), did.SCID(c.Caller.ID))
	if p == nil {
		return err
	}
	// A remote caller's mandate can only narrow what the operator allows.
	if c.Remote {
		c.Bind()
	} else {
		c.Govern()
	}
	if c.Onward {
		return nil // the far gateway enforces it
	}
	if p.Mandate == nil {
		c.Refuse("the agent's mandate is no longer in force (" + p.Lapse + "). Its owner can sign a new one with `surety mandate sign`")
		return nil
	}
	if _, listed := p.Mandate.Tools[c.Tool]; !listed && !c.Class.IsAction() {
		return nil
	}
	pending := false
	h := p.judge(mandate.Call{Time: c.Time, Tool: c.Tool, Arguments: c.Arguments,
		Lookup: func(_, tool string, arguments jsontext.Value) (jsontext.Value, error) {
			fact, err := lookUp(c, tool, arguments)
			pending = pending || errors.Is(err, gateway.ErrLookingUp)
			return fact, err
		}})
	if pending {
		return gateway.ErrLookingUp
	}
	h.Call = c.ID
	if h.Mandate.IsCheck(h.Tool) {
		noteCheck(c, h)
	}
	if h.bounded() || len(h.Findings) > 0 || c.Class.IsAction() {
		(&trial{hearing: h, Governor: g, c: c}).begin()
	} else if h.tool.Cache > 0 {
		g.recall(c, h)
	}
	return nil
}

// lookUp returns a fact: a result's structured content, or else its first text, as JSON if it is that.
func lookUp(c *gateway.Case, tool string, arguments jsontext.Value) (jsontext.Value, error) {
	if !c.Granted(tool) {
		return nil, errors.New("the operator has not granted " + tool + " to the agent")
	}
	result, err := c.Lookup(tool, arguments)
	if err != nil {
		return nil, err
	}
	if structured := mcp.Get(result, "structuredContent"); structured != nil {
		return structured, nil
	}
	var content []struct {
		Text *string `json:"text"`
	}
	if err := json.Unmarshal(mcp.Get(result, "content"), &content); err != nil || len(content) == 0 || content[0].Text == nil {
		return nil, errors.New(tool + " gave neither structured content nor text")
	}
	if text := jsontext.Value(*content[0].Text); text.IsValid() {
		return text, nil
	}
	return mcp.Encode(*content[0].Text), nil
}

// trial is a hearing on the call path.
type trial struct {
	*hearing
	*Governor
	c    *gateway.Case
	said int // how many findings the call path has been given
}

func (t *trial) begin() {
	if t.tool.Priced() {
		t.c.Price(t.ruling.Exposure, t.Mandate.Currency)
	}
	t.say()
	t.c.Weigh(t.weigh)
	t.c.Decided(t.decided)
	t.c.Follow(nil, false)
}

func (t *trial) say() {
	for _, f := range t.Findings[t.said:] {
		if f.Refuse {
			t.c.Refuse(f.Reason)
			break
		}
		t.c.Ask(f.Reason)
	}
	t.said = len(t.Findings)
}

// weigh runs in the update that decides the call, so the book and the balances are exact.
func (t *trial) weigh(tx *store.Tx) error {
	a, err := t.account(tx, t.Papers)
	if err != nil {
		return err
	}
	check, err := t.checked(tx)
	if err != nil {
		return err
	}
	t.price(a, check)
	t.say()
	for _, c := range t.charges() {
		if t.c.Charge(c.what, c.Charge, c.hard); c.spent.IsPositive() {
			err = errors.Join(err, limits.AtLeast(tx, t.Time, c.Limit, c.spent))
		}
	}
	return err
}

func (t *trial) decided(tx *store.Tx, answer gateway.Answer) error {
	a, err := t.account(tx, t.Papers)
	if err != nil {
		return err
	}
	if answer.Reason != "" && !slices.ContainsFunc(t.Findings, func(f mandate.Finding) bool { return f.Reason == answer.Reason }) {
		t.object(answer.Decision == journal.Refused, "%s", answer.Reason)
	}
	switch answer.Decision {
	case journal.Refused:
		t.Verdict, t.Action = Refused, nil
		return a.file(tx, &t.Decision)
	case journal.Held:
		t.Verdict = Held
		t.draw()
		return errors.Join(a.file(tx, &t.Decision), waiting.Put(tx, answer.Request.ID, t.Number))
	case journal.Allowed:
		return t.allowed(tx, a, answer)
	}
	return nil
}

// draw fixes the action's lane. The agent is never told of an audit.
func (t *trial) draw() {
	if t.Action == nil {
		return
	}
	if t.Action.Alone = t.Verdict == Alone; rand.Float64() < t.Mandate.Audit {
		t.Action.Lane = harm.Audited
	} else if !t.Action.Alone {
		t.Action.Lane = harm.Held
	}
}

func (t *trial) allowed(tx *store.Tx, a *account, answer gateway.Answer) error {
	budget := t.budget(t.Period).Account
	if i := slices.IndexFunc(answer.Reservation, func(h limits.Hold) bool { return h.Account == budget }); i >= 0 {
		t.Booked = answer.Reservation[i].Amount
	}
	if t.Verdict = Alone; answer.Request != nil {
		t.Verdict = Approved
		held, found, err := takeWaiting(tx, t.Agent, answer.Request.ID)
		if err != nil {
			return err
		} else if found { // it is one action, and was recorded when it was held
			held.Verdict, held.Call, held.Period, held.Booked = Approved, t.Call, t.Period, t.Booked
			return a.book(tx, &held, nil)
		}
	}
	t.draw()
	return a.file(tx, &t.Decision)
}

func takeWaiting(tx *store.Tx, agent did.SCID, request string) (Decision, bool, error) {
	number, found, err := waiting.Get(tx, request)
	if !found {
		return Decision{}, false, err
	}
	d, found, err := getDecision(tx, agent, number)
	return d, found, errors.Join(err, waiting.Delete(tx, request))
}

// Settle implements gateway.Stage.
func (g *Governor) Settle(tx *store.Tx, end gateway.Ending) error {
	if g.remember(end); len(end.Memo) > 0 || end.Outcome != journal.NotSent {
		return nil
	}
	// The call path has given the reservation back, so no outcome may settle it again.
	agent, searched := did.SCID(end.Caller.ID), 0
	var failed error
	err := decisions.Scan(tx, string(agent)+"/", "", func(_ string, d Decision) bool {
		if d.Call == end.ID && d.Harm == nil {
			d.Verdict, d.Booked = NotSent, decimal.Zero
			failed = putDecision(tx, agent, &d)
		}
		searched++
		return d.Call != end.ID && searched < MaxListed
	})
	return errors.Join(err, failed)
}
