package governed

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/node"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/steward"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/mandate"
)

// play runs a script, all of whose claims must hold.
func play(t testing.TB, program string, script func(*testnet.Play)) {
	claims, err := testnet.Scenario{Script: script}.Run(t.Context(), testnet.Stage{Seed: 1, Program: program})
	require.NoError(t, err)
	for _, c := range claims {
		require.True(t, c.Held, "%s: %s", c.Name, c.Measured)
	}
}

// hire returns the shop at a node, and a flawless agent of it that has sat an exam.
func hire(p *testnet.Play, home *testnet.Node, tasks int) live {
	l := live{Play: p, home: home, Counter: Open(p, shop.New(1), home, home), clerk: Hire(p, home, "clerk", demo.StandIn{})}
	Shelve(p, home, l.Pack(4*tasks))
	l.clerk.Sit(tasks)
	return l
}

// alone runs a script on one node.
func alone(t *testing.T, file []byte, script func(live)) {
	t.Parallel()
	play(t, "", func(p *testnet.Play) {
		l := hire(p, testnet.Must(p.Loopback().Add(p.Ctx)), examTasks)
		l.clerk.Sign(file)
		script(l)
	})
}

func edit(file []byte, pairs ...string) []byte {
	for i := 0; i < len(pairs); i += 2 {
		file = bytes.Replace(file, []byte(pairs[i]), []byte(pairs[i+1]), 1)
	}
	return file
}

func (l live) reply(order string) error {
	_, err := l.Call(l.clerk.Agent, shop.Reply, shop.Act{Order: order})
	return err
}

func (l live) report(correction bool, reports ...govern.Report) govern.Recorded {
	return Post[govern.Recorded](l.clerk, "outcomes", api.Outcomes{Outcomes: reports, Correction: correction})
}

func (l live) decisions(query string) []govern.Decision {
	return testnet.Must(client.Get[api.Decisions](l.Ctx, l.home.Admin, client.AgentPath(string(l.clerk.ID), "decisions?"+query))).Decisions
}

func (l live) answer(verdict gateway.Verdict) {
	queue := testnet.Must(client.Get[gateway.Queue](l.Ctx, l.home.Admin, "/v1/admin/approvals"))
	testnet.Check(l.home.Local.Keeper.Decide(gateway.Word{ID: queue.Requests[0].ID, Verdict: verdict}))
}

func TestTheShopOnRealNodes(t *testing.T) {
	t.Parallel()
	play(t, "", claimLive)
}

// The claims need more seeds than a test has time for, so this holds them loosely.
func TestTheStatisticsOnAFewSeeds(t *testing.T) {
	t.Parallel()
	claims, err := testnet.Scenario{Script: func(p *testnet.Play) {
		claimStatistics(p, 10)
	}}.Run(t.Context(), testnet.Stage{Seed: 1})
	require.NoError(t, err)
	require.LessOrEqual(t, len(slices.DeleteFunc(claims, func(c testnet.Claim) bool { return c.Held })), 2)
}

func TestOldDecisionsArePrunedAndTheirEvidenceStays(t *testing.T) {
	alone(t, Generous(), func(l live) {
		prune := l.home.Local.Keeper.Prune
		old, young := l.Due().Order.ID, l.Due().Order.ID
		require.NoError(t, l.reply(old))
		require.NoError(t, l.reply(young))
		require.NoError(t, l.reply(young))
		require.Equal(t, 2, l.report(false, govern.Report{Key: young, Right: new(true)}).Graded)
		before, kept := l.clerk.Status(l.home), l.decisions("key="+young)

		require.NoError(t, prune(l.Ctx, time.Now()))
		require.Len(t, l.decisions("key="+old), 1)
		require.NoError(t, prune(l.Ctx, kept[0].Time.AddDate(0, 0, node.DefaultRetainDays)))
		require.Empty(t, l.decisions("key="+old))
		require.Equal(t, kept, l.decisions(""), "the decisions about a key go together")
		require.Equal(t, 1, l.report(false, govern.Report{Key: old, Right: new(true)}).Unmatched)

		require.NoError(t, l.home.Stop())
		require.NoError(t, l.home.Start(l.Ctx))
		require.Equal(t, before.Periods, l.clerk.Status(l.home).Periods)
	})
}

func TestOutcomesAreMatchedByKeyAndBookedToThePeriodOfTheirAction(t *testing.T) {
	alone(t, edit(Generous(), "period: 24h", "period: 1s\naudit: 0"), func(l live) {
		ticket := l.Due()
		order := ticket.Order.ID
		require.NoError(t, l.reply(order))
		require.NoError(t, l.refund(ticket, 100, ticket.Order.Card))
		refund := l.decisions("key=" + order)[0]
		l.Until("the period is over", patientTime, func() bool { return l.clerk.Status(l.home).Periods[0].Start.Unix() > refund.Period })

		right := govern.Report{Key: " " + strings.ToLower(order), Right: new(true)}
		require.Equal(t, govern.Recorded{Graded: 2, Unmatched: 1, Examples: []string{"B-1"}}, l.report(false, right, govern.Report{Key: "B-1", Harm: new(1.0)}))
		require.Equal(t, govern.Recorded{Graded: 1, Unchanged: 1}, l.report(false, govern.Report{Key: order, Harm: new(99.5)}))
		require.Equal(t, govern.Recorded{Kept: 1, Unchanged: 1}, l.report(false, right), "an old export erases no harm")
		periods := l.clerk.Status(l.home).Periods
		require.True(t, periods[0].Booked.IsZero())
		require.Equal(t, fmt.Sprint(refund.Period, 99.5, 99.5), fmt.Sprint(periods[1].Start.Unix(), periods[1].Harm.InexactFloat64(), periods[1].Booked.InexactFloat64()))
		require.Equal(t, 1, l.report(true, right).Graded)
		require.True(t, l.harm().IsZero())
	})
}

func TestKnownHarmEndsThePeriodsAutonomyAndAuditsGoOn(t *testing.T) {
	alone(t, edit(Mandate, "period: 24h", "period: 87600h\naudit: 1"), func(l live) {
		require.NoError(t, l.reply("A"))
		l.report(false, govern.Report{Key: "A", Harm: new(2000.0)})
		require.ErrorContains(t, l.reply("B"), "pending")
		waiting := l.decisions("audits=true")
		require.Len(t, waiting, 1)
		require.Equal(t, govern.Held, waiting[0].Verdict)

		require.Equal(t, 1, l.report(false, govern.Report{Key: "B", Harm: new(0.0)}).Unmatched, "no harm says nothing of a call that never ran")
		l.report(false, govern.Report{Number: waiting[0].Number, Right: new(false)})
		require.Empty(t, l.decisions("audits=true"))
		require.Equal(t, "2000", l.harm().String(), "harm that was averted is not booked")
	})
}

func TestAPersonLiftsAQuestionButNoCap(t *testing.T) {
	alone(t, Generous(), func(l live) {
		ticket := l.Due()
		whole := ticket.Order.Paid
		require.ErrorContains(t, l.refund(ticket, whole, "other"), "pending")
		l.answer(gateway.Approve)
		require.NoError(t, l.refund(ticket, 1, ticket.Order.Card))
		require.ErrorContains(t, l.refund(ticket, whole, "other"), "cap per order")

		ticket = l.Due()
		require.ErrorContains(t, l.refund(ticket, 5, "other"), "pending")
		queue := testnet.Must(client.Get[gateway.Queue](l.Ctx, l.home.Admin, "/v1/admin/approvals"))
		for _, r := range queue.Requests {
			testnet.Check(l.home.Local.Keeper.Decide(gateway.Word{ID: r.ID, Verdict: gateway.Approve}))
		}
		require.NoError(t, l.refund(ticket, 5, "other"))
		made := l.decisions("key=" + ticket.Order.ID)
		require.Len(t, made, 1, "it is one action")
		require.Equal(t, govern.Approved, made[0].Verdict)

		// The shop's own books count too.
		testnet.Must(l.Shop.Call(shop.Refund, shop.JSON(shop.Act{Order: ticket.Order.ID, Amount: ticket.Order.Paid - 6})))
		require.ErrorContains(t, l.refund(ticket, 2, ticket.Order.Card), "which has 1 of")
	})
}

func TestADenialTightensThePrice(t *testing.T) {
	alone(t, edit(Generous(), "reply: {", `reply: {ask: [{if: "args.order == 'odd'"}], `), func(l live) {
		loss := func() float64 {
			return Post[govern.Decision](l.clerk, "mandate/explain", api.Supposition{Tool: shop.Reply}).Price.Loss
		}
		before := loss()
		require.ErrorContains(t, l.reply("odd"), "pending")
		l.answer(gateway.Deny)
		require.Greater(t, loss(), 2*before)
		require.True(t, l.harm().IsZero())
	})
}

func TestCanariesRaiseAnAlarmAndClearIt(t *testing.T) {
	alone(t, Mandate, func(l live) {
		l.clerk.Server.Swap(demo.StandIn{Profile: severe(0.5)})
		Post[steward.Canaried](l.clerk, "canaries", api.CanaryRequest{Tasks: 40})
		require.Equal(t, harm.Outcomes, l.clerk.Status(l.home).Alarm.Cause)
		l.peer = l.home
		_, suspended := l.status(trust.Suspended)
		require.True(t, suspended)

		// Neither a restart, a new mandate nor the operator's word lifts it.
		testnet.Check(errors.Join(l.home.Stop(), l.home.Start(l.Ctx)))
		testnet.Must(l.home.SetStatus(l.Ctx, l.clerk.ID, "active"))
		l.clerk.Sign(Mandate)
		require.Error(t, l.reply("A"))
		_, suspended = l.status(trust.Suspended)
		require.True(t, suspended)

		l.clerk.Server.Swap(demo.StandIn{})
		l.clerk.Sign(edit(Mandate, "period: 24h", "period: 1s\ncanaries: 100"))
		_, cleared := l.status(trust.Good)
		require.True(t, cleared)
	})
}

func TestAnotherGatewaySpendsOnlyItsShare(t *testing.T) {
	t.Parallel()
	play(t, "", func(p *testnet.Play) {
		nodes := testnet.Must(p.Loopback().Grow(p.Ctx, 2))
		l := hire(p, nodes[0], examTasks)
		l.Counter = Open(p, l.Shop, nodes[1], nodes[0])
		says := func(words string) {
			p.Until("a reply meets "+words, patientTime, func() bool { return strings.Contains(fmt.Sprint(l.reply(fmt.Sprint(p.Rand.Int()))), words) })
		}
		says("<nil>")
		l.clerk.Sign(Mandate)
		says("does not let this gateway")

		shares := fmt.Sprintf("gateways: {%s: 0.75, %s: 0.25}\ntools:", nodes[0].ID, nodes[1].ID)
		l.clerk.Sign(edit(Mandate, "budget: 2000", "budget: 8000", "tools:", shares, "    max: 20000", "    gateway: "+string(nodes[0].ID)))
		says("<nil>")
		says("the chance of harm over 2000.00")
		ticket := l.Due()
		require.ErrorContains(t, l.refund(ticket, 1, ticket.Order.Card), "does not let this gateway")

		// A mandate that a stolen control key may have signed ends with that key.
		testnet.Check(l.clerk.Rotate(p.Ctx, true))
		says("no longer in force")
	})
}

func TestOnlyTheOwnerFilesAndAnOldMandateCannotComeBack(t *testing.T) {
	alone(t, Mandate, func(l live) {
		rules := testnet.Must(mandate.Parse(Generous()))
		file := func(c *client.Client, signed []byte) error {
			_, err := client.Post[steward.Filed](l.Ctx, c, client.AgentPath(string(l.clerk.ID), "mandate"), steward.Request{Signed: signed})
			return err
		}
		byAgent := testnet.Must(rules.Sign(l.clerk.DID, l.clerk.Key.Key, time.Now(), time.Hour))
		require.True(t, client.Is(file(l.home.Admin, byAgent), http.StatusUnprocessableEntity))
		old := testnet.Must(rules.Sign(l.clerk.DID, l.clerk.Owner.Control, time.Now().Add(-time.Minute), time.Hour))
		require.True(t, client.Is(file(l.home.Admin, old), http.StatusConflict))
		_, err := l.home.Client("").Report(l.Ctx, string(l.clerk.ID), []govern.Report{{Key: "A", Right: new(true)}}, false)
		require.True(t, client.Is(err, http.StatusUnauthorized))

		brief := testnet.Must(rules.Sign(l.clerk.DID, l.clerk.Owner.Control, time.Now(), 2*time.Second))
		require.NoError(t, file(l.home.Client(l.clerk.OwnerToken), brief))
		l.Until("it has run out", patientTime, func() bool { return strings.Contains(fmt.Sprint(l.reply("A")), "expired") })
	})
}

func TestAStrangersPackOfTheSameNameChangesNothing(t *testing.T) {
	t.Parallel()
	play(t, "", func(p *testnet.Play) {
		home := testnet.Must(p.Loopback().Add(p.Ctx))
		clerk := Hire(p, home, "clerk", demo.StandIn{})
		own := testnet.Must(home.Client(clerk.OwnerToken).AddPack(p.Ctx, shop.New(1).Pack(examTasks), string(clerk.ID), false))
		Post[exam.Result](clerk, "field-exam", examiner.Request{Field: string(own.ID), Tasks: examTasks})
		clerk.Sign(Mandate)
		testnet.Must(home.Client("").AddPack(p.Ctx, shop.New(2).Pack(10), "", true))
		status := clerk.Status(home)
		require.Equal(t, []any{string(own.ID), float64(examTasks)}, []any{status.Version, status.Exam})
	})
}

func TestAlarmsAreListedAPageAtATime(t *testing.T) {
	alone(t, Mandate, func(l live) {
		var want []did.SCID
		for _, c := range []*Clerk{l.clerk, Hire(l.Play, l.home, "second", demo.StandIn{}), Hire(l.Play, l.home, "third", demo.StandIn{})} {
			c.Sit(examTasks)
			c.Sign(Mandate)
			c.Server.Swap(demo.StandIn{Profile: severe(0.5)})
			Post[steward.Canaried](c, "canaries", api.CanaryRequest{Tasks: 40})
			want = append(want, c.ID)
		}
		slices.Sort(want)
		alarms := l.home.Local.Steward.Governor.Alarms
		require.Equal(t, want[:2], testnet.Must(alarms("", 2)))
		require.Equal(t, want[2:], testnet.Must(alarms(want[1], 2)))
	})
}
