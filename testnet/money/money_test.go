package money

import (
	"net/http"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/jobs"
	"github.com/surety-network/surety/node/spend"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/job"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/receipt"
)

func perform(t *testing.T, script func(*testnet.Play)) {
	t.Parallel()
	claims, err := testnet.Scenario{Script: script}.Run(t.Context(), testnet.Stage{Seed: 1, Seeds: 10, Under: t.TempDir()})
	require.NoError(t, err)
	for _, c := range claims {
		require.True(t, c.Held, c)
	}
}

func TestSpend(t *testing.T) { perform(t, Spend) }

func TestJobs(t *testing.T) {
	perform(t, func(p *testnet.Play) {
		// Too few runs for the scenario's own margins, and enough to see a test that has been weakened.
		require.InDelta(t, 125, mean(repeat(p, 2000, pausedAt(poor, poor))), 8)
		require.Less(t, mean(repeat(p, 20, pausedAt(rich, poor))), fallAt+600.0)
		require.Less(t, share(repeat(p, 60, pausedAt(fair, fair)), func(row float64) bool { return row <= listRows }), 0.12)
		claimChecks(p, 40)
		claimLiveJobs(p)
	})
}

func TestAJobBindsItsToolUntilItIsReleased(t *testing.T) {
	perform(t, func(p *testnet.Play) {
		o := openOffice(p)
		child := testnet.Must(o.agent.Hire(p.Ctx, "helper", "", mandate.Grant{Tools: []string{shop.GetOrder}}))
		terms := lookUps()
		terms.Price.Per, terms.Budget = job.PerFound, amount(4)
		j := Start(p, o.agent, terms)
		_, err := client.Post[jobs.Started](p.Ctx, j.Owner, client.AgentPath(string(o.agent.ID), "jobs"), terms)
		require.True(t, client.Is(err, http.StatusConflict), err)

		for i, hit := range []bool{false, false, false, true, true} { // misses are given back
			require.True(t, o.lookUp(child, hit))
			j.Await(i + 1)
		}
		require.Equal(t, job.OverBudget, j.Now().Pause.Cause)
		require.NoError(t, o.home.Stop())
		require.NoError(t, o.home.Start(p.Ctx))
		_, _ = o.counter.Call(o.agent, shop.GetOrder, shop.Act{Order: o.order}) // it ends the session that the restart broke
		_, err = o.counter.Call(o.agent, shop.GetOrder, shop.Act{Order: o.order})
		require.ErrorContains(t, err, "is paused")

		require.True(t, testnet.Must(j.Post(j.Owner, "decision", jobs.Decision{Action: jobs.Stop})).Closed)
		require.False(t, o.lookUp(o.agent, true))

		terms.Verification, terms.Budget = job.ByAgent, nil
		j = Start(p, o.agent, terms)
		require.Equal(t, 10, o.rush(4, 5), "an agent that never reports gets one batch")
		testnet.Must(j.Post(o.home.Client(j.AgentToken), "progress", job.Progress{From: 1, To: 10}))
		require.Equal(t, 10, o.rush(4, 5))
		_, err = j.Post(o.home.Client(j.AgentToken), "verify", jobs.Checks{})
		require.True(t, client.Is(err, http.StatusForbidden), err)
		_, err = j.Post(Signed(o.home, o.checker), "progress", job.Progress{From: 11, To: 20})
		require.True(t, client.Is(err, http.StatusForbidden), err)

		testnet.Must(j.Post(j.Owner, "decision", jobs.Decision{Action: jobs.Release}))
		require.Equal(t, 20, o.rush(4, 5))

		first := testnet.Must(client.Get[jobs.Page](p.Ctx, o.home.Admin, "/v1/jobs?limit=1"))
		rest := testnet.Must(client.Get[jobs.Page](p.Ctx, o.home.Admin, "/v1/jobs?after="+first.Next))
		require.Equal(t, []any{j.ID, 1}, []any{first.Jobs[0].ID, len(rest.Jobs)})
	})
}

func TestReceiptsOutlastTheAgentAndShowOnlySumsToStrangers(t *testing.T) {
	perform(t, func(p *testnet.Play) {
		home, bank, ten := testnet.Must(p.Loopback().Add(p.Ctx)), NewExecutor(p), decimal.NewFromInt(10)
		buyer := enrol(p, home, "buyer", bank)
		var post []jsontext.Value
		for i := range 250 {
			signed, _ := bank.Take(buyer, time.Duration(i).String(), ten)
			post = append(post, signed)
		}
		testnet.Must(home.SetStatus(p.Ctx, buyer.ID, "revoked"))
		require.Equal(t, 250, testnet.Must(home.Client("").FileReceipts(p.Ctx, post)).Accepted)
		require.Equal(t, spend.NoClaim, Statement(p, buyer).Verdict)

		_, err := home.Client("").Claim(p.Ctx, "buyer", spend.Report{})
		require.True(t, client.Is(err, http.StatusUnauthorized), err)
		require.Equal(t, "2500", testnet.Must(home.Admin.Claim(p.Ctx, "buyer", spend.Report{})).Hidden.String())
		require.Len(t, Statement(p, buyer).Payments, 100)
		public := testnet.Must(client.Get[spend.Statement](p.Ctx, home.Client(""), client.AgentPath("buyer", "spend")))
		require.Equal(t, []any{spend.HiddenSpending, 0}, []any{public.Verdict, len(public.Payments)})

		clear(bank.tills)
		second, _ := bank.Take(buyer, "again", ten)
		require.Contains(t, testnet.Must(home.Admin.FileReceipts(p.Ctx, []jsontext.Value{second})).Refused[0].Reason, "two receipts with the number 1")
		require.False(t, Whole(Statement(p, buyer)))
	})
}

func TestPaymentsOfShortPeriodsStayInViewUntilTheyAreOverdue(t *testing.T) {
	perform(t, func(p *testnet.Play) {
		home, bank, ten := testnet.Must(p.Loopback().Add(p.Ctx)), NewExecutor(p), decimal.NewFromInt(10)
		buyer := testnet.Must(home.Register(p.Ctx, "buyer", ""))
		terms := "currency: USD\nbudget: 100\nhuman_cost: 3\nperiod: 1h\nspending: {allowance: 10, executors: ['" + bank.DID + "']}"
		testnet.Must(client.Owner{Node: home.Admin}.Mandate(p.Ctx, buyer.OwnerFile, testnet.Must(mandate.Parse([]byte(terms))), 0))
		var post []jsontext.Value
		for hours := range 60 {
			paid := time.Now().Add(-time.Duration(hours) * time.Hour)
			till := receipt.Open(buyer.DID, paid.Truncate(time.Hour), ten, "USD")
			post = append(post, testnet.Must(till.Take(receipt.Payment{Amount: ten, Ref: paid.String(), Time: paid}, bank.DID, bank.signer)))
		}
		testnet.Must(home.Admin.FileReceipts(p.Ctx, post))
		s := Statement(p, buyer)
		require.Equal(t, spend.HiddenSpending, s.Verdict, "an agent that never reports")
		require.InDelta(t, 48, len(s.Periods), 1)
	})
}

func TestAJobWithNoToolClosesTheGatewayAfterARestore(t *testing.T) {
	perform(t, func(p *testnet.Play) {
		o := openOffice(p)
		j := Start(p, o.agent, job.Terms{Rows: 100})
		require.NoError(t, o.home.Local.Registry.DB.Update(func(tx *store.Tx) error { return limits.Restored(tx, time.Now()) }))
		require.Equal(t, job.Restored, testnet.Must(j.Post(j.Owner, "progress", job.Progress{From: 1, To: 1})).Pause.Cause)
		gate := gateway.Party{Caller: gateway.Caller{ID: string(o.agent.ID)}}
		require.True(t, testnet.Must(jobs.Open(jobs.Config{Registry: o.home.Local.Registry, Line: alone})).Reads(gate).All)
	})
}

func alone(id did.SCID) ([]did.SCID, error) { return []did.SCID{id}, nil }
