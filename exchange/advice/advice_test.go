package advice

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

type rig struct {
	Advisor
	t    *testing.T
	db   *store.DB
	lots *rand.Rand
	feed []feed.Kind
}

func newRig(t *testing.T) *rig {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	r := &rig{t: t, db: db, lots: rand.New(rand.NewPCG(3, 4))}
	r.Ledger.Commit = func(_ *store.Tx, e feed.Entry) error {
		r.feed = append(r.feed, e.Kind)
		return nil
	}
	return r
}

// result is of 100 tasks, all of whose mistakes are in the half that is fraud.
func result(attempt, wrong int, models float64) exam.Result {
	score := func(name string, tasks, wrong int) trust.Score {
		mean := 1000 * float64(wrong) / float64(tasks)
		return trust.Score{Name: name, Tasks: tasks, Actions: tasks, Right: tasks - wrong, Harm: trust.Harm{Mean: mean, Upper: mean + 50}}
	}
	return exam.Result{
		Exam:    trust.Exam{PackName: "shop", Attempt: attempt, Score: score("", 100, wrong), ByCategory: []trust.Score{score("fraud", 50, wrong), score("status", 50, 0)}},
		Sitting: exam.Tally{Tasks: 100, Cost: exam.Cost{Harm: 1000 * float64(wrong), Models: 100 * models}},
	}
}

func (r *rig) examine(agent did.SCID, e exam.Result, common bool) {
	require.NoError(r.t, r.db.Update(func(tx *store.Tx) error { return r.Examined(tx, agent, e, 150, common, time.Now()) }))
}

func (r *rig) advise(agent did.SCID) (sheet Sheet) {
	require.NoError(r.t, r.db.Update(func(tx *store.Tx) (err error) {
		sheet, err = r.Advise(tx, agent, "", r.lots, time.Now())
		return err
	}))
	return sheet
}

func TestAdviceFitsTheCost(t *testing.T) {
	r := newRig(t)
	var told []string
	for range 4 {
		r.examine("weak", result(1, 20, 1), false)
		if advice := r.advise("weak").Advice; advice != nil {
			told = append(told, advice.Recipe.Technique+advice.Category+advice.Recipe.Tier)
		}
	}
	require.Equal(t, []string{"checkers", "objectivefraud", "tiersenior-on-risk"}, told)
	r.examine("weak", result(2, 50, 1), false)
	require.Equal(t, recipe.Rollback, r.advise("weak").Advice.Recipe.Technique)
	r.examine("dear", result(1, 1, 60), false)
	require.Equal(t, recipe.Junior, r.advise("dear").Advice.Recipe.Tier)
	r.examine("fine", result(1, 1, 1), false)
	require.Nil(t, r.advise("fine").Advice)
	require.Empty(t, r.feed, "an owner's own pack is no experiment")
}

func TestAShareOfAdviceIsWithheldAndAllIsMeasured(t *testing.T) {
	const agents = 120
	r, withheld := newRig(t), 0
	for i := range agents {
		agent := did.SCID(strconv.Itoa(i))
		r.examine(agent, result(1, 20, 0), true)
		sheet, wrong := r.advise(agent), 20
		require.Equal(t, sheet.Withheld, r.advise(agent).Withheld, "asking again is no second draw")
		require.Equal(t, sheet.Withheld, sheet.Advice == nil)
		require.Equal(t, feed.KindAssignment, r.feed[2*i])
		if sheet.Withheld {
			withheld++
		} else if i%4 > 0 { // one owner in four ignores it
			wrong = 4
		}
		r.examine(agent, result(1, wrong, 0), true)
	}
	require.InDelta(t, agents*experience.ControlShare, withheld, 15)
	require.NoError(t, r.db.View(func(tx *store.Tx) error {
		lessons, err := experience.Lessons(tx, "shop", time.Now())
		require.Equal(t, []int{agents - withheld, withheld}, []int{lessons[0].Treated, lessons[0].Controls})
		require.InDelta(t, 0.6, lessons[0].Advised.Mean, 0.12)
		return err
	}))
}

func TestStaffing(t *testing.T) {
	r := newRig(t)
	staff := func(children ...Child) (advice []string) {
		require.NoError(t, r.db.View(func(tx *store.Tx) error {
			file, _ := Read(tx, "parent")
			list, err := Staff(tx, "parent", file.In(""), children, time.Now())
			for _, s := range list {
				advice = append(advice, s.Category+" "+s.Advice)
			}
			return err
		}))
		return advice
	}
	r.examine("parent", result(1, 20, 0), true)
	require.Equal(t, []string{"fraud route_to_human", "status keep"}, staff())
	r.examine("able", result(1, 1, 0), true)
	r.examine("idle", result(1, 19, 0), true)
	require.Equal(t, "fraud spawn", staff()[0])
	require.Equal(t, []string{"fraud keep", "fraud remove", "fraud remove", "fraud remove", "status keep"},
		staff(Child{ID: "able", Category: "fraud"}, Child{ID: "idle", Category: "fraud"}, Child{ID: "able", Category: "fraud", Suspect: "quarantined"}, Child{ID: "new", Category: "fraud"}))
}

func TestSignals(t *testing.T) {
	now := time.Now()
	var busy, calm []Call
	for i := range 30 {
		for _, tool := range []string{"find", "read", "reply"} {
			busy = append(busy, Call{Time: now, Tool: tool, Took: time.Duration(i) * 100 * time.Millisecond, Failed: tool == "reply" && i%2 == 0})
			calm = append(calm, Call{Time: now.Add(-time.Duration(200-len(calm)) * time.Hour), Tool: tool, Took: time.Minute})
		}
	}
	signals := Signals(busy, now)
	require.Len(t, signals, 3)
	require.Equal(t, []any{"scale_out", []string{"find", "read", "reply"}, []string{"reply"}}, []any{signals[0].Kind, signals[1].Tools, signals[2].Tools})
	require.Empty(t, Signals(calm, now))
}
