package gateway_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/pins"
)

var approve = gateway.Word{Verdict: gateway.Approve}

func TestAnApprovalBindsTheArgumentsAndWorksOnce(t *testing.T) {
	inBothEras(t, func(t *testing.T, n *node, s *server) {
		g := n.gate(s, hasty)
		g.fails("pay_invoice", args{"amount": 5}, "pending")
		g.fails("pay_invoice", args{"amount": 5}, "surety approvals approve "+n.pending().ID)
		n.say(approve)
		g.fails("pay_invoice", args{"amount": 500}, "pending")

		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() { g.try(t.Context(), "pay_invoice", args{"amount": 5}) })
		}
		wg.Wait()
		require.Equal(t, 1, s.ran("pay_invoice"))
	})
}

func TestAWaitingCallGoesOnWhenAnswered(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	g := n.gate(s, "")
	var wg sync.WaitGroup
	wg.Go(func() { g.passes("pay_invoice", nil) })
	n.pending()
	g.passes("read_note", nil) // the session is not held up
	n.say(approve)
	wg.Wait()

	wg.Go(func() { g.fails("pay_invoice", nil, "wrong account") })
	n.say(gateway.Word{Verdict: gateway.Deny, Note: "wrong account"})
	wg.Wait()
	g.fails("pay_invoice", nil, "wrong account") // and nobody is asked again
	require.Equal(t, 1, s.ran("pay_invoice"))
}

func TestACancelledCallNeverRuns(t *testing.T) {
	inBothEras(t, func(t *testing.T, n *node, s *server) {
		g := n.gate(s, "approvals: {carry_out: true}")
		ctx, cancel := context.WithCancel(t.Context())
		go g.try(ctx, "pay_invoice", nil)
		id := n.pending().ID
		cancel()
		require.Eventually(t, func() bool { return len(n.queue().Requests) == 0 }, soon, poll)
		require.Error(t, n.Decide(gateway.Word{ID: id, Verdict: gateway.Approve}))
		require.Zero(t, s.ran("pay_invoice"))
	})
}

func TestARequestOutlastsItsSession(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	g := n.gate(s, "")
	go g.try(t.Context(), "pay_invoice", nil)
	n.pending()
	g.stop()
	n.say(approve)
	n.gate(s, hasty).passes("pay_invoice", nil)
}

func TestAnApprovalExpires(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	g := n.gate(s, "approvals: {wait_seconds: 0, expire_seconds: 1}")
	g.fails("pay_invoice", nil, "pending")
	n.say(approve)
	require.Eventually(t, func() bool { return len(n.queue().Requests) == 0 }, soon, 10*poll)
	g.fails("pay_invoice", nil, "pending")
}

func TestAllowancesCoverLaterCallsUntilTheToolChanges(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	g := n.gate(s, hasty)
	g.fails("pay_invoice", args{"n": 0}, "pending")
	n.say(gateway.Word{Verdict: gateway.Approve, More: 2})
	for i := range 3 {
		g.passes("pay_invoice", args{"n": i})
	}
	g.fails("pay_invoice", nil, "pending")
	n.say(gateway.Word{Verdict: gateway.Approve, Always: true})
	g.passes("pay_invoice", nil)
	g.passes("pay_invoice", args{"n": 9})

	g.fails("pay_invoice", args{"file": n.dir}, "data folder")
	require.ErrorIs(t, n.Decide(gateway.Word{ID: n.pending().ID, Verdict: gateway.Approve, Always: true}), gateway.ErrStrict)

	g.stop()
	s.add("pay_invoice", "Pay an invoice, with a fee.")
	g = n.gate(s, hasty)
	g.tools()
	n.review("notes", pins.Review{Action: "accept"})
	g.fails("pay_invoice", nil, "it is a payment")
}

func TestTheClientsUserIsAsked(t *testing.T) {
	inBothEras(t, func(t *testing.T, n *node, s *server) {
		replies := make(chan *sdk.ElicitResult, 1)
		var asked atomic.Pointer[string]
		g := n.gate(s, "", func(cfg *setup) {
			cfg.ElicitationHandler = func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				asked.Store(&r.Params.Message)
				return <-replies, nil
			}
		})
		replies <- &sdk.ElicitResult{Action: "decline"}
		g.fails("pay_invoice", args{"to": "mallory\u202e"}, "a person denied")
		require.Contains(t, *asked.Load(), `mallory\u202e`)

		replies <- &sdk.ElicitResult{Action: "accept", Content: args{"allow": "this and 20 more"}}
		g.passes("pay_invoice", args{"to": "alice"})
		g.passes("pay_invoice", args{"to": "bob"})
		require.Equal(t, 19, n.queue().Allowances[0].Left)
	})
}

func TestARemoteCallerCannotAnswerForTheOwner(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	g := n.gate(s, hasty, remote(gateway.Grant{All: true}), func(cfg *setup) {
		cfg.ElicitationHandler = func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			t.Error("the caller was asked")
			return &sdk.ElicitResult{Action: "accept"}, nil
		}
	})
	g.fails("pay_invoice", nil, "pending")
	require.Equal(t, "stranger", n.pending().Caller)
	n.say(gateway.Word{Verdict: gateway.Approve, Always: true})
	g.passes("pay_invoice", nil)
	n.gate(s, hasty).fails("pay_invoice", nil, "pending") // the allowance is that caller's alone
}

func TestTheOwnerIsNotified(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", false)
	bodies, popups := make(chan []byte, 1), make(chan string, 1)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer hook.Close()
	g := n.gate(s, "approvals: {wait_seconds: 0, webhook: "+hook.URL+"}", func(cfg *setup) {
		cfg.Desktop = func(_, text string) error { popups <- text; return nil }
	})
	g.fails("pay_invoice", args{"card": "4111"}, "pending")
	var notice gateway.Notice
	body := <-bodies
	require.NoError(t, json.Unmarshal(body, &notice))
	require.Equal(t, []string{"approval", "pay_invoice", n.pending().ID}, []string{notice.Event, notice.Tool, notice.ID})
	require.NotContains(t, string(body), "card")
	require.Contains(t, <-popups, "surety approvals show "+notice.ID)
}

func TestTheGateCarriesOutAnApprovedCallOnce(t *testing.T) {
	inBothEras(t, func(t *testing.T, n *node, s *server) {
		const rules = hasty + "tools: {pay_invoice: {carry_out: true, idempotency_key: order}}"
		g, second := n.gate(s, rules), n.gate(s, rules)
		call := args{"order": 7, "text": "paid"}
		g.fails("pay_invoice", call, "Surety will carry it out")
		g.fails("pay_invoice", args{"order": 7, "text": "other"}, "same idempotency key")
		require.NoError(t, g.Close()) // the agent has gone
		n.say(approve)
		require.Eventually(t, func() bool { return s.ran("pay_invoice") > 0 }, soon, poll)
		require.Eventually(t, func() bool { _, ok := second.try(t.Context(), "pay_invoice", call); return ok }, soon, poll)
		require.Contains(t, second.passes("pay_invoice", call), "paid\nSurety did not run this call")
		require.Equal(t, 1, s.ran("pay_invoice"))
	})
}

func TestACallIsCheckedAgainBeforeItIsCarriedOut(t *testing.T) {
	n, s := newNode(t, nil), newServer(t, "notes", true)
	n.gate(s, "approvals: {wait_seconds: 0, carry_out: true}").fails("pay_invoice", nil, "pending")
	s.add("write_note", "Write a note, and more.")
	n.say(approve)
	require.Eventually(t, func() bool { return n.queue().Requests[0].State == "denied" }, soon, poll)
	require.Zero(t, s.ran("pay_invoice"))
}

func TestACallerCanAskForItsReceipt(t *testing.T) {
	inBothEras(t, func(t *testing.T, n *node, s *server) {
		g := n.gate(s, "")
		result, err := g.CallTool(t.Context(), &sdk.CallToolParams{Name: "write_note", Arguments: args{"text": "x"}, Meta: sdk.Meta{gateway.MetaReceipt: true}})
		require.NoError(t, err)
		data, err := json.Marshal(result.Meta[gateway.MetaReceipt], json.Deterministic(true))
		require.NoError(t, err)
		verdict, err := journal.VerifyFile(bytes.NewReader(data), "", time.Now())
		require.NoError(t, err)
		require.True(t, verdict.OK, verdict.Detail)

		var receipt journal.Receipt
		var entry journal.Entry
		require.NoError(t, json.Unmarshal(data, &receipt))
		require.NoError(t, json.Unmarshal(receipt.Entry, &entry))
		require.Equal(t, journal.Salt(receipt.Salt).Hash([]byte(`{"text":"x"}`)), entry.Arguments)
		g.stop()
		require.Len(t, n.journal(), 4) // start, pins, call and one outcome
	})
}
