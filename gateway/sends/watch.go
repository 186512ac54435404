package sends

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/privacy"
)

// watches holds one watch for all of the owner's own gates, under "", since one
// model may stand behind them all, and one for each family of remote callers.
const watches = store.Table[watch]("privacy-watches")

type watch struct {
	// Windows says until when sends carry each category that was read.
	Windows    map[privacy.Category]time.Time `json:"windows,omitempty"`
	Probes     []time.Time                    `json:"probes,omitempty"`
	Mismatches []time.Time                    `json:"mismatches,omitempty"`
	// Frozen says why sends need a person. If Stopped, every action is refused.
	Frozen  string    `json:"frozen,omitzero"`
	Stopped bool      `json:"stopped,omitzero"`
	Since   time.Time `json:"since,omitzero"`
}

func (w *watch) open(c privacy.Category, until time.Time) {
	if w.Windows == nil {
		w.Windows = map[privacy.Category]time.Time{}
	}
	if until.After(w.Windows[c]) {
		w.Windows[c] = until
	}
}

// read returns the strictest category whose window is open.
func (w *watch) read(now time.Time) privacy.Category {
	strictest := privacy.General
	for c, until := range w.Windows {
		if now.Before(until) {
			strictest = privacy.Strictest(strictest, c)
		}
	}
	return strictest
}

// tally counts a send that was stopped or labelled too low, and freezes sends at the limit of either.
func (w *watch) tally(now time.Time, r privacy.Ruling, probes int) {
	if w.Frozen != "" {
		return
	}
	add := func(times []time.Time, span time.Duration) []time.Time {
		return append(slices.DeleteFunc(times, func(t time.Time) bool { return now.Sub(t) > span }), now)
	}
	if r.Why != "" && (r.Governed || r.Refused) {
		if w.Probes = add(w.Probes, probeSpan); len(w.Probes) >= probes && r.Governed {
			w.Frozen = fmt.Sprintf("%d calls were stopped within %s", len(w.Probes), probeSpan)
		}
		w.Probes = w.Probes[max(0, len(w.Probes)-probes):]
	}
	if r.Understated {
		if w.Mismatches = add(w.Mismatches, mismatchSpan); len(w.Mismatches) >= r.FreezeAt {
			w.Frozen = fmt.Sprintf("%s data was labelled too low", r.Category)
		}
	}
}

// Watch is what holds at present for the owner's own gates, or for a remote caller and its descendants.
type Watch struct {
	Caller  string           `json:"caller,omitzero" doc:"Empty for the owner's own gates."`
	Read    privacy.Category `json:"read" doc:"The category that sends carry."`
	Until   time.Time        `json:"until,omitzero"`
	Frozen  string           `json:"frozen,omitzero" doc:"Why sends need a person."`
	Stopped bool             `json:"actions_refused,omitzero"`
	Since   time.Time        `json:"since,omitzero"`
}

// Status is the open windows and freezes, and the stage's latest words.
type Status struct {
	Watches []Watch            `json:"watches"`
	Recent  []journal.Numbered `json:"recent"`
}

// idle reports whether the watch no longer bears on any call.
func (w *watch) idle(now time.Time) bool {
	recent := func(t time.Time) bool { return now.Sub(t) <= max(probeSpan, mismatchSpan) }
	return w.Frozen == "" && w.read(now) == privacy.General && !slices.ContainsFunc(slices.Concat(w.Probes, w.Mismatches), recent)
}

// Status returns what holds at present, with up to so many of the stage's entries in the journal.
func (s *Stage) Status(now time.Time, recent int) (status Status, err error) {
	if err := watches.Sweep(s.DB, func(_ string, w watch) bool { return w.idle(now) }); err != nil {
		return status, err
	}
	err = s.DB.View(func(tx *store.Tx) error {
		return watches.Scan(tx, "", "", func(scope string, w watch) bool {
			if read := w.read(now); read != privacy.General || w.Frozen != "" {
				status.Watches = append(status.Watches, Watch{scope, read, w.Windows[read], w.Frozen, w.Stopped, w.Since})
			}
			return true
		})
	})
	if err != nil || recent == 0 {
		return status, err
	}
	// The entry of each call that the stage stopped has the word too.
	found, err := s.Journal.Search(journal.Query{Words: []string{string(Event)}, Limit: 2 * recent})
	own := slices.DeleteFunc(found.Entries, func(e journal.Numbered) bool { return e.Event != Event })
	status.Recent = own[:min(len(own), recent)]
	slices.Reverse(status.Recent)
	return status, err
}

// ErrNotFound means that there is no such freeze or honeytoken.
var ErrNotFound = errors.New("not found")

// Unfreeze lifts the freeze of a remote caller, or with "" of the owner's own gates. Windows stay open.
func (s *Stage) Unfreeze(caller string, now time.Time) error {
	return s.DB.Update(func(tx *store.Tx) error {
		w, _, err := watches.Get(tx, caller)
		if err == nil && w.Frozen == "" {
			return fmt.Errorf("freeze %w: `surety privacy` lists them", ErrNotFound)
		}
		return errors.Join(err, watches.Put(tx, caller, watch{Windows: w.Windows}),
			s.Journal.Append(tx, journal.Entry{Time: now, Event: Event, Caller: caller, Reason: "a person lifted the freeze"}))
	})
}
