package journal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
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
		return j.each(tx, tree.End()-min(count, tree.End()), func(e Numbered) { entries = append(entries, e) })
	})
	return entries, err
}

func (j *Journal) each(tx *store.Tx, from uint64, visit func(Numbered)) (err error) {
	scanErr := j.log.Scan(tx, from, func(index uint64, _, data []byte) bool {
		e := Numbered{N: index + 1}
		if err = json.Unmarshal(data, &e.Entry); err != nil {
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

func (t *Tally) add(e Entry) {
	count := func(n *int, yes bool) {
		if yes {
			*n++
		}
	}
	count(&t.Allowed, e.Decision == Allowed || e.Decision == Served)
	count(&t.Held, e.Decision == Held)
	count(&t.Refused, e.Decision == Refused)
	count(&t.Observed, e.Decision == Allowed && e.Check != "" && e.Request == "")
	count(&t.Failed, e.Outcome != "" && e.Outcome != OK)
	count(&t.Flagged, len(e.Flags) > 0)
}

// Report sums up the entries made at or after since.
func (j *Journal) Report(since time.Time) (Report, error) {
	r := Report{Checks: map[string]int{}, Approvals: map[string]int{}, Peaks: map[scan.Class]int{}}
	tools := map[[2]string]ToolTally{}
	minutes := map[scan.Class]map[int64]int{} // actions by class and minute
	err := j.DB.View(func(tx *store.Tx) error {
		first, err := j.firstSince(tx, since)
		if err != nil {
			return err
		}
		return j.each(tx, first, func(e Numbered) {
			if e.Time.Before(since) {
				return
			}
			r.Entries, r.From, r.To = r.Entries+1, cmp.Or(r.From, e.Time), e.Time
			switch e.Event {
			case Gap:
				r.Gaps++
			case Approval:
				r.Approvals[e.Decision]++
			case Call, Outcome, Flag:
				key := [2]string{e.Server, e.Tool}
				t := tools[key]
				t.Server, t.Tool, t.Class = e.Server, e.Tool, cmp.Or(e.Class, t.Class)
				t.add(e.Entry)
				r.add(e.Entry)
				tools[key] = t
				if e.Check != "" && (e.Decision != Allowed || e.Request == "") {
					r.Checks[e.Check]++
				}
				if e.Decision == Allowed && !e.Remote && e.Class != "" && e.Class.IsAction() {
					if minutes[e.Class] == nil {
						minutes[e.Class] = map[int64]int{}
					}
					minutes[e.Class][e.Time.Unix()/60]++
				}
			}
		})
	})
	r.Tools = slices.SortedFunc(maps.Values(tools), func(a, b ToolTally) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Tool, b.Tool))
	})
	r.Proposed.Budgets = map[scan.Class]int{}
	for class, counts := range minutes {
		r.Peaks[class] = busiestHour(counts)
		// However many payments a person has approved, the next is still theirs.
		if class != scan.Pay {
			r.Proposed.Budgets[class] = max(2*r.Peaks[class], 5)
		}
	}
	return r, err
}

// firstSince returns an index at or before that of the first entry since a time.
// Reads are recorded behind their calls, so times are only nearly in order.
func (j *Journal) firstSince(tx *store.Tx, since time.Time) (uint64, error) {
	tree, err := j.log.Tree(tx)
	if err != nil {
		return 0, err
	}
	return uint64(sort.Search(int(tree.End()), func(i int) bool {
		var e Entry
		data, err := j.log.Entry(tx, uint64(i))
		return err != nil || json.Unmarshal(data, &e) != nil || e.Time.After(since.Add(-maxDisorder))
	})), nil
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
