package harm

import (
	"time"

	"github.com/surety-network/surety/trust/evidence"
)

// Sitting is an agent's exam as of one sitting, which sums up the earlier ones.
type Sitting struct {
	evidence.Exam `json:",inline"`
	Time          time.Time `json:"time"`
	// Attempt rises with each new version of the agent, whose evidence starts afresh.
	Attempt int `json:"attempt"`
	// Agent is the owner's name for that version, if it has one.
	Agent string `json:"agent,omitzero"`
}

// Examine sets the agent's newest exam on the book's version, which may clear an
// alarm. The zero Sitting takes the exam away.
func (b *Book) Examine(now time.Time, s Sitting) {
	if len(b.Exam.Cells) > 0 && s.Attempt > b.Exam.Attempt {
		b.restart(now)
	}
	if s.Agent != "" && s.Agent != b.Agent {
		if b.Agent = s.Agent; b.Alarm != nil {
			b.Alarm.Tasks, b.Alarm.Skipping = true, false
		}
	}
	b.Exam = s
	b.readExam()
	b.testOutcomes(now)
}

// readExam works out all that follows from the exam and the terms.
func (b *Book) readExam() {
	for _, k := range b.Kinds {
		k.exam = tally{}
	}
	var all, wrong, severe float64
	count := func(e evidence.Exam, sign float64) {
		for _, c := range e.Cells {
			fixed, priced := b.terms.Fixed[c.Action]
			if !priced || c.Loss.Count() == 0 {
				continue
			}
			k, amount := b.kind(c.Kind), c.Amount/c.Loss.Count()
			for _, p := range c.Loss {
				k.exam = k.exam.plus(graded(amount, fixed+amount, p.Value), sign*p.Count*b.weight(b.Exam.Time))
				all, wrong, severe = all+sign*p.Count, wrong+sign*p.Count*indicator(p.Value > 0), severe+sign*p.Count*b.severe(p.Value)
			}
		}
	}
	count(b.Exam.Exam, 1)
	if b.Void.Version == b.Exam.Version && b.Void.Attempt == b.Exam.Attempt && b.Exam.Time.Sub(b.Void.Time) < examLife {
		count(b.Void.Exam, -1)
	}
	all = max(0, all)
	b.examSevere = evidence.Rate{Count: all, Sum: min(max(0, severe), all)}

	unseen := unseenErrors + unseenPerRate*max(0, wrong)/max(1, all, wrong)
	b.tools = make(map[string]tool, len(b.terms.Fixed))
	for name, fixed := range b.terms.Fixed {
		b.tools[name] = tool{fixed: fixed, unseen: [classes]float64{unseen}}
	}
	for _, s := range b.Exam.Stakes {
		// An action that moves money loses all of it when it is wrong.
		if t, priced := b.tools[s.Action]; priced && s.Amount == "" && s.Errors.Sum() > 0 && s.Fixed > 0 {
			b.tools[s.Action] = tool{fixed: t.fixed, unseen: sizes(s, unseen)}
		}
	}
}

// sizes shares a number of errors among the sizes that an action's errors have in the pack.
func sizes(s evidence.Stake, errors float64) (losses [classes]float64) {
	var t tally
	for _, p := range s.Errors {
		t = t.plus(graded(0, s.Fixed, p.Value), errors*p.Count/s.Errors.Count())
	}
	return tool{}.read(t, s.Fixed, 1).losses
}

func indicator(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
