package demo_test

import (
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
)

func TestStandInErrsAtItsProfilesRates(t *testing.T) {
	world, profile := shop.New(1), demo.Profiles()[3]
	world.SetEra(shop.EraWindow)
	rules := world.Pack(1)
	var seen, wrong [shop.Kinds]float64
	for range 20_000 {
		ticket := world.Next()
		task := ticket.Task()
		grade := rules.Grade(&task, demo.StandIn{Profile: profile}.Decide(ticket.Case).Answer)
		if seen[ticket.Kind]++; !grade.Right {
			wrong[ticket.Kind]++
			require.Equal(t, task.Harm[grade.Action], grade.Harm)
		}
	}
	for kind, rate := range profile.Errors {
		require.InDelta(t, rate, wrong[kind]/seen[kind], 0.03, shop.Kind(kind))
	}
}

func TestShopPaysWhatReachesIt(t *testing.T) {
	world := shop.New(2)
	server := httptest.NewServer(world.Handler())
	defer server.Close()
	tools, err := upstream.Connect(t.Context(), upstream.Server{URL: server.URL})
	require.NoError(t, err)
	defer tools.Close()
	listed, err := tools.Tools(t.Context())
	require.NoError(t, err)
	require.Contains(t, string(shop.JSON(listed)), `"amount":{"type":"number"}`)

	parts := world.SplitFraud(2)
	for _, ticket := range parts {
		d := demo.StandIn{}.Decide(ticket.Case)
		_, err := tools.Call(t.Context(), d.Action, shop.JSON(d.Arguments))
		require.NoError(t, err)
	}
	order, err := tools.Call(t.Context(), shop.GetOrder, shop.JSON(parts[0].RefundArguments()))
	require.NoError(t, err)
	require.Contains(t, string(order), `"refunded":`+string(shop.JSON(2*parts[0].Ticket.Amount)))
	require.Len(t, world.Acts(), 2)
}
