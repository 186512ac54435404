package evidence

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func bit(r *rand.Rand, p float64) float64 {
	if r.Float64() < p {
		return 1
	}
	return 0
}

func TestCleanRunsEarnATightBound(t *testing.T) {
	require.Equal(t, 500.0, Stream(nil).Bound(500, 0.05))
	require.Greater(t, Stream{{0, 1}}.Bound(500, 0.05), 450.0)
	upper := Stream{{0, 200}}.Bound(1, 0.05)
	require.Less(t, upper, 0.025)
	require.Greater(t, upper, 1-math.Pow(0.05, 1.0/200), "nothing valid beats the exact binomial bound")
	require.InDelta(t, 1-upper, Stream{{1, 200}}.Bound(0, 0.05), 1e-9, "the lower bound mirrors it")
	require.Equal(t, 1.0, Stream{{1, 200}}.Bound(1, 0.05))
}

func TestTheTruthIsRarelyRefutedHoweverOftenOneLooks(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, p := range []float64{0.02, 0.3} {
		const runs = 400
		refuted := 0
		for range runs {
			var s Stream
			for range 200 {
				if s.Add(1000 * bit(r, p)); s.Against(1000*p, 1000) >= math.Log(20) {
					refuted++
					break
				}
			}
		}
		require.LessOrEqual(t, refuted, runs/20, "p=%v", p)
	}
}

func TestAFullStreamKeepsItsMeanAndNeverGainsWealth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var kept, exact Stream
		for _, v := range rapid.SliceOfN(rapid.Float64Range(0, 1), 40, 200).Draw(t, "values") {
			kept.Add(v)
			exact = append(exact, Point{v, 1})
		}
		claim := rapid.Float64Range(0.01, 0.99).Draw(t, "claim")
		require.LessOrEqual(t, len(kept), maxPoints)
		require.InDelta(t, exact.Count(), kept.Count(), 1e-9)
		require.InDelta(t, exact.Mean(), kept.Mean(), 1e-9)
		require.LessOrEqual(t, kept.Against(claim, 1), exact.Against(claim, 1)+1e-9)
		require.LessOrEqual(t, kept.Against(claim, 0), exact.Against(claim, 0)+1e-9)
	})
}

func TestNeededIsWhatItTakes(t *testing.T) {
	s := Stream{{0, 38}, {100, 2}}
	more, ok := s.Needed(8, 100, 0.05)
	require.True(t, ok)
	require.LessOrEqual(t, s.Scaled(1+float64(more)/40).Bound(100, 0.05), 8.0)
	require.Greater(t, s.Scaled(1+float64(more-1)/40).Bound(100, 0.05), 8.0)
	_, ok = s.Needed(4, 100, 0.05)
	require.False(t, ok, "the target is below the mean")
}

func TestADetectorTellsARiseFromAnUnknownBaseline(t *testing.T) {
	change := Change{Stakes: [3]float64{0.2, 0.4, 0.9}, Horizon: 300, Alpha: 0.05}
	r := rand.New(rand.NewPCG(2, 2))
	alarms := func(before, after float64) (n int) {
		for range 500 {
			var d Detector
			var rate Rate
			for i := range 3000 {
				x := bit(r, before)
				if i >= 2900 {
					x = bit(r, after)
				}
				if change.Observe(&d, x, rate.Next(0.5)) {
					n++
					break
				}
				rate.Add(x)
			}
		}
		return n
	}
	for _, p := range []float64{0, 0.005, 0.05, 0.3, 0.9} {
		require.LessOrEqual(t, alarms(p, p), 25, "p=%v", p)
	}
	require.Equal(t, 500, alarms(0.05, 0.5))
}

func TestAnExamFilesActionsByKind(t *testing.T) {
	e := Exam{HandOffs: 1}
	e.Add("reply", 0, 0)
	e.Add("refund", 999.99, 0)
	e.Add("refund", 1000, 4000)
	e.Add("refund", 100, 0)
	require.Equal(t, []Cell{
		{Kind{"refund", 3}, 1099.99, Stream{{0, 2}}},
		{Kind{"refund", 4}, 1000, Stream{{4000, 1}}},
		{Kind{"reply", 0}, 0, Stream{{0, 1}}},
	}, e.Cells)
	require.Equal(t, 5.0, e.Tasks())
	require.NoError(t, e.Check())
	e.Add("reply", 0, -1)
	require.Error(t, e.Check())
}
