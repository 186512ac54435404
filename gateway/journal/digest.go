package journal

import (
	"cmp"
	"fmt"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/scan"
)

// digest sums up entries. That of each full block of the log is kept, so a
// report reads entries only at its two ends.
type digest struct {
	Entries   int                          `json:"entries"`
	From      time.Time                    `json:"from"`
	To        time.Time                    `json:"to"`
	Gaps      int                          `json:"gaps"`
	Tools     map[string]ToolTally         `json:"tools"`
	Checks    map[string]int               `json:"checks"`
	Approvals map[string]int               `json:"approvals"`
	Minutes   map[scan.Class]map[int64]int `json:"minutes"` // the owner's own actions
}

func digestsOf(log store.Log) store.Table[digest] { return store.Table[digest](log + "-digests") }

// blockKey names the block that holds an index.
func blockKey(index uint64) string { return fmt.Sprintf("%016x", index/blockSize) }

func newDigest() digest {
	return digest{Tools: map[string]ToolTally{}, Checks: map[string]int{}, Approvals: map[string]int{}, Minutes: map[scan.Class]map[int64]int{}}
}

func (d *digest) add(e Entry) {
	d.span(1, e.Time, e.Time)
	switch e.Event {
	case Gap:
		d.Gaps++
	case Approval:
		d.Approvals[e.Decision]++
	case Call, Outcome, Flag:
		d.tool(ToolTally{Server: e.Server, Tool: e.Tool, Class: e.Class, Tally: tallyOf(e)})
		if e.Check != "" && (e.Decision != Allowed || e.Request == "") {
			d.Checks[e.Check]++
		}
		if e.Decision == Allowed && !e.Remote && e.Class != "" && e.Class.IsAction() {
			d.minutes(e.Class)[e.Time.Unix()/60]++
		}
	}
}

func (d *digest) merge(other digest) {
	d.span(other.Entries, other.From, other.To)
	d.Gaps += other.Gaps
	for _, t := range other.Tools {
		d.tool(t)
	}
	addCounts(d.Checks, other.Checks)
	addCounts(d.Approvals, other.Approvals)
	for class, counts := range other.Minutes {
		addCounts(d.minutes(class), counts)
	}
}

func addCounts[K comparable](into, from map[K]int) {
	for key, n := range from {
		into[key] += n
	}
}

func (d *digest) span(entries int, from, to time.Time) {
	if entries > 0 && (d.Entries == 0 || from.Before(d.From)) {
		d.From = from
	}
	if d.Entries += entries; to.After(d.To) {
		d.To = to
	}
}

func (d *digest) tool(t ToolTally) {
	key := t.Server + " " + t.Tool
	known, seen := d.Tools[key]
	if !seen && len(d.Tools) >= maxTools { // callers can make names up
		key, t.Server, t.Tool, t.Class = " (others)", "", "(others)", ""
		known = d.Tools[key]
	}
	t.Class = cmp.Or(t.Class, known.Class)
	t.plus(known.Tally)
	d.Tools[key] = t
}

func (d *digest) minutes(class scan.Class) map[int64]int {
	if d.Minutes[class] == nil {
		d.Minutes[class] = map[int64]int{}
	}
	return d.Minutes[class]
}

// sum reads the entries in [begin, end) that were made at or after since.
func (j *Journal) sum(begin, end uint64, since time.Time) (digest, error) {
	d := newDigest()
	err := j.DB.View(func(tx *store.Tx) error {
		return j.each(tx, begin, end, func(e Numbered) {
			if !e.Time.Before(since) {
				d.add(e.Entry)
			}
		})
	})
	return d, err
}

// sumBlock is sum within one block, by its kept digest where that will do.
func (j *Journal) sumBlock(begin, end uint64, since time.Time) (digest, error) {
	if end-begin < blockSize {
		return j.sum(begin, end, since)
	}
	d, found, err := digestsOf(j.log).Read(j.DB, blockKey(begin))
	if err == nil && !found {
		if d, err = j.sum(begin, end, time.Time{}); err == nil {
			_ = digestsOf(j.log).Write(j.DB, blockKey(begin), d) // a full disk only makes the next report slower
		}
	}
	switch {
	case err != nil || !d.From.Before(since):
		return d, err
	case d.To.Before(since):
		return digest{}, nil
	}
	return j.sum(begin, end, since)
}
