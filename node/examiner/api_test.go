package examiner_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/exchange/advice"
	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/recipe"
	"github.com/surety-network/surety/exchange/trial"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/learner"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust"
)

// hosted is a weak demo agent at a node, with its owner's view of that node.
type hosted struct {
	*testnet.Agent
	owner *client.Client
}

func host(t *testing.T, home *testnet.Node) hosted {
	served := demo.New(demo.StandIn{Profile: demo.Profiles()[4]})
	web := httptest.NewServer(served)
	t.Cleanup(web.Close)
	agent, err := home.Adopt(t.Context(), "support at "+home.Name, web.URL, served)
	require.NoError(t, err)
	return hosted{agent, home.Client(agent.Owner.Token)}
}

func (h hosted) path(route string) string { return client.AgentPath(string(h.ID), route) }

func grow(t *testing.T, count int) []*testnet.Node {
	cluster := &testnet.Cluster{Dir: t.TempDir()}
	t.Cleanup(func() { cluster.Close() })
	nodes, err := cluster.Grow(t.Context(), count)
	require.NoError(t, err)
	return nodes
}

func TestFieldExam(t *testing.T) {
	ctx, home := t.Context(), grow(t, 1)[0]
	agent, stranger, p := host(t, home), home.Client(""), shop.New(1).Pack(300)
	sit := func(as *client.Client, body string) (exam.Result, error) {
		return client.Post[exam.Result](ctx, as, agent.path("field-exam"), jsontext.Value(body))
	}
	_, err := home.Admin.AddPack(ctx, p, "", false)
	require.NoError(t, err)
	_, err = sit(agent.owner, `{"field":"`+string(p.Version())+`"}`)
	require.True(t, client.Is(err, http.StatusNotFound), "a private pack is not on offer: %v", err)
	_, err = home.Admin.AddPack(ctx, p, "", true)
	require.NoError(t, err)
	_, err = sit(stranger, `{"field":"shop"}`)
	require.True(t, client.Is(err, http.StatusUnauthorized), err)
	_, err = client.Post[examiner.Begun](ctx, stranger, "/v1/exams", jsontext.Value(`{"field":"shop"}`))
	require.True(t, client.Is(err, http.StatusUnauthorized), err)

	_, err = sit(agent.owner, `{"field":"shop","seed":7,"budget":500}`)
	require.NoError(t, err)
	r, err := sit(agent.owner, `{"field":"shop","seed":7,"tasks":60}`)
	require.NoError(t, err)
	require.Equal(t, []any{100, 0, false, 0}, []any{r.Tasks, r.Sitting.Unanswered, r.OwnerWrote || r.OwnerRan, len(r.Sitting.Mistakes)})
	for limit, accepted := range map[float64]bool{r.Harm.Upper + 1: true, r.Harm.Mean: false} {
		policy := testnet.Trusting(home)
		policy.Require.Credentials = []trust.Need{{Type: trust.TypeExam, Max: map[string]float64{"harm.upper": limit}}}
		verified, err := home.Verify(ctx, agent.ID, policy)
		require.NoError(t, err)
		require.Equal(t, accepted, verified.Accepted)
	}
	for _, path := range []string{"/v1/fields", "/v1/fields/shop", agent.path("passport")} {
		page, err := stranger.Raw(ctx, http.MethodGet, path, nil)
		require.NoError(t, err)
		require.Contains(t, string(page), p.Version())
		require.NotContains(t, string(page), "@example.com", "tasks stay private")
	}

	// Whoever can send the pack knows its answers.
	added, err := client.Post[api.Field](ctx, stranger, "/v1/fields", p.JSON())
	require.NoError(t, err)
	require.Empty(t, added.AuthorKey)
	r, err = sit(agent.owner, `{"field":"shop"}`)
	require.NoError(t, err)
	require.True(t, r.OwnerWrote)

	added, err = client.Post[api.Field](ctx, stranger, "/v1/fields", shop.New(2).Pack(20).JSON())
	require.NoError(t, err)
	_, err = stranger.Raw(ctx, http.MethodDelete, "/v1/fields/"+string(added.ID), nil)
	require.True(t, client.Is(err, http.StatusUnauthorized), err)
	_, err = home.Client(added.AuthorKey).Raw(ctx, http.MethodDelete, "/v1/fields/"+string(added.ID), nil)
	require.NoError(t, err)
}

func TestAnImportNeedsConsentAndReachesTheOwner(t *testing.T) {
	ctx, nodes, p := t.Context(), grow(t, 2), shop.New(3).Pack(1500)
	teacher, home := nodes[0], nodes[1]
	theirs, ours := host(t, teacher), host(t, home)
	for _, n := range nodes {
		_, err := n.Admin.AddPack(ctx, p, "", true)
		require.NoError(t, err)
	}
	wise := &recipe.Recipe{Technique: recipe.Objective, Text: "Mind the sender, window, article, status, complaint and what is unclear."}
	req := learner.TrialRequest{Field: "shop", Recipe: wise, Aim: 0.3}
	tried, err := client.Post[learner.Tried](ctx, teacher.Admin, theirs.path("trials"), req)
	require.NoError(t, err)
	require.Equal(t, trial.Accepted, tried.Trial.Verdict)
	_, err = teacher.Local.Learner.Answer(ctx, []byte("[]"))
	require.ErrorContains(t, err, "shares no experience")
	_, err = teacher.Admin.Raw(ctx, http.MethodPost, "/v1/experience/share", struct{}{})
	require.NoError(t, err)
	var offers api.Offers
	require.Eventually(t, func() bool {
		offers, _ = client.Get[api.Offers](ctx, home.Admin, "/v1/experience/peers/"+string(teacher.ID)+"/offers")
		return len(offers.Offers) == 1
	}, time.Minute, 20*time.Millisecond)

	_, err = ours.owner.Raw(ctx, http.MethodPost, ours.path("field-exam"), examiner.Request{Field: "shop", Tasks: 100})
	require.NoError(t, err)
	referrals, err := client.Get[learner.Referrals](ctx, ours.owner, ours.path("orchestrator-advice"))
	require.NoError(t, err)
	require.Equal(t, []int{1, 1}, []int{len(referrals.Better), len(referrals.Second)})

	req.Recipe, req.Peer, req.Offer = nil, teacher.DID, offers.Offers[0].CID
	_, err = client.Post[learner.Tried](ctx, home.Admin, ours.path("trials"), req)
	require.True(t, client.Is(err, http.StatusConflict), err)
	_, err = ours.owner.Raw(ctx, http.MethodPost, ours.path("trial-consent"), advice.Terms{Calls: 3000})
	require.NoError(t, err)
	tried, err = client.Post[learner.Tried](ctx, home.Admin, ours.path("trials"), req)
	require.NoError(t, err)
	require.Equal(t, trial.Accepted, tried.Trial.Verdict)
	left, err := client.Get[advice.Terms](ctx, ours.owner, ours.path("trial-consent"))
	require.NoError(t, err)
	require.Equal(t, 3000-tried.Calls, left.Calls)
	sheet, err := client.Get[advice.Sheet](ctx, ours.owner, ours.path("advice"))
	require.NoError(t, err)
	require.Equal(t, *wise, sheet.Advice.Recipe)

	_, err = teacher.Admin.Raw(ctx, http.MethodPost, "/v1/experience/lessons/"+string(tried.Lesson)+"/withdraw", nil)
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		sheet, _ = client.Get[advice.Sheet](ctx, ours.owner, ours.path("advice"))
		return len(sheet.Withdrawn) == 1 && sheet.Withdrawn[0] == *wise
	}, time.Minute, 20*time.Millisecond)
}
