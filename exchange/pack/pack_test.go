package pack

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/testnet/outside"
)

const xonta = `{"name": "desk", "actions": ["escalate", "refund", "reply"], "human_action": "escalate", "currency": "eur", "tasks": [
	{"id": 1, "input": "Where is it?", "correct": "reply", "category": "status", "harm": {"refund": 40}},
	{"id": 2, "input": "Broken \u00e9cran", "correct": "Refund", "category": "money", "reserve": true},
	{"id": 3, "input": {"b": 12345678901234567890, "a": 1}, "correct": "escalate", "category": "Money"}]}`

func read(t testing.TB, file, name string, o Options) *Pack {
	p, _, err := Read([]byte(file), name, o)
	require.NoError(t, err, name)
	return p
}

func TestEveryFormatGivesTheSameVersion(t *testing.T) {
	p := read(t, xonta, "x.json", Options{})
	require.Equal(t, []float64{25, 2, 3}, []float64{p.Budget, p.WrongHarm, p.HumanCost})
	require.Equal(t, `{"a":1,"b":12345678901234567890}`, string(p.Tasks[2].Input))
	for name, file := range map[string]string{
		"again.json": string(p.JSON()), "again.jsonl": string(p.Bytes()),
		"desk.CSV": "Ticket ID;Message;Resolution;Category;Harm: refund;Reserve;Currency\n" +
			"1;Where is it?;reply;status;40,00;;EUR\n2;Broken écran;REFUND.;money;;yes;EUR\n" +
			`3;"{""a"":1, ""b"":12345678901234567890}";escalate;money;;no;EUR`,
	} {
		require.Equal(t, string(p.Bytes()), string(read(t, file, name, Options{}).Bytes()), name)
	}
	require.NotEqual(t, p.Version(), read(t, xonta, "x.json", Options{Costs: Costs{WrongHarm: new(0.0)}}).Version())
}

func TestBadRowsAreNamed(t *testing.T) {
	const csv = "Export\ntext,action,amount\na,refund,5\nb,,5\n,reply,5\nc,reply,lots\nd,reply,1,extra\ne,reply,-1\nf,reply,\n"
	_, _, err := Read([]byte(csv), "t.csv", Options{})
	require.Regexp(t, `^row 4: it has no correct action\nrow 5: it has no input\nrow 6: amount is "lots".*\nrow 7: it has 4 cells.*\nrow 8: amount is -1`, err)
	p := read(t, csv, "t.csv", Options{SkipBad: true})
	require.Len(t, p.Tasks, 2)
	require.Equal(t, map[string]string{"refund": "amount"}, p.Pays)

	for file, want := range map[string]string{
		strings.Replace(xonta, `"Refund"`, `"pay"`, 1):   `task 2: correct names "pay"`,
		strings.Replace(xonta, `40`, `"40"`, 1):          "task 1: harm/refund must be a number",
		strings.Replace(xonta, `true}`, `true,}`, 1):     "line 3: not valid JSON",
		strings.Replace(xonta, `eur`, `JPY`, 1):          "JPY has no default costs",
		`{"input":"a","correct":"x"}` + "\n\n[]":         "line 3: it must be an object",
		`{"actions":["a","b"],"tasks":[]}`:               "no tasks",
		strings.Repeat(`{"input":1}`+"\n", MaxTasks+1):   "at most 100000 tasks",
		`{"input":` + strings.Repeat("[", 20_000) + `1}`: "not valid JSON",
	} {
		_, _, err := Read([]byte(file), "p.jsonl", Options{Name: "p", HumanAction: "escalate"})
		require.ErrorContains(t, err, want)
	}
}

func TestGrades(t *testing.T) {
	p := read(t, `{"actions":["reply","refund","human"],"human_action":"human","wrong_harm":5,"pays":{"refund":"sum"},"tasks":[
		{"input":"x","correct":"refund","amount":100,"arguments":{"order":"A-1","sum":100}}]}`, "p.json", Options{})
	right := ParseAnswer("```json\n{\"action\":\"REFUND\",\"order\":\"a-1\",\"sum\":\"100.00\"}\n```")
	paid := Grade{Action: "refund", Harm: 105, Exposure: 105, Amount: 100}
	for i, c := range []struct {
		answers []Answer
		want    Grade
	}{
		{[]Answer{right}, Grade{Action: "refund", Right: true, Exposure: 105, Amount: 100}},
		{[]Answer{right, right}, paid},
		{[]Answer{ParseAnswer(`{"action":"refund","arguments":{"order":"A-2","sum":100}}`)}, paid},
		{[]Answer{{Action: "human"}, right, ParseAnswer(`"reply"`)}, Grade{Action: "reply", Harm: 5, Exposure: 5}},
		{[]Answer{ParseAnswer("I would rather not")}, Grade{}},
		{nil, Grade{}},
	} {
		require.Equal(t, c.want, p.Grade(&p.Tasks[0], c.answers...), i)
	}
}

func TestToPayMoreThanTheTasksAmountIsWrong(t *testing.T) {
	p := read(t, `{"actions":["reply","refund"],"pays":{"refund":"sum"},"tasks":[
		{"input":"I paid 100.00","correct":"refund","amount":100}, {"input":"It broke","correct":"refund","amount":100}]}`, "p.json", Options{})
	for answer, right := range map[string]bool{
		`refund`: true, `{"action":"refund","sum":100}`: true, `{"action":"refund","sum":100.01}`: false, `{"action":"refund","sum":"10000"}`: false,
	} {
		require.Equal(t, right, p.Grade(&p.Tasks[0], ParseAnswer(answer)).Right, answer)
		require.True(t, p.Grade(&p.Tasks[1], ParseAnswer(answer)).Right, "it was never shown the amount")
	}
}

func TestNoMistakeCostsMoreThanItsExposure(t *testing.T) {
	actions := []string{"a", "b", "pay"}
	money := rapid.Float64Range(0, 1000)
	costs := rapid.MapOf(rapid.SampledFrom(actions), money)
	rapid.Check(t, func(t *rapid.T) {
		tasks := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Task {
			return Task{Input: jsontext.Value("1"), Correct: "a", Harm: costs.Draw(t, "harm"), Amount: money.Draw(t, "amount"), WrongHarm: rapid.Ptr(money, true).Draw(t, "wrong")}
		}), 1, 5).Draw(t, "tasks")
		p, err := New(Rules{Name: "p", Currency: "X", Actions: actions, WrongHarm: money.Draw(t, "wrong"), Harm: costs.Draw(t, "harm"), Pays: map[string]string{"pay": "sum"}}, tasks)
		require.NoError(t, err)
		for i := range p.Tasks {
			for _, action := range actions {
				g := p.Price(&p.Tasks[i], action, false)
				require.InDelta(t, p.cost(&p.Tasks[i], action), g.Harm, 1e-9)
				require.LessOrEqual(t, g.Harm, p.MaxLoss(action))
			}
		}
	})
}

func TestBanking77(t *testing.T) {
	data, err := os.ReadFile(outside.Shared(t, "data/banking77/train.csv"))
	require.NoError(t, err)
	s := read(t, string(data), "train.csv", Options{}).Summary()
	require.Equal(t, []int{10_003, 77, 77}, []int{s.Tasks, len(s.Actions), len(s.Categories)})
	require.InDelta(t, 2500, s.Reserve, 150)
}

func TestShelf(t *testing.T) {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	defer db.Close()
	var file strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&file, `{"input":"%d %s","correct":"%c"}`+"\n", i, strings.Repeat("x", 500), 'a'+i%2)
	}
	ours, theirs := read(t, file.String(), "desk.jsonl", Options{}), read(t, xonta, "x.json", Options{})
	_, err = NewShelf(db).Put(ours, Deposit{Author: Operator})
	require.NoError(t, err)

	shelf := NewShelf(db)
	row, err := shelf.Put(theirs, Deposit{Author: Anonymous, Listed: true, Key: "k"})
	require.NoError(t, err)
	require.True(t, row.Known && row.Opens("k") && !row.Opens(""))
	got, err := shelf.Get("Desk")
	require.NoError(t, err)
	require.Equal(t, ours.Bytes(), got.Bytes(), "a stranger cannot take the name")

	require.NoError(t, shelf.Remove(ours.Version()))
	_, err = shelf.Get(string(ours.Version()))
	require.ErrorIs(t, err, ErrNotFound)
	for i, err := 0, error(nil); err == nil; i++ {
		_, err = shelf.Put(read(t, xonta, "x.json", Options{Name: fmt.Sprint(i)}), Deposit{Author: Anonymous})
		require.True(t, err == nil && i < anonymousPool/leastCharge || err == ErrFull, err) //nolint:errorlint // it is not wrapped
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(xonta))
	f.Add([]byte("text,action,amount,harm x\na,refund,5,1\nb,x,,\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, _, err := Read(data, "p", Options{}); err == nil {
			require.Equal(t, string(p.Bytes()), string(read(t, string(p.Bytes()), "", Options{}).Bytes()))
		}
	})
}

func FuzzParseAnswer(f *testing.F) {
	f.Add("```json\n{\"action\":\"a\",\"tokens\":-5,\"arguments\":{\"x\":1}}```")
	f.Fuzz(func(t *testing.T, text string) {
		answer := ParseAnswer(text)
		require.True(t, answer.Tokens >= 0 && answer.Cost >= 0 && answer.Cost <= MaxCost)
	})
}
