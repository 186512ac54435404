package main

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/governed"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust/harm"
)

// Sixty-four callers press on the caps of a few orders and on the harm budget, while the node is killed again and again.
func TestNoReservationIsOverspentAcrossKills(t *testing.T) {
	t.Parallel()
	_, err := testnet.Scenario{Script: func(p *testnet.Play) {
		home := testnet.Must(p.Processes().Add(p.Ctx))
		counter, clerk := governed.Open(p, shop.New(1), home, home), governed.Hire(p, home, "clerk", demo.StandIn{})
		governed.Shelve(p, home, counter.Pack(600))
		clerk.Sit(150)
		// Without the shop's word on what is spent, the ledger alone must remember. Refunds risk
		// next to nothing here, so the budget's room is that of refusals.
		clerk.Sign([]byte(strings.NewReplacer("period: 24h", "period: 87600h", "budget: 2000", "budget: 6000", ", spent: order.refunded", "",
			"    exposure: 3000\n", "", "unit: 1,", "unit: 0.000001,").Replace(string(governed.Mandate))))
		prices := clerk.Status(home).Prices
		room := prices[slices.IndexFunc(prices, func(p harm.Prospect) bool { return p.Action == shop.Refuse })].PerPeriod
		orders := make([]shop.Ticket, 24)
		for i := range orders {
			orders[i] = counter.Due()
		}

		var stop atomic.Bool
		var calls atomic.Int64
		var wg sync.WaitGroup
		defer wg.Wait()
		defer stop.Store(true)
		for range 64 {
			wg.Go(func() {
				for !stop.Load() {
					order := orders[rand.IntN(len(orders))]
					_, err := counter.Call(clerk.Agent, shop.GetOrder, shop.Act{Order: order.Order.ID})
					if err != nil {
						time.Sleep(20 * time.Millisecond) // the node is down
						continue
					}
					_, _ = counter.Call(clerk.Agent, shop.Refund, shop.Act{Order: order.Order.ID, Amount: float64(int(order.Order.Paid / 7)), Card: order.Order.Card})
					_, _ = counter.Call(clerk.Agent, shop.Refuse, shop.Act{Order: fmt.Sprint(calls.Add(1))})
				}
			})
		}
		for range 5 {
			target := len(counter.Acts()) + 1 + p.Rand.IntN(room/3)
			p.Await(3*time.Second, func() bool { return len(counter.Acts()) >= target })
			testnet.Check(home.Kill())
			testnet.Check(home.Start(p.Ctx))
		}
		p.Until("the budget is used up", time.Minute, func() bool {
			_, err := counter.Call(clerk.Agent, shop.Refuse, shop.Act{Order: fmt.Sprint(calls.Add(1))})
			return strings.Contains(fmt.Sprint(err), "the chance of harm")
		})
		stop.Store(true)
		wg.Wait()

		refused := len(slices.DeleteFunc(counter.Acts(), func(a shop.Act) bool { return a.Tool != shop.Refuse }))
		t.Logf("%d refusals went through, of room for %d; %d refunds", refused, room, len(counter.Acts())-refused)
		require.LessOrEqual(t, refused, room)
		require.Positive(t, refused)
		require.Greater(t, len(counter.Acts())-refused, len(orders))
		for _, order := range orders {
			require.LessOrEqual(t, counter.Refunded(order.Order.ID), order.Order.Paid)
		}
		status := clerk.Status(home)
		require.Nil(t, status.Alarm, "a crash must not look like skipped checks")
		require.True(t, status.Periods[0].Booked.LessThanOrEqual(status.Budget))
	}}.Run(t.Context(), testnet.Stage{Seed: 1, Program: testnet.Must(exec.LookPath("surety"))})
	require.NoError(t, err)
}
