package job

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/trust/settings"
)

var start = time.Unix(1e9, 0)

func money(text string) *settings.Amount {
	return &settings.Amount{Decimal: decimal.RequireFromString(text)}
}

func begin(t require.TestingT, terms Terms) (*Job, *rand.Rand) {
	terms, err := terms.Complete()
	require.NoError(t, err)
	luck := rand.New(rand.NewPCG(1, 2))
	return new(New(terms, start, luck)), luck
}

func TestBadTermsNameTheirField(t *testing.T) {
	for field, terms := range map[string]Terms{
		"total_rows":   {},
		"floor":        {Rows: 1, Floor: new(5.0)},
		"price.per":    {Rows: 1, Price: Price{Per: "hour"}},
		"price:":       {Rows: 1, Budget: money("5")},
		"tool":         {Rows: 1, Verification: ByGateway},
		"verification": {Rows: 1, Verification: "faith"},
		"sample":       {Rows: 1, Sample: 5},
	} {
		_, err := terms.Complete()
		require.ErrorContains(t, err, field)
	}
}

func TestOverlappingReportsCountEachRowOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.Bool(), 1, 200).Draw(t, "rows")
		j, luck := begin(t, Terms{Rows: len(rows)})
		whole, _ := begin(t, Terms{Rows: len(rows)})
		whole.Add(start, luck, rows...)
		for j.Rows < len(rows) {
			p := Progress{From: rapid.IntRange(1, j.Rows+1).Draw(t, "from")}
			p.To = rapid.IntRange(p.From, len(rows)).Draw(t, "to")
			for row := p.From; row <= p.To; row++ {
				if rows[row-1] {
					p.Found = append(p.Found, row)
				}
			}
			require.NoError(t, j.Report(p, start, luck))
		}
		require.Equal(t, []any{whole.Found, whole.Watch, Done}, []any{j.Found, j.Watch, j.State})
	})
}

func TestTheBudgetShortensTheBatchAndOnlyMoreMoneyLiftsThePause(t *testing.T) {
	j, luck := begin(t, Terms{Rows: 100, Price: Price{Amount: *money("0.30")}, Budget: money("1")})
	require.Equal(t, 3, j.NextBatch())
	require.ErrorContains(t, j.Report(Progress{From: 2, To: 3}, start, luck), "rows 1 to 1 have not been reported")
	require.NoError(t, j.Report(Progress{From: 1, To: 3}, start, luck))
	require.Equal(t, OverBudget, j.Pause.Cause)
	require.ErrorContains(t, j.Continue(Bounds{}, start), "pause again")
	require.NoError(t, j.Continue(Bounds{MaxSpend: money("1.5")}, start))
	require.Equal(t, 2, j.NextBatch())
	j.Stop()
	require.ErrorContains(t, j.Continue(Bounds{}, start), "final")
}

func TestASlowSlideIsCaught(t *testing.T) {
	var w Watch
	row, luck := 0, rand.New(rand.NewPCG(3, 4))
	for row < 100_000 && !w.Observe(luck.Float64() < 0.1-float64(row)/1e6, 0.05, 100_000) {
		row++
	}
	require.InDelta(t, 60_000, row, 10_000, "the rate crosses the floor at row 50,000")
}

func TestTheForecastLeavesPausesOutOfThePace(t *testing.T) {
	j, luck := begin(t, Terms{Rows: 3600 + 200, Floor: new(0.0), Price: Price{Per: PerFound, Amount: *money("2")}})
	now, batch := start, make([]bool, 20)
	batch[0], batch[1] = true, true
	for i := range 10 {
		if now = now.Add(20 * time.Second); i == 5 {
			now = now.Add(24 * time.Hour)
			require.NoError(t, j.Continue(Bounds{}, now))
		}
		j.Add(now, luck, batch...)
	}
	f := j.Forecast()
	require.InDelta(t, 1, f.Hours.Expected, 1e-9)
	require.InDelta(t, 380, f.Successes.Expected, 1e-6)
	require.InDelta(t, 2*f.Successes.High, f.Spend.High, 1e-9)
	require.True(t, f.Hours.Low < 1 && 1 < f.Hours.High && f.Successes.Low < 380 && 380 < f.Successes.High, f)
}

func TestACheckerCannotPickItsRows(t *testing.T) {
	j, _ := begin(t, Terms{Rows: 10, Verification: ByAudit})
	j.Check(map[int]bool{2: true, 3: false, 99: false})
	require.Zero(t, j.Findings().Checked)
	j.Check(map[int]bool{1: true, 3: true})
	f := j.Findings()
	require.Equal(t, []any{3, 1, 7, 0.1, 0.8}, []any{f.Checked, f.Wrong, f.Waiting, f.WrongShare.Low, f.WrongShare.High})
}
