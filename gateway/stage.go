package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/scan"
)

// A Stage is a check that another package adds to the call path. It runs in the
// node, for wrappers and remote callers alike, and is called concurrently.
type Stage interface {
	// Reads says which of a party's reads Check must see. Each then costs a
	// request to the node. Keeper.Restage announces a change of the answer.
	Reads(Party) Reads
	// Check sees every action of a listed and granted tool, and those reads,
	// before the call is sent. It may see a call more than once: after a lookup,
	// and after a wait for a person. An error refuses the call.
	Check(*Case) error
	// Settle learns how a call ended that Check followed, once, in the update
	// that journals it. It never hears of a call whose gate died first.
	Settle(*store.Tx, Ending) error
}

// Party is who calls which server, and under which policy.
type Party struct {
	Server string
	// Caller is a remote agent or that of --as. It is zero for a plain gate.
	Caller Caller
	Remote bool
	// Onward says that the server is itself a Surety gateway, to which the caller signs.
	Onward bool
	Policy *policy.Policy
}

// ownAgent reports whether the caller is an agent whose status no gateway's door has checked.
func (p Party) ownAgent() bool { return p.Caller.ID != "" && !p.Remote && !p.Onward }

// Reads is a set of read tools.
type Reads struct {
	All   bool
	Tools []string
}

func (r *Reads) has(tool string) bool { return r.All || slices.Contains(r.Tools, tool) }

// Case is one call as a stage sees it. Unless the stage objects, it allows.
type Case struct {
	Party
	ID        string // as in the journal; a retry of a held call has a new one
	Tool      string
	Class     scan.Class
	Arguments jsontext.Value
	Meta      jsontext.Value // the request's _meta
	Time      time.Time

	q     *inquiry
	stage string
}

// Refuse stops the call, approved or not. The model reads the reason, which
// follows "Surety refused this call: ".
func (c *Case) Refuse(reason string) { c.q.refuse(c.stage, "%s", reason) }

// Ask sends the call to a person, for a reason that follows "because". No
// standing allowance covers it.
func (c *Case) Ask(reason string) { c.q.asks(objection{check: c.stage, reason: reason, strict: true}) }

// Charge has the call spend an amount. If that does not fit a person is asked
// or, under a hard limit, the call is refused. What names the limit, as in "the harm budget".
func (c *Case) Charge(what string, amount limits.Charge, hard bool) {
	c.q.charges = append(c.q.charges, charge{Charge: amount, check: c.stage, what: what, staged: true, hard: hard})
}

// Price puts the call's exposure in the journal.
func (c *Case) Price(amount decimal.Decimal, currency string) { c.q.priced = money(amount, currency) }

// Govern says that the stage's limits take the place of the default budgets.
// Those that a policy or a flag sets still hold.
func (c *Case) Govern() {
	c.q.governed = true
	c.q.observe = c.q.observe && !c.Remote // an operator cannot waive what the caller's owner signed
}

// Lookup is a call of a read tool that the gateway makes for a stage.
type Lookup struct {
	Tool      string
	Arguments jsontext.Value
	Result    jsontext.Value // the whole result of tools/call
	Failure   string         // why there is none
}

// ErrLookingUp means that a lookup is yet to be made. Check returns it, or nil,
// and sees the call again with the answer. Lookups asked for together run together.
var ErrLookingUp = errors.New("the answer is being looked up")

// Lookup returns the result of a read tool of the same server, as fetched for
// this very call. It needs no grant, and the caller never sees it.
func (c *Case) Lookup(tool string, arguments jsontext.Value) (jsontext.Value, error) {
	same := func(l Lookup) bool { return l.Tool == tool && slices.Equal(l.Arguments, arguments) }
	switch i := slices.IndexFunc(c.q.Facts, same); {
	case i >= 0 && c.q.Facts[i].Failure != "":
		return nil, errors.New(c.q.Facts[i].Failure)
	case i >= 0:
		return c.q.Facts[i].Result, nil
	case len(c.q.Facts)+len(c.q.lookups) >= maxLookups:
		return nil, errors.New("the call needs too many lookups")
	case !slices.ContainsFunc(c.q.lookups, same):
		c.q.lookups = append(c.q.lookups, Lookup{Tool: tool, Arguments: arguments})
	}
	return nil, ErrLookingUp
}

// Serve answers the call with a result of tools/call, and the server never sees
// it. Refusals, rates and quotas still hold; nobody is asked and no budget is spent.
func (c *Case) Serve(result jsontext.Value) { c.q.served = result }

// Follow has Settle called with memo when the call ends, if it is allowed.
// The memo travels with the call, so it outlasts a restart of the node.
func (c *Case) Follow(memo []byte, withResult bool) {
	c.q.follows = append(c.q.follows, Follow{Stage: c.stage, Memo: memo, WithResult: withResult})
}

// Weigh runs fn in the update that decides the call, before the ledger is
// consulted. There it can read exact state, and still Refuse, Ask, Charge and Follow.
func (c *Case) Weigh(fn func(*store.Tx) error) { c.q.weighers = append(c.q.weighers, fn) }

// Decided runs fn in that update, with the decision, whenever it is journalled:
// so once when a call is held, and again when it is allowed or refused. An
// update may fail, so changes to memory belong in tx.OnCommit.
// With Answer.Request set on an allowed call, a person approved it.
func (c *Case) Decided(fn func(*store.Tx, Answer) error) { c.q.witnesses = append(c.q.witnesses, fn) }

// Follow is a stage's wish to hear how a call ends.
type Follow struct {
	Stage      string
	Memo       []byte
	WithResult bool
}

// Ending is how a followed call ended.
type Ending struct {
	Party
	ID, Tool string
	Outcome  string // in the journal's words
	Memo     []byte
	// Result is there if it was asked for and is within approvals.MaxResult.
	Result jsontext.Value
	// Reservation is what the call spent, in the order charged. That of a call
	// which was never sent has been given back, and is empty.
	Reservation limits.Reservation
}

type stage struct {
	Stage
	name string
}

// AddStage appends a check, which the journal knows by name. Call it before the keeper serves.
func (k *Keeper) AddStage(name string, s Stage) { k.stages = append(k.stages, stage{s, name}) }

// Restage has every guard learn anew which reads the stages must see.
func (k *Keeper) Restage() { k.news.next() }

func (k *Keeper) reads(p Party) *Reads {
	all := &Reads{}
	for _, s := range k.stages {
		r := s.Reads(p)
		all.All, all.Tools = all.All || r.All, append(all.Tools, r.Tools...)
	}
	return all
}

func (t *terms) party() Party {
	return Party{Server: t.Server, Caller: t.Caller, Remote: t.Remote, Onward: t.Onward, Policy: t.policy}
}

// stages runs the added checks, each of which needs its facts before the next begins.
func (q *inquiry) stages() {
	if q.keeper == nil {
		return
	}
	for _, s := range q.keeper.stages {
		err := s.Check(&Case{Party: q.party(), ID: q.ID, Tool: q.Tool.Name, Class: q.class,
			Arguments: q.Arguments, Meta: q.Meta, Time: q.now, q: q, stage: s.name})
		if err != nil && !errors.Is(err, ErrLookingUp) {
			q.keeper.log.Error("a check failed", "check", s.name, "err", err)
			q.refuse(s.name, "the %s check could not decide on it; the node's log has the cause", s.name)
		}
		if q.refusal != nil || q.lookups != nil {
			return
		}
	}
}

// Standing is the stage that stops a wrapper's own agent once it is revoked or
// suspended. It returns why an agent may not call, or "". A remote caller's
// standing is checked at the door.
type Standing func(agentID string) (string, error)

// Reads implements Stage.
func (Standing) Reads(p Party) Reads { return Reads{All: p.ownAgent()} }

// Check implements Stage.
func (s Standing) Check(c *Case) error {
	if !s.Reads(c.Party).All {
		return nil
	}
	reason, err := s(c.Caller.ID)
	if reason != "" {
		c.Refuse(reason)
	}
	return err
}

// Settle implements Stage.
func (Standing) Settle(*store.Tx, Ending) error { return nil }

// Stopped implements Node.
func (l *Line) Stopped(context.Context) (string, error) {
	t := l.terms.Load()
	if t == nil {
		return "", errDetached
	}
	for _, s := range l.keeper.stages {
		if standing, ok := s.Stage.(Standing); ok && t.party().ownAgent() {
			return standing(t.Caller.ID)
		}
	}
	return "", nil
}
