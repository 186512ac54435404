package job

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/trust/evidence"
	"github.com/surety-network/surety/trust/settings"
)

// State is where a job stands.
type State string

// The states. Only the owner ends a pause, and the last two are final.
const (
	Running State = "running"
	Paused  State = "paused"
	Done    State = "done"
	Stopped State = "stopped"
)

// Cause is the kind of a pause.
type Cause string

// The causes.
const (
	BelowFloor Cause = "floor"
	OverBudget Cause = "budget"
	Inflated   Cause = "inflated"
	Unchecked  Cause = "unchecked"
	Restored   Cause = "restored"
)

// Pause is why a job waits for its owner.
type Pause struct {
	Cause  Cause  `json:"cause" enum:"floor,budget,inflated,unchecked,restored"`
	Reason string `json:"reason"`
	Row    int    `json:"row" doc:"How many rows had been done."`
}

// Job is the whole state of one job, in a space that does not grow with its rows.
type Job struct {
	// Terms are complete, and have the floor and the budget of the owner's last decision.
	Terms Terms  `json:"terms"`
	State State  `json:"state"`
	Pause *Pause `json:"pause,omitzero"`
	Rows  int    `json:"rows"`
	Found int    `json:"found"`
	// Inflated stays set, also when the proof comes after the last row.
	Inflated bool      `json:"inflated,omitzero"`
	Decided  time.Time `json:"decided"` // when the owner last let it run
	Watch    Watch     `json:"watch"`
	Audit    Audit     `json:"audit"`
	Clock    clock     `json:"clock"`
}

// clock measures the pace of the work, leaving out the pauses.
type clock struct {
	Since   time.Time       `json:"since,omitzero"` // the end of the last lap; zero before the first
	Row     int             `json:"row"`
	Seconds evidence.Stream `json:"seconds,omitempty"` // per row, in each lap
}

func (c *clock) lap(now time.Time, row int) {
	if !c.Since.IsZero() {
		if row < c.Row+paceRows {
			return
		}
		c.Seconds.Add(max(0, now.Sub(c.Since).Seconds()) / float64(row-c.Row))
	}
	c.Since, c.Row = now, row
}

// New starts a job on complete terms. The agent must not be able to foresee luck.
func New(t Terms, now time.Time, luck *rand.Rand) Job {
	j := Job{Terms: t, State: Running, Decided: now}
	if t.Verification == ByAudit {
		j.Audit.survey(t.Rows, t.Sample, luck)
	}
	j.review()
	return j
}

// Spent returns the cost of the rows done.
func (j *Job) Spent() decimal.Decimal { return j.Terms.Price.Of(j.Rows, j.Found) }

// NextBatch returns how many rows the agent may do before it reports again.
// Batches start small, so that a bad list costs little.
func (j *Job) NextBatch() int {
	if j.State != Running || j.Terms.Verification == ByAudit {
		return 0
	}
	rows := min(j.Terms.Rows-j.Rows, j.Terms.Batch, max(leastBatch, j.Rows/10))
	if budget := j.Terms.Budget; budget != nil {
		affordable, _ := budget.Sub(j.Spent()).QuoRem(j.Terms.Price.Amount.Decimal, 0)
		rows = int(decimal.Min(affordable, decimal.NewFromInt(int64(rows))).IntPart())
	}
	return max(0, rows)
}

// Halt pauses a job that is running.
func (j *Job) Halt(cause Cause, format string, args ...any) {
	if j.State == Running {
		j.State, j.Pause = Paused, &Pause{Cause: cause, Reason: fmt.Sprintf(format, args...), Row: j.Rows}
	}
}

// Add records the next rows, each as a success or not. Work that was under way at a pause still counts.
func (j *Job) Add(now time.Time, luck *rand.Rand, rows ...bool) {
	for _, found := range rows {
		j.Rows++
		nth := j.Rows - j.Found
		if found {
			j.Found++
			nth = j.Found
		}
		if j.Terms.Verification == ByAgent {
			j.Audit.offer(j.Rows, found, nth, luck)
		}
		if floor := *j.Terms.Floor; j.Watch.Observe(found, floor, j.Terms.Rows) && j.State == Running {
			recent := j.Watch.rate()
			j.Halt(BelowFloor, "the success rate is below the floor of %.3g%%: %.0f in the last %.0f rows", 100*floor, recent.Yes, recent.Count)
		}
	}
	if j.State == Running {
		j.Clock.lap(now, j.Rows)
	}
	j.review()
}

// review ends a job that is complete, and pauses one that may not go on.
func (j *Job) review() {
	t, waiting := j.Terms, len(j.Audit.Waiting)
	switch {
	case j.State == Stopped:
	case j.Rows >= t.Rows || t.Verification == ByAudit && waiting == 0:
		j.State, j.Pause = Done, nil
	case t.Verification == ByAudit:
	case j.NextBatch() == 0:
		j.Halt(OverBudget, "it has spent %s of its budget of %s", j.Spent(), t.Budget)
	case t.Checker != "" && waiting >= maxSample:
		j.Halt(Unchecked, "%d rows wait for the checker", waiting)
	}
}

// Progress is an agent's report on a run of rows, which are numbered from 1.
type Progress struct {
	From  int   `json:"from"`
	To    int   `json:"to"`
	Found []int `json:"found" doc:"The rows among them that succeeded."`
}

// Report takes in a report. Rows that were reported before keep their outcome, so it is safe to repeat.
func (j *Job) Report(p Progress, now time.Time, luck *rand.Rand) error {
	switch {
	case j.Terms.Verification != ByAgent:
		return fmt.Errorf("a job with the verification %q takes no reports", j.Terms.Verification)
	case p.From < 1 || p.To < p.From || p.To > j.Terms.Rows || p.To-p.From >= maxBatch:
		return fmt.Errorf("from and to: want up to %d of the rows from 1 to %d", maxBatch, j.Terms.Rows)
	case p.From > j.Rows+1:
		return fmt.Errorf("from: rows %d to %d have not been reported yet", j.Rows+1, p.From-1)
	case slices.ContainsFunc(p.Found, func(row int) bool { return row < p.From || row > p.To }):
		return fmt.Errorf("found: list the numbers of rows from %d to %d", p.From, p.To)
	}
	rows := make([]bool, p.To-p.From+1)
	for _, row := range p.Found {
		rows[row-p.From] = true
	}
	j.Add(now, luck, rows[min(len(rows), j.Rows+1-p.From):]...)
	return nil
}

// Check takes in what the checker found, by row. It passes over rows that do not wait for an answer.
func (j *Job) Check(found map[int]bool) {
	if j.Audit.answer(found) && j.Terms.Verification == ByAgent {
		j.Inflated = true
		j.Halt(Inflated, "the checker could not confirm %.0f of %.0f claimed successes", j.Audit.Successes.Yes, j.Audit.Successes.Count)
	}
	j.review()
}

// Bounds are those on which an owner lets a job go on. One that is left out stays as it was.
type Bounds struct {
	MinRate  *float64         `json:"min_rate,omitzero" doc:"The new floor."`
	MaxSpend *settings.Amount `json:"max_spend,omitzero" doc:"The new budget, including what has been spent."`
}

// Continue lets a job run within bounds. It changes nothing if they would pause it at once.
func (j *Job) Continue(b Bounds, now time.Time) (err error) {
	if j.State == Done || j.State == Stopped {
		return fmt.Errorf("the job is %s, which is final", j.State)
	}
	next := *j
	next.Terms.Floor, next.Terms.Budget = cmp.Or(b.MinRate, j.Terms.Floor), cmp.Or(b.MaxSpend, j.Terms.Budget)
	if next.Terms, err = next.Terms.Complete(); err != nil {
		return err
	}
	// Only what paused the job is forgiven, or each decision would hide a slow slide.
	if *next.Terms.Floor != *j.Terms.Floor || j.Pause != nil && j.Pause.Cause == BelowFloor {
		next.Watch.Reopen()
	}
	if j.Pause != nil && j.Pause.Cause == Inflated {
		next.Audit.Excess = evidence.Detector{}
	}
	next.State, next.Pause, next.Decided, next.Clock.Since = Running, nil, now, time.Time{}
	if next.review(); next.Pause != nil {
		return errors.New("it would pause again at once, as " + next.Pause.Reason)
	}
	*j = next
	return nil
}

// Stop ends a job that is not done.
func (j *Job) Stop() {
	if j.State != Done {
		j.State, j.Pause = Stopped, nil
	}
}
