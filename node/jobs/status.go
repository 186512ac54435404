package jobs

import (
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/job"
)

// Status is where a job stands.
type Status struct {
	ID        string          `json:"id"`
	Agent     did.SCID        `json:"agent"`
	Name      string          `json:"name" doc:"The agent's."`
	Created   time.Time       `json:"created"`
	Terms     job.Terms       `json:"terms"`
	State     job.State       `json:"state" enum:"running,paused,done,stopped"`
	Pause     *job.Pause      `json:"pause,omitzero"`
	Rows      int             `json:"rows"`
	Found     int             `json:"found"`
	Spent     decimal.Decimal `json:"spent"`
	NextBatch int             `json:"next_batch" doc:"How many rows the agent may do before it reports again."`
	Basis     string          `json:"basis" enum:"gateway,checked,claimed" doc:"Whose word the successes rest on."`
	Checker   string          `json:"checker" enum:"owner,same_owner,other_owner" doc:"How far from the agent the checker stands, as far as the node can see."`
	Inflated  bool            `json:"inflated,omitzero" doc:"The checker has shown the claimed successes to be inflated."`
	Closed    bool            `json:"closed,omitzero" doc:"The gateway refuses the job's calls."`
	Forecast  *job.Forecast   `json:"forecast,omitzero"`
	Audit     *job.Findings   `json:"audit,omitzero"`
}

// Started is a new job.
type Started struct {
	Status
	AgentToken string `json:"agent_token" doc:"Shown once. It lets the agent read and report on this job, and nothing else."`
}

func (r *record) status() Status {
	s := Status{
		ID: r.ID, Agent: r.Agent, Name: r.Name, Created: r.Created, Terms: r.Terms, State: r.State, Pause: r.Pause,
		Rows: r.Rows, Found: r.Found, Spent: r.Spent(), NextBatch: r.NextBatch(), Basis: "claimed", Checker: "owner",
		Inflated: r.Inflated, Closed: r.binds() && r.State != job.Running, Forecast: r.Forecast(),
	}
	if r.Terms.Verification == job.ByGateway {
		s.Basis = "gateway"
	} else if s.Audit = new(r.Findings()); s.Audit.Checked > 0 {
		s.Basis = "checked"
	}
	if r.Related {
		s.Checker = "same_owner"
	} else if r.Terms.Checker != "" {
		s.Checker = "other_owner"
	}
	return s
}

// Status returns where a job stands.
func (d *Desk) Status(id string) (Status, error) {
	r, err := d.read(id)
	if err != nil {
		return Status{}, err
	}
	return r.status(), nil
}

// Page is some jobs, newest first.
type Page struct {
	Jobs []Status `json:"jobs"`
	Next string   `json:"next,omitzero" doc:"Pass as after for the next page."`
}

// List returns a page of an agent's jobs, or with "" of all.
func (d *Desk) List(agent did.SCID, after string, limit int) (page Page, err error) {
	prefix := string(agent) + "/"
	var failed error
	err = d.db.View(func(tx *store.Tx) error {
		return listed.Scan(tx, prefix, prefix+after, func(key, id string) bool {
			var r record
			if r, failed = load(tx, id); failed != nil {
				return false
			}
			if page.Jobs = append(page.Jobs, r.status()); len(page.Jobs) == limit {
				page.Next = strings.TrimPrefix(key, prefix)
			}
			return page.Next == ""
		})
	})
	if err == nil {
		err = failed
	}
	return page, err
}
