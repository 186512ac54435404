// Package policy reads what an owner allows a gate to let through. A file is
// JSON or YAML, and Xonta's policy files load as they are.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/surety-network/surety/trust/privacy"
	"github.com/surety-network/surety/trust/scan"
	"github.com/surety-network/surety/trust/settings"
)

// Policy is one set of rules. It does not change once it is in use.
type Policy struct {
	// Period is the sliding window of every budget.
	Period settings.Seconds `json:"period_seconds"`
	// Budgets holds the calls of each class that pass without a person.
	Budgets map[scan.Class]Count `json:"budgets,omitempty"`
	// ActionsPerPeriod is one budget for all actions, in place of the default
	// budgets. MaxActions is one beside them.
	ActionsPerPeriod *Count `json:"actions_per_period,omitzero"`
	MaxActions       *Count `json:"max_actions,omitzero"`
	// RatePerMinute and MaxConcurrent hold for each tool by itself.
	RatePerMinute *Count `json:"rate_per_minute,omitzero"`
	MaxConcurrent Count  `json:"max_concurrent,omitzero"`

	BlockHighRisk      bool  `json:"block_high_risk"`
	FreezeOnChange     bool  `json:"freeze_on_change"`
	InjectionsToFreeze Count `json:"injections_to_freeze"`
	// Observe records what the rules would have done, and blocks nothing.
	Observe bool `json:"observe,omitzero"`

	Approvals Approvals       `json:"approvals"`
	Tools     map[string]Tool `json:"tools,omitempty"`
	Risk      Risk            `json:"risk,omitzero"`
	Privacy   privacy.Policy  `json:"privacy,omitzero"`

	// ReviewQueue is Xonta's switch for a queue that Surety always keeps.
	ReviewQueue bool `json:"review_queue,omitzero"`
}

// Tool holds the rules for the tool of one name.
type Tool struct {
	// Allow false hides and refuses the tool; true overrules the scanner.
	Allow *bool `json:"allow,omitzero"`
	// Class sets the class. Action only says whether the tool is a read.
	Class  scan.Class `json:"class,omitzero"`
	Action *bool      `json:"action,omitzero"`
	// Ask true sends every call to a person.
	Ask bool `json:"ask,omitzero"`
	// MaxPerPeriod is the tool's own budget, in place of that of its class.
	MaxPerPeriod  *Count `json:"max_per_period,omitzero"`
	RatePerMinute *Count `json:"rate_per_minute,omitzero"`
	MaxConcurrent *Count `json:"max_concurrent,omitzero"`
	CarryOut      *bool  `json:"carry_out,omitzero"`
	// IdempotencyKey is the path of the argument that tells a repeated call.
	IdempotencyKey string `json:"idempotency_key,omitzero"`
}

// Approvals says how a person is asked.
type Approvals struct {
	// Wait is how long a call waits before the agent is told that it is pending.
	Wait settings.Seconds `json:"wait_seconds"`
	// Expire is how long a request lasts, and then how long its answer does.
	Expire  settings.Seconds `json:"expire_seconds"`
	Elicit  bool             `json:"elicit"`
	Desktop bool             `json:"desktop"`
	Webhook string           `json:"webhook,omitzero"`
	// CarryOut has the gate make an approved call without waiting for a retry.
	CarryOut bool `json:"carry_out,omitzero"`
}

// Default returns the rules that hold where a file says nothing.
func Default() *Policy {
	return &Policy{
		Period:             settings.Seconds(time.Hour),
		BlockHighRisk:      true,
		FreezeOnChange:     true,
		InjectionsToFreeze: 3,
		Approvals: Approvals{
			// Under half of the minute after which common clients give up.
			Wait:    settings.Seconds(25 * time.Second),
			Expire:  settings.Seconds(time.Hour),
			Elicit:  true,
			Desktop: true,
		},
	}
}

// DefaultBudget returns how many calls of a class of action pass in an hour
// when the policy sets no budget.
func DefaultBudget(class scan.Class) Count {
	switch class {
	case scan.Write:
		return 200
	case scan.Execute:
		return 100
	case scan.Delete, scan.Send:
		return 20
	}
	return 0
}

// Class returns the class of a tool that would otherwise be of class guess.
func (p *Policy) Class(name string, guess scan.Class) scan.Class {
	switch t := p.Tools[name]; {
	case t.Class != "":
		return t.Class
	case t.Action == nil || *t.Action == guess.IsAction():
		return guess
	case *t.Action:
		return scan.Write
	}
	return scan.Read
}

// Denies reports whether the tool is switched off.
func (p *Policy) Denies(name string) bool {
	allow := p.Tools[name].Allow
	return allow != nil && !*allow
}

// Overrules reports whether the tool is to be served whatever the scanner finds.
func (p *Policy) Overrules(name string) bool {
	allow := p.Tools[name].Allow
	return !p.BlockHighRisk || allow != nil && *allow
}

// Rate returns the most calls of the tool in a minute, or nil for no limit.
func (p *Policy) Rate(name string) *Count {
	return cmp.Or(p.Tools[name].RatePerMinute, p.RatePerMinute)
}

// Concurrency returns the most calls of the tool at once, or 0 for no limit.
func (p *Policy) Concurrency(name string) Count {
	return *cmp.Or(p.Tools[name].MaxConcurrent, &p.MaxConcurrent)
}

// CarriesOut reports whether the gate makes approved calls of the tool itself.
func (p *Policy) CarriesOut(name string) bool {
	return *cmp.Or(p.Tools[name].CarryOut, &p.Approvals.CarryOut)
}

// Validate names what is wrong with a policy, however it was made.
func (p *Policy) Validate() error {
	var errs []error
	if p.Period <= 0 {
		errs = append(errs, errors.New("period_seconds must be above 0"))
	}
	if p.Approvals.Expire <= p.Approvals.Wait {
		errs = append(errs, errors.New("approvals.expire_seconds must be above wait_seconds"))
	}
	if _, ok := p.Budgets[scan.Read]; ok {
		errs = append(errs, errors.New("budgets: reads have no budget; limit them with rate_per_minute"))
	}
	if hook := p.Approvals.Webhook; hook != "" {
		if u, err := url.Parse(hook); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
			errs = append(errs, errors.New("approvals.webhook must be an http or https URL"))
		}
	}
	for name, t := range p.Tools {
		if t.Class != "" && t.Action != nil && *t.Action != t.Class.IsAction() {
			errs = append(errs, fmt.Errorf("tools.%s: class and action contradict each other", name))
		}
	}
	return errors.Join(append(errs, p.Risk.validate(), p.Privacy.Validate())...)
}
