package harm

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/surety-network/surety/trust/evidence"
)

// Alarm says that an agent no longer behaves as it did. While it stands, every action goes to a person.
type Alarm struct {
	Time   time.Time `json:"time"`
	Cause  Cause     `json:"cause" enum:"checks,outcomes"`
	Action uint64    `json:"action" doc:"How many actions had been recorded."`
	// The rates that new evidence must be shown to lie below.
	Severe float64 `json:"severe_below"`
	Skips  float64 `json:"skips_below"`
	// Checks are those needed since the alarm: 1 for each that was skipped.
	Checks   evidence.Stream `json:"checks,omitempty"`
	Skipping bool            `json:"skipping,omitzero" doc:"The latest check that was needed was skipped."`
	// Tasks may be answered by another model than the one that does the live work, so they
	// count only if they showed the fault themselves, or the owner has named a new version since.
	Tasks bool `json:"tasks_count,omitzero" doc:"Exam tasks and canaries can clear it."`
}

// Cause is the test that raised an alarm.
type Cause string

// The causes.
const (
	Checks   Cause = "checks"
	Outcomes Cause = "outcomes"
)

func (a *Alarm) String() string {
	if a.Cause == Checks {
		return "the agent has stopped making its checks"
	}
	return "the agent's severe errors have risen"
}

// Remedy says what would clear the alarm.
func (a *Alarm) Remedy() string {
	clean := func(below float64) int {
		more, _ := evidence.Stream{{Count: 1}}.Needed(below, 1, clearAlpha)
		return more + 1
	}
	mild := fmt.Sprintf("that show severe errors below %.0f%% (%d without one)", 100*a.Severe, clean(a.Severe))
	const renewed = "an exam under a new --agent-version"
	switch {
	case a.Cause == Checks && (a.Skipping || !a.Tasks):
		return fmt.Sprintf("%d checks made in a row or, once the agent is mended, tasks of %s %s", clean(a.Skips), renewed, mild)
	case !a.Tasks:
		return fmt.Sprintf("outcomes of new actions or, once the agent is mended, tasks of %s %s", renewed, mild)
	}
	return "new exam tasks, canaries or outcomes " + mild
}

type drift struct {
	// Asked and Severe are the terms under which the tests have run.
	Asked  string  `json:"asked,omitzero"`
	Severe float64 `json:"severe"`

	Checks checkTest `json:"checks"`
	// Outcomes come late and out of order. Marks holds those of the actions after
	// Passed, and Outcomes is the test as of Passed, so it can be run again in order.
	Outcomes outcomeTest `json:"outcomes"`
	Passed   uint64      `json:"passed"`
	Marks    []byte      `json:"marks,omitempty"`
}

func (b *Book) forgetOutcomes() {
	b.Drift.Outcomes, b.Drift.Marks, b.Drift.Passed = outcomeTest{}, nil, b.Actions
}

// watch is a stream's baseline and the bets against it.
type watch struct {
	Rate     evidence.Rate     `json:"rate"`
	Detector evidence.Detector `json:"detector"`
}

type checkTest struct {
	watch   `json:",inline"`
	Actions float64 `json:"actions"` // whether they need a check or not
}

// observe reports whether skipped checks are now proven to have risen.
func (t *checkTest) observe(check Check) bool {
	if t.Actions++; check == NotNeeded {
		return false
	}
	// The horizon is counted in actions, so rare checks each get more of the stake.
	change := evidence.Change{Stakes: [3]float64{0.5, 0.9, 0.999}, Horizon: horizon * (t.Detector.Seen + 1) / t.Actions, Alpha: checkAlpha}
	skipped := indicator(check == Skipped)
	risen := change.Observe(&t.Detector, skipped, t.Rate.Next(checkDoubt))
	t.Rate.Add(skipped)
	return risen
}

func (b *Book) watchCheck(a Action) {
	alarm := b.Alarm
	if alarm == nil {
		if b.Drift.Checks.observe(a.Check) {
			b.raise(a.Time, Checks, b.replay(b.Drift.Marks))
		}
		return
	}
	if a.Check == NotNeeded {
		return
	}
	alarm.Skipping = a.Check == Skipped
	if alarm.Checks.Add(indicator(alarm.Skipping)); alarm.Checks.Mean() > alarm.Skips {
		alarm.Checks = nil // still as it was: the count begins when it mends
	} else if alarm.Cause == Checks && below(alarm.Checks, alarm.Skips) {
		b.Alarm = nil
	}
}

func below(s evidence.Stream, rate float64) bool { return s.Against(rate, 1) >= -math.Log(clearAlpha) }

// The bits of a mark. A zero mark is silence.
const (
	markKnown = 1 << iota
	markSevere
	markDrawn
	markCanary
)

// outcomeTest tests for a rise in severe errors in two ways.
type outcomeTest struct {
	// Fair sees the outcomes that nobody picked: those that the node drew, and those
	// in an unbroken Run of reports.
	Fair watch `json:"fair"`
	Run  int   `json:"run,omitzero"`
	// Floor sees every action since the first report, and takes silence for success.
	// So complaints raise an alarm only if they alone exceed the baseline.
	Floor watch `json:"floor"`
	// Calm is what Fair had seen when the bets last showed no sign of a rise.
	Calm evidence.Rate `json:"calm"`
	// Live is the part of Fair that is not canaries, and Blame by how many the
	// canaries' severe errors outnumber all others since Calm.
	Live  evidence.Rate `json:"live,omitzero"`
	Blame float64       `json:"blame,omitzero"`

	risen bool
}

func (b *Book) severe(loss float64) float64 { return indicator(loss > 0 && loss >= b.terms.Severe) }

// baseline returns the rate of severe errors that a stream and the exam foretell.
func (b *Book) baseline(r evidence.Rate) float64 {
	weight := examWeight / max(examWeight, b.examSevere.Count)
	return evidence.Rate{Count: r.Count + weight*b.examSevere.Count, Sum: r.Sum + weight*b.examSevere.Sum}.Next(severeDoubt)
}

// replay returns the test after some of the marks.
func (b *Book) replay(marks []byte) outcomeTest {
	t := b.Drift.Outcomes
	change := evidence.Change{Stakes: [3]float64{0.2, 0.35, 0.55}, Horizon: horizon, Alpha: severeAlpha}
	observe := func(w *watch, severe, baseline float64) {
		t.risen = change.Observe(&w.Detector, severe, baseline) || t.risen
		w.Rate.Add(severe)
	}
	for _, m := range marks {
		severe, fair := indicator(m&markSevere != 0), b.baseline(t.Fair.Rate)
		if m&(markKnown|markDrawn) == markKnown || t.Floor.Detector.Seen > 0 {
			observe(&t.Floor, severe, max(fair, b.baseline(t.Floor.Rate)))
		}
		if t.Run++; m == 0 {
			t.Run = 0
		} else if m&markDrawn != 0 || t.Run > fairRun {
			if observe(&t.Fair, severe, fair); m&markCanary == 0 {
				t.Live.Add(severe)
			}
		}
		t.Blame += severe * (2*indicator(m&markCanary != 0) - 1)
		if w := t.Fair.Detector.Wealth; !t.risen && w[0]+w[1]+w[2] < calmWealth {
			t.Calm, t.Blame = t.Fair.Rate, 0
		}
	}
	return t
}

// mark notes an outcome for the test, unless it is too old to say anything of the agent now.
func (b *Book) mark(now time.Time, o Outcome) {
	d := &b.Drift
	for o.Number > d.Passed+window {
		d.Marks = append(d.Marks, make([]byte, window-len(d.Marks))...)
		leaving := min(window, o.Number-d.Passed-window)
		if d.Outcomes = b.replay(d.Marks[:leaving]); d.Outcomes.risen && b.Alarm == nil {
			b.raise(now, Outcomes, d.Outcomes)
			return
		}
		d.Outcomes.risen, d.Marks, d.Passed = false, slices.Delete(d.Marks, 0, int(leaving)), d.Passed+leaving
	}
	if o.Number <= d.Passed {
		return
	}
	i := int(o.Number - d.Passed - 1)
	d.Marks = append(d.Marks, make([]byte, max(0, i+1-len(d.Marks)))...)
	d.Marks[i] = markKnown | markSevere*byte(b.severe(o.Loss)) | markDrawn*byte(indicator(o.Lane >= Audited)) | markCanary*byte(indicator(o.Lane == Canary))
}

// testOutcomes raises an alarm or, if one stands, sees whether the evidence since clears it.
func (b *Book) testOutcomes(now time.Time) {
	t, alarm := b.replay(b.Drift.Marks), b.Alarm
	if alarm == nil {
		if t.risen {
			b.raise(now, Outcomes, t)
		}
		return
	}
	fresh := t.Live
	if alarm.Tasks {
		fresh = evidence.Rate{Count: t.Fair.Rate.Count + b.examSevere.Count, Sum: t.Fair.Rate.Sum + b.examSevere.Sum}
	}
	relapsed := func(r evidence.Rate) bool { return r.Count >= leastRelapse && r.Sum > alarm.Severe*r.Count }
	switch {
	case relapsed(t.Live) || relapsed(fresh) || t.risen:
		alarm.Tasks = alarm.Tasks && !relapsed(t.Live)
		b.restart(now) // still as it was: the evidence begins when it mends
	case alarm.Cause == Checks && alarm.Skipping:
	case below(evidence.Stream{{Value: 0, Count: fresh.Count - fresh.Sum}, {Value: 1, Count: fresh.Sum}}, alarm.Severe):
		if b.Alarm = nil; alarm.Cause == Checks && alarm.Checks.Count() == 0 {
			// Nothing has shown that it checks again, so a skip among its first few raises the alarm anew.
			b.Drift.Checks.Detector.Wealth[0] = 1 / checkAlpha
		}
	}
}

func (b *Book) raise(now time.Time, cause Cause, t outcomeTest) {
	checks := &b.Drift.Checks
	b.Alarm = &Alarm{Time: now, Cause: cause, Action: b.Actions, Skipping: cause == Checks, Tasks: cause == Outcomes && t.Blame > 0,
		Severe: min(0.5, b.baseline(t.Calm)+clearMargin), Skips: min(0.5, checks.Rate.Next(checkDoubt)+clearMargin)}
	checks.Detector.Wealth = [3]float64{}
	b.restart(now)
}
