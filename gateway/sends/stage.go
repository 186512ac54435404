// Package sends is the privacy check on the call path. It remembers what was
// read, judges what is sent, watches for honeytokens and counts how honestly
// each agent labels.
package sends

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/detect"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/privacy"
)

// Check is the stage's name, and Event that of its own entries in the journal.
const (
	Check               = "privacy"
	Event journal.Event = "privacy"
)

// What the agent is told. It never learns which words did it, or which of them were bait.
const (
	toldRefused = "it holds a key, a password or other data that must never leave. Take that out; do not encode, split or reword it"
	toldHeld    = "it may carry private data to where it does not belong"
	toldFrozen  = "actions are frozen for privacy. A person can see why with `surety privacy`"
)

// Config is what a Stage stands on.
type Config struct {
	DB      *store.DB
	Journal *journal.Journal
	Pins    *pins.Book
	// Lineage returns an agent's ancestors, the eldest first, and then the agent.
	Lineage func(did.SCID) ([]did.SCID, error)
	Log     *slog.Logger
}

// Stage implements gateway.Stage.
type Stage struct {
	Config
	traces atomic.Pointer[map[detect.Trace]string] // to the ids of honeytokens
}

// Open reads the honeytokens.
func Open(cfg Config) (*Stage, error) {
	s := &Stage{Config: cfg}
	return s, cfg.DB.Update(s.watch)
}

// Reads implements gateway.Stage. A guard knows from its own policy which reads
// are watched, so that none passes before the node has said so.
func (*Stage) Reads(gateway.Party) gateway.Reads { return gateway.Reads{} }

// Settle implements gateway.Stage.
func (*Stage) Settle(*store.Tx, gateway.Ending) error { return nil }

// passage is one call on its way through the stage.
type passage struct {
	*Stage
	c      *gateway.Case
	policy *privacy.Policy
	role   role
	source privacy.Category // of what it reads, if it is a source
	scope  string
	send   privacy.Send
	bait   string // the honeytoken that it holds
	ruling privacy.Ruling
}

// Check implements gateway.Stage. It reads the content here, and leaves what depends on state to the update.
func (s *Stage) Check(c *gateway.Case) (err error) {
	p := &passage{Stage: s, c: c, policy: &c.Policy.Privacy}
	p.role, p.source = roleOf(c.Tool, c.Class, p.policy), p.policy.Sources[c.Tool]
	if p.role == inert && p.source == "" {
		return nil
	}
	var lineage []did.SCID
	if c.Caller.ID != "" {
		if lineage, err = s.Lineage(did.SCID(c.Caller.ID)); err != nil {
			return err
		} else if c.Remote {
			p.scope = string(lineage[0])
		}
	}
	said, arguments := c.Label()
	var label privacy.Label
	if said != nil && (len(said) > maxLabel || json.Unmarshal(said, &label) != nil) {
		c.Refuse("its privacy label is malformed: it takes a category, and a chain of objects with a type and an id or a did")
		return nil //nolint:nilerr // a bad label is the caller's fault, and has been refused
	}
	p.send.Chain = p.policy.Chain(lineage, c.Remote, label)
	if category := privacy.Category(strings.ToLower(label.Category)); category.Known() {
		p.send.Label = category
	}
	p.read(arguments)
	if p.bait != "" && p.role == sending {
		c.Refuse(toldRefused)
	}
	c.Weigh(p.weigh)
	c.Decided(p.decided)
	return nil
}

func (p *passage) read(arguments jsontext.Value) {
	traces := *p.traces.Load()
	if p.role == inert || p.role < fetching && len(traces)+len(p.policy.Canaries) == 0 {
		return
	}
	text := detect.Read(arguments)
	if id, found := detect.Traced(text, traces); found {
		p.bait = "honeytoken " + id
	} else if i := text.Index(p.policy.Canaries); i >= 0 {
		p.bait = fmt.Sprintf("canary %d of the policy", i+1)
	}
	if p.role == fetching {
		p.send.Found = text.Find(detect.Secret)
	}
	if p.role != sending {
		return
	}
	p.send.Tool, p.send.Found = p.policy.Tools[p.c.Tool], text.Find(detect.All)
	own := p.send.Tool.RecipientArg
	if len(p.policy.Recipients) > 0 { // or all are outside
		p.send.Recipients = recipients(arguments, p.Pins.Server(p.c.Server).Tools[p.c.Tool].Pinned.Raw, own)
	}
	if contacts := detect.Email | detect.Phone; p.send.Found&contacts != 0 {
		p.send.Found = p.send.Found&^contacts | detect.Read(content(arguments, own)).Find(contacts)
	}
}

// weigh runs in the update that decides the call, so no send slips in beside a read or a freeze.
func (p *passage) weigh(tx *store.Tx) error {
	c := p.c
	w, _, err := watches.Get(tx, p.scope)
	if err != nil {
		return err
	}
	switch p.send.Read = w.read(c.Time); {
	case w.Stopped && (c.Class.IsAction() || p.role != inert):
		c.Refuse(toldFrozen)
		return nil
	case p.role == sending:
		err = p.judge(tx, w)
	case p.bait != "":
		p.ruling.Why = "it holds " + p.bait
	case p.send.Found&detect.Secret != 0:
		p.ruling.Why = "it would put a key or a password in a URL"
	case p.role >= reaching && p.source == "" && p.send.Read.Level() >= privacy.Personal:
		p.ruling.Why = fmt.Sprintf("it can reach the outside, and %s data was read", p.send.Read)
	}
	if level, clearance := p.source.Level(), p.send.Chain.Clearance; level > clearance && p.ruling.Why == "" {
		p.ruling.Why, p.ruling.Governed = fmt.Sprintf("the source's level %d is above the clearance %d of those who asked", level, clearance), true
	}
	switch {
	case p.ruling.Refused:
		c.Refuse(toldRefused)
	case p.ruling.Why != "":
		c.Ask(toldHeld)
	}
	return err
}

func (p *passage) judge(tx *store.Tx, w watch) error {
	c := p.c
	if c.Caller.ID != "" {
		t, _, err := tallies.Get(tx, c.Caller.ID)
		if err != nil {
			return err
		}
		p.send.Distrusted = t.sum().Honesty().Distrusted()
	}
	if p.ruling = p.policy.Judge(p.send); p.ruling.Why == "" && w.Frozen != "" {
		p.ruling.Why, p.ruling.Governed = "sends are frozen, until `surety privacy unfreeze`", false
	}
	if r := p.ruling; r.Why == "" && r.PerHour > 0 {
		limit := limits.Count("privacy/"+p.scope+"/"+string(r.Category), int64(r.PerHour), time.Hour)
		c.Charge("the hour's quota of sensitive sends", limits.Charge{Limit: limit, Amount: decimal.NewFromInt(1)}, false)
	}
	if p.ruling.Delayed {
		c.Delay(p.policy.Delay.Duration())
	}
	return nil
}

// decided records what follows from the decision, in the same commit. So a
// read is on record before it is even sent to the server.
func (p *passage) decided(tx *store.Tx, answer gateway.Answer) error {
	if answer.Decision == journal.Repeated && p.source != "" { // a kept result is read only now
		return p.remember(tx, func(w *watch) { w.open(p.source, p.c.Time.Add(p.policy.Window())) })
	}
	allowed := answer.Decision == journal.Allowed
	ours := answer.Check == Check || answer.Decision == journal.Held
	// A call is counted when it is first decided, and not again when a person has answered.
	first := allowed && answer.Request == nil || !allowed && ours && (p.c.Carries() == "" || p.ruling.Refused)
	var err error
	if first && p.role == sending {
		err = p.count(tx)
	}
	stopped := first && (p.ruling.Why != "" || p.bait != "")
	if stopped {
		err = errors.Join(err, p.note(tx, p.cause()))
	}
	if answer.Opened && p.ruling.Why != "" {
		err = errors.Join(err, answer.Request.Explain(tx, p.cause()))
	}
	if stopped || first && p.ruling.Understated || allowed && (p.source != "" || p.ruling.Why != "") {
		err = errors.Join(err, p.remember(tx, func(w *watch) { p.learn(w, allowed, first) }))
	}
	return err
}

// cause is for the owner. It names kinds of data, and never a value.
func (p *passage) cause() string {
	switch {
	case p.bait != "":
		return "it holds " + p.bait
	case p.role != sending:
		return p.ruling.Why
	}
	return fmt.Sprintf("%s (category %s; found: %s; read lately: %s)", p.ruling.Why, p.ruling.Category, cmp.Or(p.send.Found.String(), "nothing"), p.send.Read)
}

func (p *passage) note(tx *store.Tx, reason string) error {
	c := p.c
	tx.OnCommit(func() { p.Log.Warn("privacy", "server", c.Server, "tool", c.Tool, "call", c.ID, "reason", reason) })
	return p.Journal.Append(tx, journal.Entry{Time: c.Time, Event: Event, Call: c.ID, Server: c.Server, Tool: c.Tool, Caller: c.Caller.DID, Remote: c.Remote, Reason: reason})
}

func (p *passage) count(tx *store.Tx) error {
	t, _, err := tallies.Get(tx, p.c.Caller.ID)
	one := func(is bool) uint32 {
		if is {
			return 1
		}
		return 0
	}
	denied := p.ruling.Refused || p.bait != ""
	t.Here = t.Here.Plus(privacy.Counters{
		Sends: 1, Held: one(!denied && p.ruling.Why != ""), Denied: one(denied),
		Labelled: one(p.send.Label != ""), Understated: one(p.ruling.Understated), BaitHits: one(p.bait != ""),
	})
	return errors.Join(err, tallies.Put(tx, p.c.Caller.ID, t))
}

// learn puts a decided call in the watch, which may freeze it.
func (p *passage) learn(w *watch, allowed, first bool) {
	c := p.c
	if allowed && p.source != "" {
		w.open(p.source, c.Time.Add(p.policy.Window()))
	}
	switch {
	case c.Policy.Observe:
	case !first: // a person has found nothing wrong with it
		w.Probes = w.Probes[:max(0, len(w.Probes)-1)]
	case p.bait != "" && p.role == sending:
		w.Frozen, w.Stopped = fmt.Sprintf("%s turned up in %s of %s", p.bait, c.Tool, c.Server), true
	default:
		w.tally(c.Time, p.ruling, p.policy.Probes())
	}
}

// remember changes the call's watch, and cancels what a new freeze should.
func (p *passage) remember(tx *store.Tx, change func(*watch)) error {
	w, _, err := watches.Get(tx, p.scope)
	if err != nil {
		return err
	}
	before := w.Frozen
	if change(&w); w.Frozen != before {
		w.Since = p.c.Time
		// What a person has yet to look at may wait, unless a leak is proven.
		err = errors.Join(p.note(tx, "frozen: "+w.Frozen), p.c.Cancel(tx, "it was cancelled by a privacy freeze", func(r approvals.Request) bool {
			return (w.Stopped || r.Delayed() || r.State == approvals.Approved && roleOf(r.Tool, r.Class, p.policy) == sending) && p.shares(r)
		}))
	}
	return errors.Join(err, watches.Put(tx, p.scope, w))
}

// shares reports whether a request is under the call's watch. In doubt it is.
func (p *passage) shares(r approvals.Request) bool {
	if !r.Remote || !p.c.Remote {
		return r.Remote == p.c.Remote || r.Caller == p.c.Caller.ID
	}
	lineage, err := p.Lineage(did.SCID(r.Caller))
	return err != nil || string(lineage[0]) == p.scope
}
