package jobs

import (
	"net/http"
	"slices"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/job"
)

// holds has, by agent, the jobs that bear on its calls and on those of its descendants.
const holds = store.Table[[]hold]("job-hold")

// hold is a job's claim on a tool or, if it names none, on all.
type hold struct {
	Job    string `json:"job"`
	Target string `json:"target,omitzero"`
	Tool   string `json:"tool,omitzero"`
}

// binds reports whether a job bears on calls. One with a tool does so even after
// it has ended, or to stop it would set the agent free to go on.
func (r *record) binds() bool {
	if r.Terms.Tool == "" {
		return r.State == job.Paused
	}
	return !r.Released
}

// makeWay releases the ended jobs whose tool a new one takes over. A call belongs to one job of an agent.
func (d *Desk) makeWay(tx *store.Tx, next *record) error {
	list, _, err := holds.Get(tx, string(next.Agent))
	if err != nil || next.Terms.Tool == "" {
		return err
	}
	for _, h := range list {
		if target := next.Terms.Target; h.Tool != next.Terms.Tool || h.Target != target && h.Target != "" && target != "" {
			continue
		}
		r, err := load(tx, h.Job)
		if err != nil {
			return err
		} else if r.State == job.Running || r.State == job.Paused {
			return problem.Field(http.StatusConflict, "tool", "job %s has this tool and is %s; stop it first", r.ID, r.State)
		}
		r.Released = true
		if err := d.save(tx, &r, true); err != nil {
			return err
		}
	}
	return nil
}

// rehold brings the holds of a job's agent up to date with it.
func (d *Desk) rehold(tx *store.Tx, r *record) error {
	agent := r.Agent
	list, _, err := holds.Get(tx, string(agent))
	if err != nil {
		return err
	}
	if list = slices.DeleteFunc(list, func(h hold) bool { return h.Job == r.ID }); r.binds() {
		list = append(list, hold{Job: r.ID, Target: r.Terms.Target, Tool: r.Terms.Tool})
	}
	tx.OnCommit(func() {
		d.mu.Lock()
		if d.holds[agent] = list; len(list) == 0 {
			delete(d.holds, agent)
		}
		d.mu.Unlock()
		d.Keeper.Restage()
	})
	if len(list) == 0 {
		return holds.Delete(tx, string(agent))
	}
	return holds.Put(tx, string(agent), list)
}

// holdsOn returns the holds on a party's calls to its server.
func (d *Desk) holdsOn(p gateway.Party) (list []hold, err error) {
	d.mu.RLock()
	none := len(d.holds) == 0
	d.mu.RUnlock()
	if none || p.Caller.ID == "" {
		return nil, nil
	}
	line, err := d.Line(did.SCID(p.Caller.ID))
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, agent := range line {
		list = append(list, d.holds[agent]...)
	}
	return slices.DeleteFunc(list, func(h hold) bool { return h.Target != "" && h.Target != p.Server }), err
}
