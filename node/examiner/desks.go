package examiner

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/trust/did"
)

var errNoDesk = problem.New(http.StatusNotFound, "no such sitting is open: it has ended, or the node has restarted; its answers so far are kept")

// Desks are the exams and trials under way. Whoever knows a desk's id may use it.
type Desks struct {
	mu   sync.Mutex
	open map[string]*desk
}

type desk struct {
	exam.Desk
	agent    did.SCID
	progress Progress
	patience time.Duration
	used     time.Time
}

// Progress is how far an agent's exams and trials have come.
type Progress struct {
	Answered int `json:"answered"`
	Tasks    int `json:"tasks"`
}

// Open returns the id of a desk with up to size questions, each of which may take timeout.
func (d *Desks) Open(who Candidate, at exam.Desk, size int, timeout time.Duration) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sweep()
	own := 0
	for _, other := range d.open {
		if other.agent == who.Agent.ID {
			own++
		}
	}
	if !who.Operator && (own >= maxOwnerDesks || len(d.open) >= maxDesks) {
		return "", problem.New(http.StatusTooManyRequests, "too many exams are under way; wait for one to end")
	}
	if d.open == nil {
		d.open = map[string]*desk{}
	}
	id := rand.Text()
	d.open[id] = &desk{Desk: at, agent: who.Agent.ID, progress: Progress{Tasks: size}, patience: timeout + grace, used: time.Now()}
	return id, nil
}

func (d *Desks) sweep() {
	maps.DeleteFunc(d.open, func(_ string, k *desk) bool { return time.Since(k.used) > k.patience })
}

// Busy reports whether any desk is open.
func (d *Desks) Busy() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sweep()
	return len(d.open) > 0
}

// Progress sums up an agent's open desks.
func (d *Desks) Progress(agent did.SCID) (p Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, k := range d.open {
		if k.agent == agent {
			p.Answered, p.Tasks = p.Answered+k.progress.Answered, p.Tasks+k.progress.Tasks
		}
	}
	return p
}

// Close takes a desk away, and returns it if it is a D.
func Close[D exam.Desk](d *Desks, id string) (closed D, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if k := d.open[id]; k != nil {
		if closed, ok := k.Desk.(D); ok {
			delete(d.open, id)
			return closed, nil
		}
	}
	return closed, errNoDesk
}

// At returns the desk with an id.
func (d *Desks) At(id string) exam.Desk { return deskAt{d, id} }

type deskAt struct {
	*Desks
	id string
}

func (at deskAt) Turn(ctx context.Context, reply *exam.Reply) (*exam.Question, error) {
	at.mu.Lock()
	k := at.open[at.id]
	if k != nil {
		if k.used = time.Now(); reply != nil {
			k.progress.Answered++
		}
	}
	at.mu.Unlock()
	if k == nil {
		return nil, errNoDesk
	}
	q, err := k.Turn(ctx, reply)
	if errors.Is(err, exam.ErrNotAsked) {
		err = problem.New(http.StatusConflict, "%v", err)
	}
	return q, err
}
