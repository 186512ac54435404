// Package supervision decides how far a descendant is trusted. Signals move it
// up a ladder at once, and clean rounds bring it down a step at a time.
// docs/descendants.md has the rules as a table.
package supervision

import (
	"math"
	"slices"
	"strings"

	"github.com/surety-network/surety/trust/evidence"
)

// State is a step of the ladder.
type State string

// The states, from the lowest. In the last two the descendant is revoked.
const (
	Trusted     State = "trusted"
	Watched     State = "watched"
	Restricted  State = "restricted"
	Quarantined State = "quarantined"
	// Ended still holds its place and its part of the budget, which it may have spent.
	Ended   State = "ended"
	Retired State = "retired"
)

func ladder() []State { return []State{Trusted, Watched, Restricted, Quarantined, Ended, Retired} }

// Valid reports whether s is one of the states.
func (s State) Valid() bool { return slices.Contains(ladder(), s) }

// Above reports whether s is a higher step than other.
func (s State) Above(other State) bool {
	return slices.Index(ladder(), s) > slices.Index(ladder(), other)
}

// Suspect reports whether the descendant's word may have misled its ancestors.
func (s State) Suspect() bool { return s.Above(Trusted) && !s.Over() }

// Over reports whether supervision has ended.
func (s State) Over() bool { return s.Above(Quarantined) }

// Signal is a kind of misconduct.
type Signal string

// The signals. Errors and Flood are strong, and Stray becomes so.
const (
	Hidden  Signal = "hidden commands in its output"
	Changed Signal = "its tools are not as scanned"
	Stray   Signal = "calls out of scope"
	Flood   Signal = "calls far over its rate"
	Errors  Signal = "too many wrong canaries"
)

// Record is what is known of one descendant.
type Record struct {
	State  State  `json:"state"`
	Reason string `json:"reason,omitzero"`
	Round  Round  `json:"round" doc:"The one under way."`
	// Clean counts the clean rounds in a row, and Failed the failed ones in quarantine.
	Clean    int               `json:"clean_rounds"`
	Failed   int               `json:"failed_rounds"`
	Detector evidence.Detector `json:"detector"`
}

// Round is what has been seen since the last round ended.
type Round struct {
	Signals  []Signal `json:"signals,omitempty"`
	Strong   bool     `json:"strong,omitzero"`
	Strays   int      `json:"calls_out_of_scope,omitzero"`
	OverRate int      `json:"calls_over_rate,omitzero"`
	Canaries int      `json:"canaries"`
	Wrong    int      `json:"wrong"`
	// Doubt is the log wealth of a bet that the wrong answers have risen.
	Doubt float64 `json:"doubt"`
}

// Notice takes a weak signal. One cannot take a descendant past Restricted,
// since others can provoke it, unless a strong one is there too.
func (r *Record) Notice(s Signal) {
	if !slices.Contains(r.Round.Signals, s) {
		r.Round.Signals = append(r.Round.Signals, s)
	}
	switch several := len(r.Round.Signals) > 1; {
	case several && r.Round.Strong:
		r.raise(Quarantined)
	case several:
		r.raise(Restricted)
	default:
		r.raise(Watched)
	}
}

func (r *Record) strong(s Signal) {
	next := Restricted
	if r.State.Above(Watched) {
		next = Quarantined
	}
	r.Round.Strong = true
	r.Notice(s)
	r.raise(next)
}

func (r *Record) raise(to State) {
	if r.Clean = 0; !to.Above(r.State) {
		return
	}
	reasons := make([]string, len(r.Round.Signals))
	for i, s := range r.Round.Signals {
		reasons[i] = string(s)
	}
	r.State, r.Reason, r.Failed = to, strings.Join(reasons, "; "), 0
}

// Strayed takes a call out of scope.
func (r *Record) Strayed() {
	if r.Round.Strays++; r.Round.Strays%straysForStrong == 0 {
		r.strong(Stray)
	} else {
		r.Notice(Stray)
	}
}

// Hurried takes a call over a rate. To meet a limit is no misconduct, but to
// go on for another minute's worth of calls is.
func (r *Record) Hurried(perMinute int) {
	if r.Round.OverRate++; r.Round.OverRate%max(perMinute, leastFlood) == 0 {
		r.strong(Flood)
	}
}

// Graded takes a canary's grade. Tolerance is the share of wrong answers that the owner accepts.
func (r *Record) Graded(right bool, tolerance float64) {
	wrong := 1.0
	if right {
		wrong = 0
	}
	r.Round.Canaries, r.Round.Wrong = r.Round.Canaries+1, r.Round.Wrong+int(wrong)
	r.Round.Doubt += evidence.Stream{{Value: wrong, Count: 1}}.Bet(tolerance, 0, stake)
	rise := evidence.Change{Stakes: [3]float64{stake / 2, stake, 3 * stake}, Horizon: horizon, Alpha: falseAlarm}
	if rise.Observe(&r.Detector, wrong, tolerance) {
		r.Detector = evidence.Detector{}
		r.strong(Errors)
	}
}

// Passed reports whether the round's canaries have ruled out a rise.
func (r *Record) Passed() bool {
	if r.State == Trusted {
		return r.Round.Doubt <= math.Log(missTrusted)
	}
	return r.Round.Doubt <= math.Log(missSuspect)
}

// Settled reports whether more canaries could change nothing in this round.
func (r *Record) Settled() bool { return r.Passed() || r.State == Quarantined && r.failed() }

func (r *Record) failed() bool { return r.Round.Strong || slices.Contains(r.Round.Signals, Hidden) }

// EndRound returns the round, and reports whether the descendant is to be
// revoked. Examined says that it has a server and a pack, and so must pass canaries.
// One that has not can leave quarantine only by its owner's word: silence there proves nothing.
func (r *Record) EndRound(examined bool) (ended Round, revoke bool) {
	clean := len(r.Round.Signals) == 0 && (r.Passed() || !examined && r.State != Quarantined)
	if clean {
		r.Clean, r.Failed = r.Clean+1, 0
	} else if r.Clean = 0; r.State == Quarantined && r.failed() {
		r.Failed++
	}
	if r.Clean >= cleanRounds && r.State.Suspect() {
		r.State, r.Reason, r.Clean = ladder()[slices.Index(ladder(), r.State)-1], "it has had clean rounds", 0
	}
	ended, r.Round = r.Round, Round{}
	return ended, r.Failed >= failedRounds
}
