package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/scan"
)

// Numbered is an entry with its number, from 1.
type Numbered struct {
	N uint64 `json:"n"`
	Entry
}

// Latest returns the last entries, at most count of them, oldest first.
func (j *Journal) Latest(count uint64) (entries []Numbered, err error) {
	err = j.DB.View(func(tx *store.Tx) error {
		tree, err := j.log.Tree(tx)
		if err != nil {
			return err
		}
		return j.each(tx, tree.End()-min(count, tree.End()), tree.End(), func(e Numbered) { entries = append(entries, e) })
	})
	return entries, err
}

// each visits the retained entries in [begin, end).
func (j *Journal) each(tx *store.Tx, begin, end uint64, visit func(Numbered)) (err error) {
	scanErr := j.log.Scan(tx, begin, func(index uint64, _, data []byte) bool {
		e := Numbered{N: index + 1}
		if index >= end {
			return false
		} else if err = json.Unmarshal(data, &e.Entry); err != nil {
			err = fmt.Errorf("entry %d: %w", e.N, err)
			return false
		}
		visit(e)
		return true
	})
	return errors.Join(err, scanErr)
}

// Report sums up a stretch of the journal.
type Report struct {
	Entries int       `json:"entries"`
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to,omitzero"`
	Tally
	Tools     []ToolTally    `json:"tools"`
	Checks    map[string]int `json:"checks" doc:"How often each check held or refused a call, or would have."`
	Approvals map[string]int `json:"approvals" doc:"How requests to a person ended."`
	Gaps      int            `json:"gaps" doc:"Stretches in which a gate could not record its reads."`
	// Peaks and Proposed cover the owner's own agents, not remote callers.
	Peaks    map[scan.Class]int `json:"busiest_hour" doc:"The most actions of each class that ran within an hour."`
	Proposed Proposal           `json:"proposed_policy"`
}

// Tally counts calls.
type Tally struct {
	Allowed  int `json:"allowed"`
	Held     int `json:"held"`
	Refused  int `json:"refused"`
	Observed int `json:"observed" doc:"Allowed only because the gate was observing."`
	Failed   int `json:"failed"`
	Flagged  int `json:"flagged"`
}

// ToolTally counts the calls of one tool.
type ToolTally struct {
	Server string     `json:"server"`
	Tool   string     `json:"tool"`
	Class  scan.Class `json:"class,omitzero"`
	Tally
}

// Proposal is a policy with budgets that the history fits in, with room to spare.
type Proposal struct {
	Budgets map[scan.Class]int `json:"budgets"`
}

func tallyOf(e Entry) Tally {
	one := func(yes bool) int {
		if yes {
			return 1
		}
		return 0
	}
	return Tally{
		Allowed:  one(e.Decision == Allowed || e.Decision == Served),
		Held:     one(e.Decision == Held),
		Refused:  one(e.Decision == Refused),
		Observed: one(e.Decision == Allowed && e.Check != "" && e.Request == ""),
		Failed:   one(e.Outcome != "" && e.Outcome != OK),
		Flagged:  one(len(e.Flags) > 0),
	}
}

func (t *Tally) plus(o Tally) {
	*t = Tally{t.Allowed + o.Allowed, t.Held + o.Held, t.Refused + o.Refused, t.Observed + o.Observed, t.Failed + o.Failed, t.Flagged + o.Flagged}
}

// Report sums up the retained entries that were made at or after since.
func (j *Journal) Report(ctx context.Context, since time.Time) (Report, error) {
	var begin, end uint64
	err := j.DB.View(func(tx *store.Tx) (err error) {
		begin, end, err = j.stretch(tx, since)
		return err
	})
	all := newDigest()
	for err == nil && begin < end {
		next := min(end, (begin/blockSize+1)*blockSize)
		var d digest
		d, err = j.sumBlock(begin, next, since)
		all.merge(d)
		begin, err = next, cmp.Or(err, ctx.Err())
	}
	return all.report(), err
}

func (d *digest) report() Report {
	r := Report{Entries: d.Entries, From: d.From, To: d.To, Checks: d.Checks, Approvals: d.Approvals, Gaps: d.Gaps,
		Peaks: map[scan.Class]int{}, Proposed: Proposal{Budgets: map[scan.Class]int{}}}
	for _, key := range slices.Sorted(maps.Keys(d.Tools)) {
		r.Tools = append(r.Tools, d.Tools[key])
		r.plus(d.Tools[key].Tally)
	}
	for class, counts := range d.Minutes {
		r.Peaks[class] = busiestHour(counts)
		// However many payments a person has approved, the next is still theirs.
		if class != scan.Pay {
			r.Proposed.Budgets[class] = max(2*r.Peaks[class], 5)
		}
	}
	return r
}

// busiestHour returns the largest sum over 61 minutes in a row, as the ledger counts an hour.
func busiestHour(byMinute map[int64]int) (peak int) {
	minutes := slices.Sorted(maps.Keys(byMinute))
	sum, first := 0, 0
	for _, minute := range minutes {
		for sum += byMinute[minute]; minutes[first] < minute-60; first++ {
			sum -= byMinute[minutes[first]]
		}
		peak = max(peak, sum)
	}
	return peak
}
