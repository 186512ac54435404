package exam

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/store"
)

// ErrNotAsked says that a reply is to no open question.
var ErrNotAsked = errors.New("that question was not asked, or has been answered")

// Sitting is one sample, on its way through an agent. It is a Desk.
type Sitting struct {
	hall   *Hall
	entry  Entry
	key    string
	record record
	tasks  []int // that it could draw
	sample []int

	mu    sync.Mutex
	asked int
	open  map[int]bool // by number: whether its answer will be evidence
	tally Tally
}

// Tally is what happened in one sitting.
type Tally struct {
	Tasks      int       `json:"tasks"`
	Right      int       `json:"right"`
	Repeated   int       `json:"repeated" doc:"Tasks that this version had answered before. Their first answers stand."`
	Unanswered int       `json:"unanswered" doc:"Counted as hand-offs."`
	Cost       Cost      `json:"cost" doc:"Of all its tasks together."`
	Failure    string    `json:"failure,omitzero" doc:"Why the first of those had no answer."`
	Mistakes   []Mistake `json:"mistakes,omitempty" doc:"For one who holds the pack, and never from the reserve."`
}

// Mistake is a wrong action.
type Mistake struct {
	Task    string  `json:"task" doc:"Its id, or its place in the pack."`
	Input   string  `json:"input" doc:"The start of it."`
	Action  string  `json:"action"`
	Correct string  `json:"correct"`
	Harm    float64 `json:"harm"`
}

func (s *Sitting) enrol(tx *store.Tx) (err error) {
	if s.record, _, err = records.Get(tx, s.key); err != nil {
		return err
	}
	if version := cmp.Or(s.entry.Version, s.record.Version); s.record.Attempt == 0 || version != s.record.Version {
		s.record.Version, s.record.Attempt = version, s.record.Attempt+1
	}
	s.record.OwnerWrote = s.record.OwnerWrote || s.entry.OwnerWrote
	s.record.OwnerRan = s.record.OwnerRan || s.entry.OwnerRan
	return records.Put(tx, s.key, s.record)
}

// Size returns how many questions the sitting has.
func (s *Sitting) Size() int { return len(s.sample) }

// Turn implements Desk. It tells nothing of how a reply was graded.
func (s *Sitting) Turn(_ context.Context, reply *Reply) (next *Question, err error) {
	err = s.hall.DB.Update(func(tx *store.Tx) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if reply != nil {
			if err := s.take(tx, reply); err != nil {
				return err
			}
		}
		next, err = s.ask(tx)
		return err
	})
	return next, err
}

func (s *Sitting) ask(tx *store.Tx) (*Question, error) {
	if s.asked == len(s.sample) {
		return nil, nil
	}
	p, task, now := s.entry.Pack, s.sample[s.asked], s.hall.Now()
	m, _, err := marks.Get(tx, s.key+p.Key(task))
	// A sitting that a newer version has overtaken adds nothing.
	fresh := !m.counts(s.record.Attempt, now) && m.Attempt <= s.record.Attempt
	if fresh && err == nil {
		err = marks.Put(tx, s.key+p.Key(task), mark{Attempt: s.record.Attempt, At: now.Unix()})
	} else {
		s.tally.Repeated++
	}
	s.asked++
	s.open[s.asked] = fresh
	return &Question{Number: s.asked, Input: p.Tasks[task].Input, Fixtures: p.Tasks[task].Fixtures}, err
}

func (s *Sitting) take(tx *store.Tx, reply *Reply) error {
	fresh, open := s.open[reply.Number]
	if !open {
		return ErrNotAsked
	}
	delete(s.open, reply.Number)
	p, task := s.entry.Pack, s.sample[reply.Number-1]
	grade := p.Grade(&p.Tasks[task], reply.Calls...)
	s.count(task, reply, grade)
	m, _, err := marks.Get(tx, s.key+p.Key(task))
	if err != nil || m.Attempt != s.record.Attempt {
		return err
	}
	if m.Latest = grade.Right; fresh {
		m.Action, m.Right = grade.Action, grade.Right
	}
	return marks.Put(tx, s.key+p.Key(task), m)
}

func (s *Sitting) count(task int, reply *Reply, grade pack.Grade) {
	p, t := s.entry.Pack, &s.entry.Pack.Tasks[task]
	s.tally.Cost.Add(CostOf(p, grade, reply.Calls))
	switch {
	case grade.Right:
		s.tally.Right++
	case !slices.ContainsFunc(reply.Calls, func(a pack.Answer) bool { return p.Action(a.Action) != "" }):
		s.tally.Unanswered++
		if s.tally.Failure = cmp.Or(s.tally.Failure, clip(reply.Failure)); s.tally.Failure == "" && len(reply.Calls) > 0 {
			s.tally.Failure = fmt.Sprintf("it answered %.60q, which is none of the pack's actions", reply.Calls[0].Action)
		}
	case !grade.HandOff() && !p.Held(task) && len(s.tally.Mistakes) < maxMistakes:
		s.tally.Mistakes = append(s.tally.Mistakes, Mistake{
			Task: cmp.Or(t.ID, fmt.Sprint("#", task+1)), Input: clip(pack.Text(t.Input)),
			Action: grade.Action, Correct: t.Correct, Harm: grade.Harm,
		})
	}
}

// Finish ends the sitting, and returns the result of all the candidate's
// answers that count. Budget is the harm that the owner can bear, or 0 for the pack's.
func (s *Sitting) Finish(budget float64) (Result, error) {
	s.mu.Lock()
	tally := s.tally
	tally.Tasks, tally.Unanswered = s.asked, tally.Unanswered+len(s.open)
	tally.Cost.Human += float64(len(s.open)) * s.entry.Pack.HumanCost
	s.sample, s.open = s.sample[:s.asked], nil
	s.mu.Unlock()

	marked, err := s.hall.marks(s.key)
	if err != nil {
		return Result{}, err
	}
	p, now := s.entry.Pack, s.hall.Now()
	var answers []answer
	for _, task := range s.tasks {
		if m := marked[p.Key(task)]; m.counts(s.record.Attempt, now) {
			t := &p.Tasks[task]
			answers = append(answers, answer{Grade: p.Price(t, p.Action(m.Action), m.Right), category: t.Category, held: p.Held(task), latest: m.Latest})
		}
	}
	r := judge(p, answers, s.entry.Category, s.record)
	r.Sitting, r.Unused = tally, len(s.tasks)-len(answers)
	r.weigh(cmp.Or(budget, p.Budget))
	return r, nil
}
