// Package jobs keeps the bulk jobs of a node's agents, and holds the gateway to
// their pauses and budgets.
package jobs

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"math"
	random "math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/job"
)

const (
	records = store.Table[record]("job")
	// listed holds each job's id twice, newest first: under its agent, and under no agent.
	listed = store.Table[string]("job-listed")

	event journal.Event = "job" // a job began, paused, was decided on or ended
)

type record struct {
	job.Job `json:",inline"`
	ID      string    `json:"id"`
	Agent   did.SCID  `json:"agent"`
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Token   []byte    `json:"token_hash"`
	// Related says that the checker is seen to have the agent's owner.
	Related bool `json:"related,omitzero"`
	// Released says that the job, which has ended, no longer keeps its tool closed.
	Released bool `json:"released,omitzero"`

	stored job.State // as it was read, before a restore paused it
}

// Config is the parts of a node that jobs use.
type Config struct {
	Registry *registry.Registry
	Keeper   *gateway.Keeper
	// Line returns an agent's root, and so on down to the agent itself.
	Line func(did.SCID) ([]did.SCID, error)
	Log  *slog.Logger
}

// Desk has the jobs of one node. It is a stage of the call path.
type Desk struct {
	Config
	db *store.DB

	// These are used only in updates, which run one at a time.
	luck   *random.Rand
	onward map[string]onward // by job

	mu    sync.RWMutex
	holds map[did.SCID][]hold // a copy of the table
}

// Open returns a desk that is yet to be put on the call path.
func Open(cfg Config) (*Desk, error) {
	d := &Desk{Config: cfg, db: cfg.Registry.DB, luck: random.New(random.NewChaCha8(keys.New())), onward: map[string]onward{}, holds: map[did.SCID][]hold{}}
	return d, d.db.View(func(tx *store.Tx) error {
		return holds.Scan(tx, "", "", func(agent string, list []hold) bool {
			d.holds[did.SCID(agent)] = list
			return true
		})
	})
}

// Start begins a job for one of this node's agents.
func (d *Desk) Start(agent feeds.Agent, terms job.Terms) (Started, error) {
	terms, err := terms.Complete()
	if err != nil {
		return Started{}, invalid(err)
	}
	token, now := keys.NewToken("job"), time.Now().UTC()
	r := record{ID: strings.ToLower(rand.Text()[:12]), Agent: agent.ID, Name: agent.Name, Created: now, Token: hash(token)}
	if terms.Checker != "" {
		if terms.Checker, r.Related, err = d.checker(agent.ID, terms.Checker); err != nil {
			return Started{}, err
		}
	}
	err = d.db.Update(func(tx *store.Tx) error {
		r.Job = job.New(terms, now, d.luck)
		order := fmt.Sprintf("/%019d%s", math.MaxInt64-now.UnixNano(), r.ID)
		if err := d.makeWay(tx, &r); err != nil {
			return err
		}
		return errors.Join(listed.Put(tx, order, r.ID), listed.Put(tx, string(r.Agent)+order, r.ID), d.save(tx, &r, true))
	})
	return Started{Status: r.status(), AgentToken: token}, err
}

// checker returns the id of a checker from outside the agent's family, and whether they share an owner.
func (d *Desk) checker(agent did.SCID, ref string) (string, bool, error) {
	checker, facts, err := d.Registry.Find(ref)
	if err != nil || !facts.Listed {
		return "", false, problem.Invalid("checker", "this node knows no agent %.100q", ref)
	}
	ours, err1 := d.Line(agent)
	theirs, err2 := d.Line(checker.ID)
	related, err3 := d.Registry.Related(agent, checker.ID)
	if err = errors.Join(err1, err2, err3); err == nil && ours[0] == theirs[0] {
		err = problem.Invalid("checker", "neither an agent nor its family can check its work")
	}
	return string(checker.ID), related, err
}

func invalid(err error) error { return problem.New(http.StatusUnprocessableEntity, "%v", err) }

func hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// load returns a job. One that ran before a restore has lost count of its rows, so it is paused.
func load(tx *store.Tx, id string) (record, error) {
	r, found, err := records.Get(tx, id)
	if err != nil {
		return r, err
	} else if !found {
		return r, problem.New(http.StatusNotFound, "this node has no job %.40q", id)
	}
	restored, err := limits.RestoredAt(tx)
	if r.stored = r.State; restored.After(r.Decided) && r.Terms.Verification != job.ByAudit {
		r.Halt(job.Restored, "the node was restored from a backup, so rows and spending may be missing")
	}
	return r, err
}

func (d *Desk) read(id string) (r record, err error) {
	err = d.db.View(func(tx *store.Tx) error {
		r, err = load(tx, id)
		return err
	})
	return r, err
}

// save stores a job. News, as any change of state is, also goes to the journal and the call path.
func (d *Desk) save(tx *store.Tx, r *record, news bool) error {
	if err := records.Put(tx, r.ID, *r); err != nil || !news && r.State == r.stored {
		return err
	}
	text := fmt.Sprintf("job %s %s", r.ID, r.standing())
	if r.State == job.Paused {
		tx.OnCommit(func() { d.Log.Warn(text, "agent", r.Name, "decide", "surety job show "+r.ID) })
	}
	entry := journal.Entry{Time: time.Now(), Event: event, Caller: string(r.Agent), Tool: r.Terms.Tool, Reason: text}
	return errors.Join(d.Keeper.Journal.Append(tx, entry), d.rehold(tx, r))
}

func (r *record) standing() string {
	if r.Pause != nil {
		return "is paused until its owner decides, as " + r.Pause.Reason
	}
	return "is " + string(r.State)
}

// change applies fn to a job. What the owner does is always news.
func (d *Desk) change(id string, byOwner bool, fn func(*record) error) (Status, error) {
	var r record
	err := d.db.Update(func(tx *store.Tx) (err error) {
		if r, err = load(tx, id); err != nil {
			return err
		}
		if err := fn(&r); err != nil {
			return invalid(err)
		}
		return d.save(tx, &r, byOwner)
	})
	if err != nil {
		return Status{}, err
	}
	return r.status(), nil
}

// Parties are those who have a say in a job.
type Parties struct {
	Agent, Checker did.SCID
	token          []byte
}

// Parties returns those of a job.
func (d *Desk) Parties(id string) (Parties, error) {
	r, err := d.read(id)
	return Parties{Agent: r.Agent, Checker: did.SCID(r.Terms.Checker), token: r.Token}, err
}

// Works reports whether a request is from the agent that does a job, or from one of its descendants.
func (d *Desk) Works(p Parties, token string, signer did.SCID) (bool, error) {
	if signer == "" {
		return subtle.ConstantTimeCompare(hash(token), p.token) == 1, nil
	}
	line, err := d.Line(signer)
	return slices.Contains(line, p.Agent), err
}

// Report takes the agent's word on some rows.
func (d *Desk) Report(id string, p job.Progress) (Status, error) {
	return d.change(id, false, func(r *record) error { return r.Report(p, time.Now(), d.luck) })
}

// Sample is the rows that wait for the checker.
type Sample struct {
	Rows    []int  `json:"rows" doc:"An answer counts once those before it have come."`
	Success string `json:"success,omitzero" doc:"What the owner counts as one."`
}

// Sample returns that of a job.
func (d *Desk) Sample(id string) (Sample, error) {
	r, err := d.read(id)
	return Sample{Rows: r.Audit.Open(), Success: r.Terms.Success.Description}, err
}

// Checks is what a checker found on rows of the sample.
type Checks struct {
	Confirmed []int `json:"confirmed,omitzero" doc:"Rows on which it succeeded or, in a knowledge base, that are current."`
	Failed    []int `json:"failed,omitzero" doc:"Rows on which it did not, or that are out of date."`
}

// Verify takes the checker's word.
func (d *Desk) Verify(id string, c Checks) (Status, error) {
	found := map[int]bool{}
	for _, row := range c.Confirmed {
		found[row] = true
	}
	for _, row := range c.Failed {
		if found[row] {
			return Status{}, problem.Invalid("failed", "row %d is also among the confirmed", row)
		}
		found[row] = false
	}
	return d.change(id, false, func(r *record) error {
		r.Check(found)
		return nil
	})
}

// The owner's actions.
const (
	Continue = "continue"
	Stop     = "stop"
	Release  = "release"
)

// Decision is the owner's word on a job.
type Decision struct {
	Action string `json:"action" enum:"continue,stop,release" doc:"A job that has ended keeps its tool closed. To release it stops it, and opens the tool again."`
	job.Bounds
}

// Decide carries out the owner's decision.
func (d *Desk) Decide(id string, decision Decision) (Status, error) {
	return d.change(id, true, func(r *record) error {
		if decision.Action == Continue {
			return r.Continue(decision.Bounds, time.Now())
		}
		r.Stop()
		r.Released = r.Released || decision.Action == Release
		return nil
	})
}
