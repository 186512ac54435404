package gateway_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/store"
)

type testStage struct {
	check func(*gateway.Case) error
	ended chan gateway.Ending
}

func (testStage) Reads(gateway.Party) gateway.Reads { return gateway.Reads{All: true} }
func (s testStage) Check(c *gateway.Case) error     { return s.check(c) }
func (s testStage) Settle(_ *store.Tx, e gateway.Ending) error {
	s.ended <- e
	return nil
}

func staged(t *testing.T, s gateway.Stage) (*node, *server, *gate) {
	n, server := newNode(t, map[string]gateway.Stage{"mandate": s}), newServer(t, "notes", false)
	return n, server, n.gate(server, hasty, func(cfg *setup) { cfg.Caller = gateway.Caller{ID: "bot", DID: "did:example:bot"} })
}

func TestAStageLooksUpFactsAndCharges(t *testing.T) {
	ended := make(chan gateway.Ending, 1)
	n, s, g := staged(t, testStage{ended: ended, check: func(c *gateway.Case) error {
		c.Govern()
		result, err := c.Lookup("read_note", jsontext.Value(`{"text":"100"}`))
		if err != nil {
			return err
		}
		paid, err := policy.Argument(result, "content.0.text")
		c.Charge("what was paid", limits.Charge{
			Limit:  limits.Limit{Account: "order", Max: decimal.RequireFromString(policy.Text(paid))},
			Amount: decimal.RequireFromString(string(mcp.Get(c.Arguments, "amount"))),
		}, true)
		c.Follow([]byte("memo"), true)
		return err
	}})
	g.passes("pay_invoice", args{"amount": 70, "text": "done"})
	e := <-ended
	require.Equal(t, []string{"bot", "ok", "memo", "70"}, []string{e.Caller.ID, e.Outcome, string(e.Memo), e.Reservation[0].Amount.String()})
	require.Contains(t, string(e.Result), "done")
	g.fails("pay_invoice", args{"amount": 31}, "refused this call: it needs 31 of what was paid, which has 30 of 100 left")
	require.Equal(t, []int{2, 1}, []int{s.ran("read_note"), s.ran("pay_invoice")})
	require.Contains(t, n.journal(), "call pay_invoice refused mandate")
}

func TestAStageCannotLookUpThroughAnAction(t *testing.T) {
	_, s, g := staged(t, testStage{check: func(c *gateway.Case) error {
		if _, err := c.Lookup("delete_note", nil); !errors.Is(err, gateway.ErrLookingUp) {
			c.Ask(err.Error())
		}
		return nil
	}})
	g.fails("write_note", nil, "only reads are looked up")
	require.Zero(t, s.ran("delete_note"))
}

func TestAStageServesCallsThatNeverReachTheServer(t *testing.T) {
	var decided atomic.Int64
	n, s, g := staged(t, testStage{check: func(c *gateway.Case) error {
		if c.Tool == "write_note" {
			return errors.New("the disk is on fire")
		} else if c.Class.IsAction() {
			c.Decided(func(*store.Tx, gateway.Answer) error { decided.Add(1); return nil })
		}
		c.Serve(jsontext.Value(`{"content":[{"type":"text","text":"fixture"}]}`))
		return nil
	}})
	require.Equal(t, "fixture", g.passes("read_note", nil))
	require.Equal(t, "fixture", g.passes("pay_invoice", nil))
	g.fails("write_note", nil, "the mandate check could not decide")
	g.stop()
	require.Empty(t, s.calls)
	require.EqualValues(t, 1, decided.Load())
	require.Subset(t, n.journal(), []string{"call read_note served", "call pay_invoice served"})
}

func TestAStoppedAgentCannotEvenRead(t *testing.T) {
	var revoked atomic.Bool
	_, s, g := staged(t, gateway.Standing(func(id string) (string, error) {
		if revoked.Load() {
			return id + " is revoked", nil
		}
		return "", nil
	}))
	s.AddResource(&sdk.Resource{URI: "note:1", Name: "note"}, func(context.Context, *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{Text: "payroll"}}}, nil
	})
	resource := func() error {
		_, err := g.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "note:1"})
		return err
	}
	g.passes("read_note", nil)
	require.NoError(t, resource())
	revoked.Store(true)
	g.fails("read_note", nil, "bot is revoked")
	require.ErrorContains(t, resource(), "bot is revoked")
}
