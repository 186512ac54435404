package harm

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/trust/evidence"
	"github.com/surety-network/surety/trust/settings"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func terms() Terms {
	return Terms{Budget: 2000, Period: settings.Seconds(24 * time.Hour), Risk: 0.05, Human: 150, Severe: 500, Fixed: map[string]float64{"reply": 800, "refund": 100}}
}

// sitting is an exam of replies, some of them wrong.
func sitting(right, wrong float64) Sitting {
	cell := evidence.Cell{Kind: evidence.KindOf("reply", 0), Loss: evidence.Stream{{Value: 0, Count: right}, {Value: 800, Count: wrong}}}
	return Sitting{Exam: evidence.Exam{Version: "v1", Cells: []evidence.Cell{cell}}, Time: noon}
}

// mended is an exam of a version that the owner has named.
func mended(right, wrong float64) Sitting {
	s := sitting(right, wrong)
	s.Agent, s.Attempt = "mended", 2
	return s
}

func examined(s Sitting) *Book {
	b := &Book{}
	b.Govern(noon, terms())
	b.Rules(noon, "v1")
	b.Examine(noon, s)
	return b
}

func reply(b *Book) Price { return b.Price(Action{Time: noon, Tool: "reply"}) }

// work records replies, of which every so many is wrong.
func work(b *Book, n, wrongEvery int, lane Lane) (outcomes []Outcome) {
	for i := 1; i <= n; i++ {
		o := Outcome{Action: b.Record(Action{Time: noon, Tool: "reply", Lane: lane}), Stopped: true}
		if wrongEvery > 0 && i%wrongEvery == 0 {
			o.Loss = 800
		}
		outcomes = append(outcomes, o)
	}
	return outcomes
}

func only(outcomes []Outcome, wrong bool) (picked []Outcome) {
	for _, o := range outcomes {
		if (o.Loss > 0) == wrong {
			picked = append(picked, o)
		}
	}
	return picked
}

func TestEachKindAndSizeEarnsItsOwnAutonomy(t *testing.T) {
	s := sitting(100, 0)
	for range 100 {
		s.Add("refund", 100, 0)
	}
	b := examined(s)
	refund := func(amount float64) Price { return b.Price(Action{Time: noon, Tool: "refund", Amount: amount}) }
	require.Empty(t, reply(b).Bar)
	require.Empty(t, refund(100).Bar)
	require.InDelta(t, 20, refund(900).Evidence, 0.01, "evidence counts by exposure")
	require.Equal(t, BarLoss, refund(1000).Bar, "no task was this large")
	require.Equal(t, BarLoss, reply(examined(sitting(70, 30))).Bar)
	require.Equal(t, BarLoss, reply(examined(Sitting{})).Bar)
}

func TestTheChanceOfAnOverrunIsThatOfASimulation(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, actions := range []int{10, 30, 60} {
		b := examined(sitting(97, 3))
		for range actions - 1 {
			b.Record(Action{Time: noon, Tool: "reply", Alone: true})
		}
		const runs = 20_000
		over := 0.0
		for range runs { // a Pólya urn is the same doubt about the rate
			wrong, all, lost := 3+unseenErrors+0.03*unseenPerRate, 101.0, 0.0
			for range actions {
				if r.Float64() < wrong/all {
					wrong, lost = wrong+1, lost+800
				}
				all++
			}
			over += indicator(lost > 2000) / runs
		}
		require.InDelta(t, over, reply(b).Chance, 0.015, "%d actions", actions)
	}
}

func TestRiskIsSpentUntilThePeriodEnds(t *testing.T) {
	b := examined(sitting(97, 3))
	var done []Outcome
	for reply(b).Bar == "" {
		done = append(done, Outcome{Action: b.Record(Action{Time: noon, Tool: "reply", Alone: true})})
	}
	require.Equal(t, BarRisk, reply(b).Bar)
	require.Len(t, done, b.Outlook(noon)[0].PerPeriod)
	require.InDelta(t, 1600, b.Bound(noon), 50, "two errors fit, and a third is just unlikely enough")

	tomorrow := Action{Time: noon.Add(12 * time.Hour), Tool: "reply", Alone: true}
	require.Empty(t, b.Price(tomorrow).Bar)
	today := b.Record(tomorrow)
	done[0].Loss = 5000
	b.Learn(tomorrow.Time, done[0])
	require.Zero(t, b.Harm, "late harm belongs to its own period")
	b.Learn(tomorrow.Time, Outcome{Action: today, Loss: 2000})
	require.Equal(t, 1.0, b.Price(tomorrow).Chance)
}

func TestManySmallActionsUseMostOfTheBudget(t *testing.T) {
	b, small := examined(sitting(90_000, 10_000)), terms()
	small.Budget = 8e6 // 100,000 replies lose this much on average
	b.Govern(noon, small)
	require.InDelta(t, 85_000, b.Outlook(noon)[0].PerPeriod, 10_000)
}

func TestOnlyFairEvidenceLoosens(t *testing.T) {
	before := reply(examined(sitting(38, 2)))
	after := func(wrongEvery int, lane Lane, pick func([]Outcome) []Outcome) Price {
		b := examined(sitting(38, 2))
		b.Learn(noon, pick(work(b, 400, wrongEvery, lane))...)
		require.Nil(t, b.Alarm)
		return reply(b)
	}
	all := func(o []Outcome) []Outcome { return o }
	rights := func(o []Outcome) []Outcome { return only(o, false) }
	complaints := func(o []Outcome) []Outcome { return only(o, true) }

	require.Less(t, after(100, Alone, all).Loss, before.Loss/3, "a complete record")
	require.Less(t, after(100, Audited, all).Loss, before.Loss/3, "audits")
	require.Equal(t, before, after(0, Alone, func([]Outcome) []Outcome { return nil }), "silence")
	for _, lane := range []Lane{Alone, Held, Audited} {
		require.Equal(t, before.Loss, after(10, lane, rights).Loss, "only the right ones")
	}
	require.Equal(t, before.Loss, after(100, Alone, complaints).Loss, "a few complaints")
	many := after(8, Alone, complaints)
	require.Greater(t, many.Loss, 1.5*before.Loss, "many complaints")
	require.Equal(t, before.Evidence, many.Evidence)
}

func TestTheOrderOfOutcomesDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := examined(sitting(57, 3)), examined(sitting(57, 3))
		outcomes := work(a, 60, 20, Alone)
		work(b, 60, 20, Alone)
		a.Learn(noon, outcomes...)
		for _, o := range rapid.Permutation(outcomes).Draw(t, "order") {
			b.Learn(noon, Outcome{Action: o.Action})
			o.Earlier = new(0.0)
			b.Learn(noon, o)
		}
		require.InDelta(t, reply(a).Loss, reply(b).Loss, 1e-6)
		require.Equal(t, a.Drift, b.Drift)
	})
}

func TestEvidenceAges(t *testing.T) {
	later := examined(sitting(100, 0)).Price(Action{Time: noon.Add(halfLife), Tool: "reply"})
	require.InDelta(t, 50, later.Evidence, 1e-6)
}

func TestAnAlarmOnOutcomesClearsOnlyOnNewEvidence(t *testing.T) {
	b := examined(sitting(200, 4))
	b.Learn(noon, work(b, 2000, 50, Alone)...)
	require.Nil(t, b.Alarm)
	bad := work(b, 40, 2, Alone)
	b.Learn(noon, bad[:20]...)
	require.Equal(t, Outcomes, b.Alarm.Cause)
	require.Equal(t, BarAlarm, reply(b).Bar)

	b.Examine(noon, sitting(400, 4))
	b.Learn(noon, work(b, 200, 0, Canary)...)
	require.NotNil(t, b.Alarm, "tasks, which the old model may have answered")
	b.Examine(noon, mended(30, 20))
	require.NotNil(t, b.Alarm, "a poor exam of a new version")
	b.Examine(noon, mended(35, 20))
	require.NotNil(t, b.Alarm, "a short one")
	b.Examine(noon, mended(90, 20))
	require.Nil(t, b.Alarm)
	require.InDelta(t, 60, reply(b).Evidence, 1e-6, "autonomy rests on the new tasks alone")

	b.Learn(noon, bad[20:]...)
	require.Nil(t, b.Alarm, "old harm")
}

func TestAnAlarmClearsOnTheKindOfEvidenceThatRaisedIt(t *testing.T) {
	for _, c := range []struct {
		raised, mended Lane
		clears         bool
	}{{Alone, Held, true}, {Alone, Audited, true}, {Audited, Canary, false}, {Canary, Canary, true}, {Canary, Held, true}} {
		b := examined(sitting(200, 0))
		b.Learn(noon, work(b, 40, 2, c.raised)...)
		require.NotNil(t, b.Alarm)
		b.Learn(noon, work(b, 100, 0, c.mended)...)
		require.Equal(t, c.clears, b.Alarm == nil, c)
	}
}

func TestANewVersionThatStillErrsInLiveWorkLosesItsExam(t *testing.T) {
	b := examined(sitting(200, 0))
	b.Learn(noon, work(b, 40, 2, Alone)...)
	b.Examine(noon, mended(5, 0))
	b.Learn(noon, work(b, 20, 2, Held)...)
	b.Examine(noon, mended(400, 0))
	require.NotNil(t, b.Alarm)
}

func TestANewVersionThatSkipsItsFirstCheckIsStoppedAtOnce(t *testing.T) {
	b, skip := examined(sitting(200, 0)), Action{Time: noon, Tool: "reply", Check: Skipped}
	for range 200 {
		b.Record(Action{Time: noon, Tool: "reply", Check: Made})
	}
	for b.Alarm == nil {
		b.Record(skip)
	}
	b.Examine(noon, mended(100, 0))
	require.Nil(t, b.Alarm)
	require.Equal(t, BarAlarm, b.Price(skip).Bar)
	for range 10 {
		b.Record(Action{Time: noon, Tool: "reply", Check: Made})
	}
	require.Empty(t, b.Price(skip).Bar)
}

func TestALongRunOfErrorsDoesNotLowerTheBarForClearing(t *testing.T) {
	b := examined(sitting(200, 0))
	b.Learn(noon, work(b, 500, 2, Alone)...)
	require.Less(t, b.Alarm.Severe, 0.13)
}

func TestComplaintsAloneRaiseAnAlarmOnlyAboveTheBaseline(t *testing.T) {
	b := examined(sitting(95, 5))
	b.Learn(noon, only(work(b, 3000, 20, Alone), true)...)
	require.Nil(t, b.Alarm)
	b.Learn(noon, only(work(b, 60, 2, Alone), true)...)
	require.NotNil(t, b.Alarm)
}

func TestAnAlarmOnChecksStopsTheActionThatRaisesIt(t *testing.T) {
	b := examined(sitting(200, 0))
	act := func(check Check) Bar {
		a := Action{Time: noon, Tool: "reply", Check: check}
		defer b.Record(a)
		return b.Price(a).Bar
	}
	for range 200 {
		act(Made)
	}
	require.Empty(t, act(Skipped))
	require.Equal(t, BarAlarm, act(Skipped))
	require.Equal(t, Checks, b.Alarm.Cause)

	b.Examine(noon, sitting(400, 0))
	require.NotNil(t, b.Alarm, "an exam that the old model may have sat")
	b.Examine(noon, mended(5, 0))
	act(Skipped)
	b.Examine(noon, mended(400, 0))
	require.NotNil(t, b.Alarm, "a new version that still skips")
	made := 0
	for ; b.Alarm != nil && made < 100; made++ {
		act(Made)
	}
	require.InDelta(t, 40, made, 10)
}

func TestAChangeOfRulesIsNotBlamedOnTheAgent(t *testing.T) {
	for version, blamed := range map[string]bool{"v1": true, "v2": false} {
		b := examined(sitting(200, 0))
		b.Learn(noon, work(b, 200, 0, Alone)...)
		b.Rules(noon, version)
		b.Learn(noon, work(b, 100, 3, Alone)...)
		require.Equal(t, blamed, b.Alarm != nil, version)
	}
}

func TestStricterTermsAreNotBlamedOnTheAgent(t *testing.T) {
	b, lenient := examined(sitting(140, 60)), terms()
	lenient.Severe, lenient.Checks = 1000, "few"
	work := func(check Check) {
		for i := range 300 {
			a := b.Record(Action{Time: noon, Tool: "reply", Check: check})
			b.Learn(noon, Outcome{Action: a, Loss: 800 * indicator(i%3 == 0), Stopped: true})
		}
	}
	b.Govern(noon, lenient)
	work(Made)
	b.Govern(noon, terms())
	work(Skipped)
	require.Nil(t, b.Alarm)
}

func TestABookReadBackAndReplayedIsTheSame(t *testing.T) {
	b := examined(sitting(57, 3))
	b.Learn(noon, work(b, 50, 10, Audited)...)
	saved, err := json.Marshal(b)
	require.NoError(t, err)
	again := &Book{}
	require.NoError(t, json.Unmarshal(saved, again))
	again.Govern(noon, terms())
	for i := range 30 {
		again.Record(b.Record(Action{Time: noon.Add(time.Duration(i) * time.Hour), Tool: "refund", Amount: 30, Alone: true, Check: Made}))
	}
	want, _ := json.Marshal(b)
	got, _ := json.Marshal(again)
	require.JSONEq(t, string(want), string(got))
	require.Equal(t, reply(b), reply(again))
}

func TestAnOutlookSaysHowManyMoreTasksEarnMore(t *testing.T) {
	outlook := func(scale float64) Prospect {
		e := sitting(19*scale, scale).Exam
		e.Human, e.Stakes = 150, []evidence.Stake{{Action: "reply", Fixed: 800}}
		return Outlook(e, 2000)[0]
	}
	now := outlook(1)
	require.True(t, now.Alone)
	require.Positive(t, now.MoreTasks)
	require.GreaterOrEqual(t, outlook(1+float64(now.MoreTasks)/20).PerPeriod, now.PerPeriod*3/2)
}

func BenchmarkPrice(b *testing.B) {
	book := examined(sitting(970, 30))
	book.Learn(noon, work(book, 100_000, 30, Alone)...)
	for _, amount := range []float64{5, 50, 500} {
		book.Record(Action{Time: noon, Tool: "refund", Amount: amount, Alone: true})
	}
	for range 5 {
		book.Record(Action{Time: noon, Tool: "reply", Alone: true})
	}
	for b.Loop() {
		reply(book)
	}
}
