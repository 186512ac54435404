package kin

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/family"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/governed"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/supervision"
)

func play(t *testing.T, seeds int, script func(*testnet.Play)) {
	t.Parallel()
	claims, err := testnet.Scenario{Script: script}.Run(t.Context(), testnet.Stage{Seed: 1, Seeds: seeds})
	require.NoError(t, err)
	for _, c := range claims {
		require.True(t, c.Held, "%s: %s", c.Name, c.Measured)
	}
}

func TestDescendants(t *testing.T) { play(t, 20, Descendants) }

func TestLab(t *testing.T) { play(t, 1, Lab) }

func TestChangedToolsThenFailureInQuarantine(t *testing.T) {
	play(t, 0, func(p *testnet.Play) {
		s := begin(p)
		s.server.MCP.AddTool(&mcp.Tool{Name: "extra", InputSchema: jsontext.Value(`{"type":"object"}`)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{}, nil
			})
		v := testnet.Must(s.child.Round(p.Ctx))
		require.Equal(t, supervision.Watched, v.File.State)
		require.Equal(t, string(supervision.Changed), v.Agent.Supervision.Reason)
		for _, doubted := range []*testnet.Agent{s.child, s.grandchild} {
			worker := testnet.Must(client.Get[family.Worker](p.Ctx, s.nodes[0].Client(""), client.AgentPath(string(doubted.ID), "route")))
			require.Equal(t, []any{s.parent.ID, "checker is watched"}, []any{worker.ID, worker.Reason})
		}

		s.server.Swap(turncoat{conduct: conduct{wrong: 1}})
		for range 2 {
			require.Equal(t, trust.Suspended, testnet.Must(s.child.Round(p.Ctx)).Agent.Status)
		}
		require.Equal(t, trust.Revoked, testnet.Must(s.child.Round(p.Ctx)).Agent.Status)
		require.Equal(t, supervision.Watched, testnet.Must(testnet.Must(s.parent.Hire(p.Ctx, "next", "", mandate.Grant{})).Family(p.Ctx)).File.State)
	})
}

func TestOwnersOrderCascadesWithTheHomeGone(t *testing.T) {
	play(t, 0, func(p *testnet.Play) {
		s := begin(p)
		_, err := s.passes(s.grandchild, shop.GetOrder)
		require.NoError(t, err)
		testnet.Must(client.Post[admit.Block](p.Ctx, s.nodes[1].Admin, "/v1/admin/blocks", admit.Block{Subject: s.parent.DID}))
		count, err := s.passes(s.grandchild, shop.GetOrder)
		require.Equal(t, 2, count)
		require.ErrorContains(t, err, "blocked an ancestor")

		testnet.Check(s.nodes[0].Stop())
		testnet.Must(s.nodes[1].Order(p.Ctx, testnet.Must(s.parent.Agent.Sign(feed.End))))
		s.nodes = s.nodes[1:]
		p.Until("the grandchild is revoked", patience, func() bool { return s.everywhere(s.grandchild, trust.Revoked) })
	})
}

const cappedMandate = `
currency: RUB
budget: 1000000
human_cost: 100000
tools:
  refund: {exposure: 1, amount: {argument: amount}, key: args.order, caps: {order: {max: 100}}}
`

func TestAFamilySharesOneMandate(t *testing.T) {
	play(t, 0, func(p *testnet.Play) {
		home := testnet.Must(p.Loopback().Add(p.Ctx))
		counter, root := governed.Open(p, shop.New(1), home, home), testnet.Must(home.Register(p.Ctx, "root", ""))
		sign := func(children string) {
			testnet.Must(client.Owner{Node: home.Admin}.Mandate(p.Ctx, root.OwnerFile, testnet.Must(mandate.Parse([]byte(cappedMandate+children))), 0))
		}
		status := func(a *testnet.Agent) govern.Status {
			return testnet.Must(client.Get[govern.Status](p.Ctx, home.Client(root.OwnerToken), client.AgentPath(string(a.ID), "mandate")))
		}
		budget := func(a *testnet.Agent) string { return status(a).Budget.String() }
		sign("children: {max: 2, tools: [refund], budget: 600000}")
		child := testnet.Must(root.Hire(p.Ctx, "child", "", mandate.Grant{Tools: []string{shop.Refund}}))
		require.Equal(t, []string{"400000", "300000"}, []string{budget(root), budget(child)})
		require.InDeltaSlice(t, []float64{0.02, 0.015}, []float64{status(root).Terms.Risk, status(child).Terms.Risk}, 1e-9, "hiring must not multiply the owner's risk")

		refund := shop.Act{Order: counter.Due().Order.ID, Amount: 60}
		testnet.Must(counter.Call(root, shop.Refund, refund))
		_, err := counter.Call(child, shop.Refund, refund)
		require.ErrorContains(t, err, "the cap per order")
		refund.Amount = 1

		testnet.Check(root.Rotate(p.Ctx, false))
		testnet.Check(home.Stop())
		testnet.Check(home.Start(p.Ctx))
		testnet.Must(counter.Call(child, shop.Refund, refund))
		sign("children: {max: 1, tools: [refund], budget: 5000}")
		require.Equal(t, "5000", budget(child))
		sign("")
		_, err = counter.Call(child, shop.Refund, refund)
		require.ErrorContains(t, err, "may have no children")

		// A revoked child keeps its place until the period is over, or the owner frees it.
		sign("children: {max: 1}")
		testnet.Must(home.SetStatus(p.Ctx, child.ID, "revoked"))
		_, err = root.Hire(p.Ctx, "second", "", mandate.Grant{})
		require.ErrorContains(t, err, "1 children at a time")
		_, err = client.Post[family.View](p.Ctx, home.Client(child.OwnerToken), client.AgentPath(string(child.ID), "release"), nil)
		require.True(t, client.Is(err, http.StatusUnauthorized), err)
		testnet.Must(client.Post[family.View](p.Ctx, home.Client(root.OwnerToken), client.AgentPath(string(child.ID), "release"), nil))
		hired := testnet.Must(client.Owner{Dir: p.Dir, Node: home.Client("")}.Hire(p.Ctx, root.AgentFile, family.Request{Name: "second"}))
		require.Empty(t, hired.OwnerToken)
	})
}

func TestHiringByTokenAlone(t *testing.T) {
	play(t, 0, func(p *testnet.Play) {
		home := testnet.Must(p.Loopback().Add(p.Ctx))
		post := func(token, path, body string) (family.Hired, error) {
			return client.Post[family.Hired](p.Ctx, home.Client(token), path, []byte(body))
		}
		root := testnet.Must(post(home.Admin.Token, "/v1/agents", `{"name": "root"}`))
		const body = `{"name": "child", "scope": {"category": "dates"}, "tools": ["read"], "budget": 0}`
		_, err := post("", "/v1/agents/root/children", body)
		require.True(t, client.Is(err, http.StatusUnauthorized), err)
		child := testnet.Must(post(root.OwnerToken, "/v1/agents/root/children", body))

		offline := func() trust.Status {
			file := testnet.Must(json.Marshal(testnet.Must(home.Local.Verifier.Export(p.Ctx, child.ID, nil))))
			return testnet.Must(trust.Verify(file, *testnet.Trusting(home), time.Now())).Status
		}
		require.Equal(t, trust.Good, offline())
		testnet.Must(home.SetStatus(p.Ctx, root.ID, "suspended"))
		require.Equal(t, trust.Suspended, offline())
	})
}

func TestRoundsAndRetirementComeByThemselves(t *testing.T) {
	_, err := testnet.Scenario{Simulated: true, Script: func(p *testnet.Play) {
		home := testnet.Must(p.Simulated(time.Millisecond).Add(p.Ctx))
		root := testnet.Must(home.Register(p.Ctx, "root", ""))
		terms := testnet.Must(mandate.Parse([]byte(cappedMandate + "period: 5m\nchildren: {max: 1}\nsupervision: {round: 1m}")))
		testnet.Must(client.Owner{Node: home.Admin}.Mandate(p.Ctx, root.OwnerFile, terms, 0))
		child := testnet.Must(root.Hire(p.Ctx, "child", "", mandate.Grant{}))
		reaches := func(state supervision.State) {
			p.Until("the child is "+string(state), 7*time.Minute, func() bool { return testnet.Must(child.Family(p.Ctx)).Agent.Supervision.State == state })
		}
		home.Local.Family.Flagged(p.Ctx, string(child.ID))
		reaches(supervision.Watched)
		reaches(supervision.Trusted)
		testnet.Must(home.SetStatus(p.Ctx, child.ID, "revoked"))
		reaches(supervision.Ended)
		reaches(supervision.Retired)
		testnet.Must(root.Hire(p.Ctx, "next", "", mandate.Grant{}))
	}}.Run(t.Context(), testnet.Stage{Seed: 1})
	require.NoError(t, err)
}

func TestEveryRoundThatIsDueIsHeldInOneSweep(t *testing.T) {
	held := 0
	_, err := testnet.Scenario{Simulated: true, Script: func(p *testnet.Play) {
		home := testnet.Must(p.Simulated(time.Millisecond).Add(p.Ctx))
		root := testnet.Must(home.Register(p.Ctx, "root", ""))
		testnet.Must(client.Owner{Node: home.Admin}.Mandate(p.Ctx, root.OwnerFile, testnet.Must(mandate.Parse([]byte(cappedMandate+"children: {max: 40}"))), 0))
		children := make([]*testnet.Agent, 40)
		for i := range children {
			children[i] = testnet.Must(root.Hire(p.Ctx, fmt.Sprint("child-", i), "", mandate.Grant{}))
		}
		time.Sleep(85 * time.Second) // of simulated time: the wait for a first round, and one sweep
		for _, child := range children {
			held += testnet.Must(child.Family(p.Ctx)).File.Clean
		}
	}}.Run(t.Context(), testnet.Stage{Seed: 1})
	require.NoError(t, err)
	require.Equal(t, 40, held)
}
