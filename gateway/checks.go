package gateway

import (
	"cmp"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/scan"
)

// The names of the checks, as the journal gives them.
const (
	checkCaller      = "caller"
	checkQuota       = "quota"
	checkUnknown     = "unknown"
	checkPolicy      = "policy"
	checkScan        = "scan"
	checkPin         = "pin"
	checkFreeze      = "freeze"
	checkDataFolder  = "data-folder"
	checkExposure    = "exposure"
	checkBudget      = "budget"
	checkRate        = "rate"
	checkConcurrency = "concurrency"
	checkApproval    = "approval"
	checkDelay       = "delay"
	checkNode        = "node"
)

// CheckStatus is the name of the stage that stops a revoked or suspended agent.
const CheckStatus = "status"

// check runs the checks in their order, up to the first refusal. Each may
// refuse, ask for a person, and name limits that the call must fit. The guard
// runs them to find the reads that it can pass alone. The keeper runs them on
// every other call, and then weighs the limits, reserves and journals.
func (q *inquiry) check() {
	for _, check := range [...]func(*inquiry){
		(*inquiry).caller,
		(*inquiry).listed,
		(*inquiry).stages, // status, the mandate, privacy, and whatever else the node adds
		(*inquiry).tool,
		(*inquiry).pin,
		(*inquiry).freeze,
		(*inquiry).dataFolder,
		(*inquiry).exposure,
		(*inquiry).budgets,
	} {
		if check(q); q.refusal != nil || q.lookups != nil {
			return
		}
	}
}

// terms is a run with its policy read.
type terms struct {
	Run
	policy *policy.Policy
}

// inquiry is one call on its way through the checks.
type inquiry struct {
	*terms
	Call
	now     time.Time
	server  *pins.Server
	keeper  *Keeper    // nil in the guard
	class   scan.Class // after the owner's corrections
	observe bool

	refusal *objection
	ask     *objection
	charges []charge
	priced  string // the exposure, if the policy or a stage gives one

	// What the stages said, through a Case.
	governed  bool
	delay     time.Duration
	lookups   []Lookup
	served    jsontext.Value
	follows   []Follow
	weighers  []func(*store.Tx) error
	witnesses []func(*store.Tx, Answer) error
}

// objection is why a call cannot simply pass. The model reads the reason, so
// it never quotes the server's text.
type objection struct {
	check, reason string
	// strict says that no standing allowance covers the call.
	strict     bool
	retryAfter time.Duration
}

func newInquiry(t *terms, call Call, server *pins.Server, now time.Time) inquiry {
	name := call.Tool.Name
	return inquiry{terms: t, Call: call, now: now, server: server, observe: t.policy.Observe,
		class: t.policy.Class(name, server.Class(name, call.Tool.Class))}
}

func (q *inquiry) refuse(check, format string, args ...any) {
	q.refusal = &objection{check: check, reason: fmt.Sprintf(format, args...)}
}

// asks keeps the first reason to ask, unless a later one is strict and it is not.
func (q *inquiry) asks(o objection) {
	if q.ask == nil || o.strict && !q.ask.strict {
		q.ask = &o
	}
}

// objection returns what stands in the call's way, or nil.
func (q *inquiry) objection() *objection { return cmp.Or(q.refusal, q.ask) }

// observed reports whether objections are only to be recorded. What an operator
// has not granted stays out of reach whatever the policy says.
func (q *inquiry) observed() bool {
	return q.observe && (q.refusal == nil || q.refusal.check != checkCaller && q.refusal.check != checkQuota)
}

func (q *inquiry) caller() {
	if !q.Grant.covers(q.Tool.Name) {
		q.refuse(checkCaller, "the operator has not granted this tool to you")
	} else if q.Grant != nil {
		for _, quota := range q.Grant.Quotas {
			q.count(checkQuota, "your quota", quota)
		}
	}
}

func (q *inquiry) listed() {
	if q.Tool.Fingerprint == "" {
		q.refuse(checkUnknown, "the server lists no such tool")
	}
}

func (q *inquiry) tool() {
	switch t := q.Tool; {
	case q.policy.Denies(t.Name):
		q.refuse(checkPolicy, "the policy switches this tool off")
	case t.Poison != "" && !q.policy.Overrules(t.Name) && !q.server.Trusts(t.Name, t.Fingerprint):
		q.refuse(checkScan, "its definition is poisoned (%s). A person can see the words and overrule with `surety tools show %s`", t.Poison, q.Server)
	case q.policy.Tools[t.Name].Ask:
		q.asks(objection{check: checkPolicy, reason: "the policy has a person decide on each call of this tool"})
	}
}

func (q *inquiry) pin() {
	// A server with no pins at all has not been able to reach the node yet.
	if len(q.server.Tools) > 0 && !q.server.Pinned(q.Tool.Name, q.Tool.Fingerprint, q.Started) {
		q.refuse(checkPin, "this tool is new or has changed since it was pinned, and waits for review. "+
			"A person can see the difference with `surety tools diff %s` and accept it with `surety tools accept %[1]s`", q.Server)
	}
}

func (q *inquiry) freeze() {
	switch {
	case !q.class.IsAction():
	case q.server.Changed != "":
		q.refuse(checkFreeze, "this server's actions are frozen, because a tool changed in the middle of a run. "+
			"A person can see the difference with `surety tools diff %s` and accept it with `surety tools accept %[1]s`", q.Server)
	case !q.server.Alarms[q.Caller.ID].Frozen.IsZero():
		q.refuse(checkFreeze, "this server's actions are frozen, because its results kept holding hidden commands. "+
			"A person can lift the freeze with `surety tools unfreeze %s`", q.Server)
	case q.keeper != nil:
		// Commands planted in one server's results are usually aimed at another's tools.
		if other := q.keeper.Book.Alarmed(q.Caller.ID, q.now.Add(-q.policy.Period.Duration())); other != "" {
			q.asks(objection{check: checkFreeze, strict: true,
				reason: fmt.Sprintf("the results of %s kept holding hidden commands (`surety tools unfreeze %[1]s` ends this)", other)})
		}
	}
}

func (q *inquiry) dataFolder() {
	if q.Reaches {
		q.asks(objection{check: checkDataFolder, strict: true, reason: "its arguments name Surety's data folder or policy file"})
	} else if q.class == scan.Execute && runsSurety(q.Arguments) {
		q.asks(objection{check: checkDataFolder, strict: true, reason: "it would run Surety's own commands"})
	}
}
