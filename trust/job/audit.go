package job

import (
	"math/rand/v2"
	"slices"

	"github.com/surety-network/surety/trust/evidence"
)

// Draw is a row that was drawn for the checker, who is not told what was claimed of it.
type Draw struct {
	Row     int   `json:"row"`
	Claimed bool  `json:"claimed,omitzero"`
	Answer  *bool `json:"answer,omitzero"`
}

// Audit compares what is claimed of rows with what a checker finds in a random sample.
type Audit struct {
	// Waiting is in the order drawn. Answers count only in that order, so a
	// checker cannot steer the estimate by choosing which rows to answer.
	Waiting []Draw `json:"waiting,omitempty"`
	// Successes and Misses count the checked claims of each kind. Yes is one that was wrong.
	Successes Tally             `json:"successes"`
	Misses    Tally             `json:"misses"`
	Excess    evidence.Detector `json:"excess"`
}

// offer draws the nth claim of its kind by chance, once it has been made.
func (a *Audit) offer(row int, claimed bool, nth int, luck *rand.Rand) {
	chance := max(leastMisses, drawnMisses/float64(nth))
	if claimed {
		chance = max(leastSuccesses, drawnSuccesses/float64(nth))
	}
	if len(a.Waiting) < maxSample && luck.Float64() < chance {
		a.Waiting = append(a.Waiting, Draw{Row: row, Claimed: claimed})
	}
}

// survey draws from a knowledge base, each of whose rows claims to be current.
// It draws with replacement, as the bounds assume, unless it can take every row.
func (a *Audit) survey(rows, sample int, luck *rand.Rand) {
	for i := range min(rows, sample) {
		if sample < rows {
			i = luck.IntN(rows)
		}
		a.Waiting = append(a.Waiting, Draw{Row: i + 1, Claimed: true})
	}
}

// Open returns the rows that have no answer yet, each once, in the order drawn.
func (a *Audit) Open() (rows []int) {
	for _, d := range a.Waiting {
		if d.Answer == nil && !slices.Contains(rows, d.Row) {
			rows = append(rows, d.Row)
		}
	}
	return rows
}

// answer takes the checker's word, by row, and reports whether the claimed
// successes are now shown to be inflated. A row keeps its first answer.
func (a *Audit) answer(found map[int]bool) (inflated bool) {
	for i, d := range a.Waiting {
		if answer, given := found[d.Row]; given && d.Answer == nil {
			a.Waiting[i].Answer = &answer
		}
	}
	excess := evidence.Change{Stakes: [3]float64{0.15, 0.45, 0.8}, Horizon: auditHorizon, Alpha: auditAlpha}
	for ; len(a.Waiting) > 0 && a.Waiting[0].Answer != nil; a.Waiting = a.Waiting[1:] {
		if d := a.Waiting[0]; d.Claimed {
			a.Successes.Add(!*d.Answer)
			inflated = excess.Observe(&a.Excess, indicator(!*d.Answer), tolerance) || inflated
		} else {
			a.Misses.Add(*d.Answer)
		}
	}
	return inflated
}

// Findings is what the checker has found.
type Findings struct {
	Checked int `json:"checked" doc:"Claimed successes, or rows of a knowledge base."`
	Wrong   int `json:"wrong"`
	// WrongShare is also the share of a knowledge base that is out of date.
	WrongShare    Range `json:"wrong_share"`
	CheckedMisses int   `json:"checked_misses,omitzero"`
	Overlooked    int   `json:"overlooked,omitzero" doc:"Of those, the rows on which the checker succeeded."`
	Waiting       int   `json:"waiting"`
}

// Findings sums up the audit.
func (j *Job) Findings() Findings {
	a := &j.Audit
	f := Findings{
		Checked: int(a.Successes.Count), Wrong: int(a.Successes.Yes), WrongShare: a.Successes.Share(),
		CheckedMisses: int(a.Misses.Count), Overlooked: int(a.Misses.Yes), Waiting: len(a.Open()),
	}
	if rows := float64(j.Terms.Rows); j.Terms.Sample >= j.Terms.Rows { // every row is drawn, so nothing is left to chance
		f.WrongShare.Low, f.WrongShare.High = float64(f.Wrong)/rows, float64(f.Wrong+len(a.Waiting))/rows
	}
	return f
}
