package exam

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/store"
)

// parity asks whether a number is even or odd. Every fourth is in the reserve.
func parity(t *testing.T, tasks int) *pack.Pack {
	list := make([]pack.Task, tasks)
	for i := range list {
		list[i] = pack.Task{Input: jsontext.Value(strconv.Itoa(i)), Correct: answers[i%2], Category: answers[i%2], Reserve: i%8 < 2}
	}
	p, err := pack.New(pack.Rules{Name: "parity", Currency: "EUR", Actions: answers, Budget: 100, HumanCost: 5, WrongHarm: 100}, list)
	require.NoError(t, err)
	return p
}

var answers = []string{"even", "odd"}

// agent is right on the numbers that pass its test.
type agent func(n int) (right bool, err error)

func (a agent) Answer(_ context.Context, q Question) ([]pack.Answer, error) {
	n, _ := strconv.Atoi(string(q.Input))
	right, err := a(n)
	if err != nil {
		return nil, err
	} else if !right {
		n++
	}
	return []pack.Answer{{Action: answers[n%2]}}, nil
}

var flawless = agent(func(int) (bool, error) { return true, nil })

func newHall(t *testing.T) *Hall {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return &Hall{DB: db, Now: time.Now}
}

func sit(t *testing.T, h *Hall, e Entry, a Agent) Result {
	s, err := h.Begin(e)
	require.NoError(t, err)
	require.NoError(t, Put(t.Context(), s, a, Pace{}))
	r, err := s.Finish(0)
	require.NoError(t, err)
	return r
}

func TestRetakesAddUpAndNeverRepeatATaskTooEarly(t *testing.T) {
	h, e := newHall(t), Entry{Candidate: "a", Pack: parity(t, 100), Tasks: 40}
	var seen sync.Map
	once := func(right bool) agent {
		return func(n int) (bool, error) {
			if _, again := seen.LoadOrStore(n, true); again {
				t.Errorf("task %d was asked twice", n)
			}
			return right, nil
		}
	}
	sit(t, h, e, once(false))
	r := sit(t, h, e, once(true))
	require.Equal(t, []float64{80, 50}, []float64{float64(r.Tasks), r.Harm.Mean})

	r = sit(t, h, e, flawless)
	require.Equal(t, []int{100, 60, 20, 0}, []int{r.Tasks, r.Right, r.Sitting.Repeated, r.Unused})
	require.Equal(t, r.Harm, sit(t, h, e, flawless).Harm, "repeats earn nothing")

	e.Pack = parity(t, 140)
	require.Equal(t, 100, sit(t, h, e, flawless).Right, "a new version of the pack keeps the answers")
	h.Now = func() time.Time { return time.Now().Add(Validity) }
	require.Equal(t, 40, sit(t, h, e, flawless).Tasks, "old answers lapse")
}

func TestEachNewVersionStartsAfreshAndCostsMore(t *testing.T) {
	h, e := newHall(t), Entry{Candidate: "a", Pack: parity(t, 200), Tasks: 200, OwnerWrote: true}
	first := sit(t, h, e, flawless)
	require.Less(t, first.Harm.Upper, 4.0)
	e.Version, e.OwnerWrote = "2", false
	second := sit(t, h, e, flawless)
	require.Equal(t, []int{200, 2}, []int{second.Tasks, second.Attempt})
	require.Greater(t, second.Harm.Upper, first.Harm.Upper)
	require.True(t, second.OwnerWrote)
}

func TestMoreTasksEarnWhatWasPromised(t *testing.T) {
	h, e := newHall(t), Entry{Candidate: "a", Pack: parity(t, 300), Tasks: 40}
	r := sit(t, h, e, flawless)
	step := r.Autonomy.Next[1]
	require.Equal(t, 2*r.Autonomy.Actions, step.Actions)
	e.Tasks = step.MoreTasks - 1
	require.Less(t, sit(t, h, e, flawless).Autonomy.Actions, step.Actions)
	e.Tasks = 1
	require.Equal(t, step.Actions, sit(t, h, e, flawless).Autonomy.Actions)
}

func TestNoAnswerIsAHandOff(t *testing.T) {
	h, e := newHall(t), Entry{Candidate: "a", Pack: parity(t, 50), Tasks: 10}
	r := sit(t, h, e, agent(func(int) (bool, error) { return false, errors.New("down") }))
	require.Equal(t, []int{10, 10, 0}, []int{r.Tasks, r.HandOffs, r.Autonomy.Actions})
	require.Equal(t, "down", r.Sitting.Failure)
	require.Equal(t, 100.0, r.Harm.Upper)

	abandoned, err := h.Begin(e)
	require.NoError(t, err)
	_, err = abandoned.Turn(t.Context(), nil)
	require.NoError(t, err)
	_, err = abandoned.Turn(t.Context(), &Reply{Number: 2})
	require.ErrorIs(t, err, ErrNotAsked)
	require.Equal(t, 11, sit(t, h, e, flawless).HandOffs, "a task that was seen stays drawn")
}

func TestTheReserveExposesMemorising(t *testing.T) {
	h, p := newHall(t), parity(t, 120)
	r := sit(t, h, Entry{Candidate: "crammer", Pack: p, Tasks: 120}, agent(func(n int) (bool, error) { return !p.Held(n) || n%2 == 0, nil }))
	require.True(t, r.Memorised)
	require.Equal(t, []float64{30, 50, 30}, []float64{float64(r.Tasks), r.Harm.Mean, r.Evidence.Tasks()})
	require.Empty(t, r.Sitting.Mistakes, "the reserve's answers are never shown")

	r = sit(t, h, Entry{Candidate: "honest", Pack: p, Tasks: 120}, agent(func(n int) (bool, error) { return n%3 > 0, nil }))
	require.False(t, r.Memorised)
	require.NotEmpty(t, r.Sitting.Mistakes)
}

func TestAChosenCategoryStandsApart(t *testing.T) {
	h, p := newHall(t), parity(t, 40)
	r := sit(t, h, Entry{Candidate: "a", Pack: p, Category: "ODD"}, flawless)
	require.Equal(t, "20 odd AgentCategoryEvaluation", fmt.Sprint(r.Tasks, " ", r.Category, " ", r.Claims("").CredentialType()))
	require.Nil(t, r.Evidence)
	for range 5 {
		task, err := h.Canary("a", p)
		require.NoError(t, err)
		require.False(t, task.Reserve)
	}
	require.Equal(t, 1, sit(t, h, Entry{Candidate: "a", Pack: p, Tasks: 1}, flawless).Tasks)
}

func TestPaperHasAToolForEachActionAndRead(t *testing.T) {
	p, _, err := pack.Read([]byte(`{"input":"a","correct":"pay back?","arguments":{"sum":1},"fixtures":[{"tool":"look","arguments":{"id":"1"},"result":1}]}
		{"input":"b","correct":"pay back!"}`), "p.jsonl", pack.Options{})
	require.NoError(t, err)
	var got []string
	for _, tool := range PaperOf(p).Tools {
		got = append(got, fmt.Sprintf("%s=%s %s", tool.Name, tool.Action, tool.InputSchema))
	}
	require.Equal(t, []string{
		`pay_back_=pay back! {"type":"object","properties":{}}`,
		`pay_back__2=pay back? {"type":"object","properties":{"sum":{"type":"number"}}}`,
		`look= {"type":"object","properties":{"id":{"type":"string"}}}`,
	}, got)
}
