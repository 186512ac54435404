package trial

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/exchange/recipe"
)

func run(draw func() (category string, without, with float64)) Result {
	t := Test{Limit: 1, Alpha: maxAlpha, Aim: DefaultAim}
	for range DefaultTasks {
		if t.Observe(draw()) {
			break
		}
	}
	return t.Result()
}

func TestVerdictsKeepTheirErrorRates(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	toss := func(p, cost float64) float64 {
		if r.Float64() < p {
			return cost
		}
		return 0
	}
	accepted := func(draw func() (string, float64, float64)) (n int) {
		for range 500 {
			if run(draw).Verdict == Accepted {
				n++
			}
		}
		return n
	}
	require.GreaterOrEqual(t, accepted(func() (string, float64, float64) { return "", toss(0.2, 1), toss(0.1, 1) }), 460)
	require.LessOrEqual(t, accepted(func() (string, float64, float64) { return "", toss(0.2, 1), toss(0.2, 1) }), 5)
	require.LessOrEqual(t, accepted(func() (string, float64, float64) { return "", toss(0.5, 0.02), toss(0.01, 1) }), 9,
		"a recipe that trades many small mistakes for a rare large one")
}

func TestACategoryThatIsWorseVetoesAGain(t *testing.T) {
	test := Test{Limit: 1, Alpha: maxAlpha, Aim: 0.01}
	for i := 0; !test.Observe([]string{"fraud", "a", "a"}[i%3], []float64{0, 0.5, 0.5}[i%3], []float64{0.8, 0, 0}[i%3]); i++ {
		require.Less(t, i, 100_000)
	}
	require.Contains(t, test.Result().Reason, `"fraud" is worse`)
}

func TestEachTrialIsHeldToMore(t *testing.T) {
	var s Series
	spent := 0.0
	for range 1000 {
		spent += s.Next()
	}
	require.Less(t, spent, falseShare)
}

func TestTasksAreJudgedInTheOrderDrawn(t *testing.T) {
	tasks := make([]pack.Task, 60)
	for i := range tasks {
		tasks[i] = pack.Task{Input: jsontext.Value(strconv.Itoa(i)), Correct: "a", Reserve: i >= 30}
	}
	p, err := pack.New(pack.Rules{Name: "p", Currency: "X", Actions: []string{"a", "b"}, WrongHarm: 1}, tasks)
	require.NoError(t, err)
	trial := New(Plan{Pack: p, Tasks: 100, Lots: exam.Lots()}, recipe.Recipe{Technique: recipe.Checkers}, maxAlpha, DefaultAim)
	var asked []*exam.Question
	for range trial.Size() {
		q, err := trial.Turn(t.Context(), nil)
		require.NoError(t, err)
		n, _ := strconv.Atoi(string(q.Input))
		require.Less(t, n, 30, "the reserve stays unseen")
		asked = append(asked, q)
	}
	for _, q := range asked[1:] {
		_, err := trial.Turn(t.Context(), &exam.Reply{Number: q.Number, Calls: []pack.Answer{{Action: map[bool]string{true: "a", false: "b"}[q.Recipe != nil]}}})
		require.NoError(t, err)
	}
	r, usage, needed := trial.Finish()
	require.Equal(t, []any{Undecided, 0, 60}, []any{r.Verdict, r.Tasks, usage.Calls}, "one answer is held back, so no later one counts")
	require.Equal(t, 2*r.Needed, needed)
}
