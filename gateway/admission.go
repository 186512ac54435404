package gateway

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/store"
)

// admission takes a checked call through the one update that decides it: the
// approval, the reservation and the journal entry commit together or not at all.
type admission struct {
	inquiry
	open   bool // it takes the store to decide
	keyed  bool // the call has an idempotency key
	entry  journal.Entry
	answer Answer
}

// prepare runs the checks, and whatever else takes time in proportion to the
// arguments, outside the store's one writer.
func (k *Keeper) prepare(t *terms, call Call) *admission {
	a := &admission{inquiry: newInquiry(t, call, k.Book.Server(t.Server), time.Now())}
	a.keeper = k
	if a.check(); a.lookups != nil && a.refusal == nil {
		a.answer.Lookups = a.lookups
		return a
	}
	key := a.idempotencyKey()
	switch plain := key == "" && a.plainRead(); {
	case plain && a.served != nil:
		a.answer = Answer{Decision: journal.Served, Unrecorded: true, Result: a.served}
	case plain:
		a.answer = Answer{Decision: journal.Allowed, Unrecorded: true, Follows: a.follows}
	default:
		subject := approvals.Subject{Server: t.Server, Tool: call.Tool.Name, Caller: t.Caller.ID, Pin: call.Tool.Fingerprint}
		a.open, a.keyed, a.answer.Claim = true, key != "", approvals.NewClaim(subject, call.Arguments, key)
		a.entry = a.callEntry()
	}
	return a
}

// admit decides the calls that are still open, in one update.
func (k *Keeper) admit(all ...*admission) error {
	if !slices.ContainsFunc(all, func(a *admission) bool { return a.open }) {
		return nil
	}
	return k.db.Update(func(tx *store.Tx) error {
		var notes []Note
		for _, a := range all {
			if !a.open {
				continue
			}
			entry, err := a.conclude(tx)
			if err != nil {
				return err
			} else if entry != nil {
				notes = append(notes, Note{Entry: entry, Decision: a.answer.Decision})
			}
		}
		return k.appendNotes(tx, notes)
	})
}

// conclude decides the call and returns its entry, if it is worth one.
func (a *admission) conclude(tx *store.Tx) ([]byte, error) {
	if err := a.decide(tx); err != nil || !a.worthAnEntry() {
		return nil, err
	}
	for _, witness := range a.witnesses {
		if err := witness(tx, a.answer); err != nil {
			return nil, err
		}
	}
	a.entry.Decision, a.entry.Check, a.entry.Reason, a.entry.Exposure = a.answer.Decision, a.answer.Check, a.answer.Reason, a.priced
	return a.entry.Encode(), nil
}

// plainRead reports whether the call is a read for which nothing need be stored first.
func (q *inquiry) plainRead() bool {
	return !q.class.IsAction() && q.objection() == nil && q.priced == "" && q.Carries == "" &&
		len(q.charges)+len(q.weighers)+len(q.witnesses) == 0
}

// callEntry returns the journal's entry for the call, short of the decision.
func (q *inquiry) callEntry() journal.Entry {
	return journal.Entry{Time: q.now, Event: journal.Call, Call: q.ID, Server: q.Server, Tool: q.Tool.Name, Class: q.class,
		Caller: q.Caller.DID, Remote: q.Remote, Exposure: q.priced, Arguments: journal.NewSalt(q.Secret, q.ID).Hash(q.Arguments)}
}

// idempotencyKey returns the value of the argument that the owner named, if there is one.
func (q *inquiry) idempotencyKey() string {
	path := q.policy.Tools[q.Tool.Name].IdempotencyKey
	if path == "" || q.observe {
		return ""
	}
	value, err := policy.Argument(q.Arguments, path)
	if err != nil && q.refusal == nil {
		q.refuse(checkPolicy, "%v", err)
	}
	return policy.Text(value)
}

// worthAnEntry is false for the further turns of a call that is still waiting.
func (a *admission) worthAnEntry() bool {
	switch a.answer.Decision {
	case journal.Held:
		return a.answer.Opened
	case journal.Repeated:
		return a.answer.Outcome.Ended != "" && a.Carries == ""
	}
	return a.answer.Decision != ""
}

func (a *admission) decide(tx *store.Tx) error {
	request, outcome, err := a.answer.Claim.State(tx, a.now)
	if err != nil {
		return err
	}
	approved := request != nil && request.State == approvals.Approved
	switch {
	case a.Carries != "" && (!approved || request.ID != a.Carries):
		return nil // the agent's own retry came first, or the person thought better
	case a.refusal != nil && (a.refusal.check == checkCaller || a.refusal.check == CheckStatus && !a.observe): // not even a stored result
	case a.observe:
		request, approved = nil, false
	case outcome != nil && outcome.Call != a.ID: // the same ID is the same call, asking again after a lost answer
		a.answer.Decision, a.answer.Outcome = journal.Repeated, outcome
		return nil
	case request == nil || a.refusal != nil:
	case request.State == approvals.Denied:
		a.refuse(checkApproval, "%s", cmp.Or(request.Note, "a person denied this call"))
	case request.Digest != a.answer.Claim.Digest:
		a.refuse(checkApproval, "a call with the same idempotency key and other arguments is %s as request %s", request.State, request.ID)
	}

	draft, err := a.weigh(tx)
	if err != nil {
		return err
	}
	if o := a.objection(); o != nil {
		a.answer.Check, a.answer.Reason, a.answer.RetryAfter = o.check, o.reason, o.retryAfter
	}
	switch {
	case a.served != nil && (a.refusal == nil || a.observed()):
		return a.serve(tx, draft, request)
	case a.observed() && a.objection() != nil:
		a.answer.Decision, a.answer.Follows = journal.Allowed, a.follows
		return nil
	case a.refusal != nil:
		return a.turnAway(tx, request)
	case approved && (!request.Delayed() || a.ask == nil): // time answers no question
		a.entry.Request, a.answer.Request = request.ID, request
	case a.delay > 0 && (a.ask == nil || !a.ask.strict) && (request == nil || request.Delayed() && !approved):
		return a.postpone(tx, request)
	case a.ask != nil:
		if !a.ask.strict {
			a.entry.Request, err = a.answer.Claim.UseAllowance(tx, a.now)
		}
		if err != nil || a.entry.Request == "" {
			return errors.Join(err, a.hold(tx, request))
		}
	}
	return a.allow(tx, draft, request)
}

// weigh holds the charges against the ledger, and objects to those that do not fit.
func (a *admission) weigh(tx *store.Tx) (*limits.Draft, error) {
	for i := 0; i < len(a.weighers) && a.refusal == nil; i++ {
		if err := a.weighers[i](tx); err != nil {
			return nil, err
		}
	}
	if a.refusal != nil {
		return nil, nil
	}
	if a.served != nil {
		a.ask = nil
		a.charges = slices.DeleteFunc(a.charges, func(c charge) bool { return c.check != checkRate && c.check != checkQuota })
	}
	if calls := a.lease(); calls > 1 && a.ask == nil {
		if draft, err := limits.Weigh(tx, a.now, a.weights(calls)); err != nil || len(draft.Overruns) == 0 {
			a.answer.Lease = calls - 1
			return draft, err
		}
	}
	draft, err := limits.Weigh(tx, a.now, a.weights(1))
	if err != nil {
		return nil, err
	}
	for _, o := range draft.Overruns {
		a.overrun(o)
	}
	return draft, nil
}

func (a *admission) serve(tx *store.Tx, draft *limits.Draft, request *approvals.Request) (err error) {
	a.answer.Decision, a.answer.Result = journal.Served, a.served
	if a.refusal == nil {
		_, err = draft.Reserve(tx)
	}
	if request != nil {
		err = errors.Join(err, request.Close(tx))
	}
	return err
}

func (a *admission) turnAway(tx *store.Tx, request *approvals.Request) error {
	a.answer.Decision = journal.Refused
	if a.Carries == "" || a.refusal.retryAfter > 0 {
		return nil
	}
	// Left approved, the call would go out at some later time that nobody chose.
	a.entry.Request = request.ID
	return request.Answer(tx, a.now, approvals.Denied, "it was approved, but then "+a.refusal.reason)
}

func (a *admission) hold(tx *store.Tx, request *approvals.Request) error {
	if request != nil && !request.Delayed() {
		a.answer.Decision, a.answer.Request = journal.Held, request
		return nil
	}
	// A delayed call that now needs a person is replaced, and is still carried out.
	return a.enqueue(tx, approvals.Request{Reason: a.ask.reason, Strict: a.ask.strict, CarryOut: a.policy.CarriesOut(a.Tool.Name) || request != nil})
}

func (a *admission) enqueue(tx *store.Tx, r approvals.Request) error {
	r.Claim, r.Class, r.Arguments, r.Remote, r.Lifetime = a.answer.Claim, a.class, a.Arguments, a.Remote, a.policy.Approvals.Expire
	r.CarryOut = r.CarryOut && !a.Remote // a remote caller's standing is checked as it calls, so only it can make the call
	opened, err := approvals.Open(tx, a.now, r)
	if a.answer.Decision = journal.Held; errors.Is(err, approvals.ErrCannotHold) {
		a.answer.Decision, a.answer.Reason = journal.Refused, r.Reason+", and "+err.Error()
		return nil
	}
	opened.Arguments = nil // the guard has them
	a.entry.Request, a.answer.Request, a.answer.Opened = opened.ID, &opened, true
	return err
}

func (a *admission) allow(tx *store.Tx, draft *limits.Draft, request *approvals.Request) (err error) {
	a.answer.Decision, a.answer.Follows = journal.Allowed, a.follows
	if a.answer.Reservation, err = draft.Reserve(tx); a.answer.Lease > 0 {
		a.answer.Reservation = nil // it pays for other calls too
	}
	if request != nil {
		err = errors.Join(err, request.Close(tx))
	}
	if a.answer.Kept = a.keyed || a.Carries != ""; a.answer.Kept {
		lifetime := approvals.KeyLifetime
		if !a.keyed {
			lifetime = request.Lifetime.Duration()
		}
		err = errors.Join(err, a.answer.Claim.Begin(tx, a.now, a.ID, lifetime))
	}
	return err
}
