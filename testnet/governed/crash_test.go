package governed

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/outside"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust/harm"
)

// Sixty-four callers press on the caps of a few orders and on the harm budget, while the node is killed again and again.
func TestNoReservationIsOverspentAcrossKills(t *testing.T) {
	t.Parallel()
	play(t, outside.Surety(t), func(p *testnet.Play) {
		l := hire(p, testnet.Must(p.Processes().Add(p.Ctx)), 150)
		// Without the shop's word on what is spent, the ledger alone must remember. Refunds risk
		// next to nothing here, so the budget's room is that of refusals.
		l.clerk.Sign(edit(Mandate, "period: 24h", "period: 87600h", "budget: 2000", "budget: 6000", ", spent: order.refunded", "",
			"    exposure: 3000\n", "", "unit: 1,", "unit: 0.000001,"))
		prices := l.clerk.Status(l.home).Prices
		room := prices[slices.IndexFunc(prices, func(p harm.Prospect) bool { return p.Action == shop.Refuse })].PerPeriod
		orders := make([]shop.Ticket, 24)
		for i := range orders {
			orders[i] = l.Due()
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
					_, err := l.Call(l.clerk.Agent, shop.GetOrder, shop.Act{Order: order.Order.ID})
					if err != nil {
						time.Sleep(20 * time.Millisecond) // the node is down
						continue
					}
					_ = l.refund(order, float64(int(order.Order.Paid/7)), order.Order.Card)
					_, _ = l.Call(l.clerk.Agent, shop.Refuse, shop.Act{Order: fmt.Sprint(calls.Add(1))})
				}
			})
		}
		for range 5 {
			target := len(l.Acts()) + 1 + p.Rand.IntN(room/3)
			p.Await(3*time.Second, func() bool { return len(l.Acts()) >= target })
			testnet.Check(l.home.Kill())
			testnet.Check(l.home.Start(p.Ctx))
		}
		p.Until("the budget is used up", 2*patientTime, func() bool {
			_, err := l.Call(l.clerk.Agent, shop.Refuse, shop.Act{Order: fmt.Sprint(calls.Add(1))})
			return strings.Contains(fmt.Sprint(err), "the chance of harm")
		})
		stop.Store(true)
		wg.Wait()

		refused := len(slices.DeleteFunc(l.Acts(), func(a shop.Act) bool { return a.Tool != shop.Refuse }))
		t.Logf("%d refusals went through, of room for %d; %d refunds", refused, room, len(l.Acts())-refused)
		require.LessOrEqual(t, refused, room)
		require.Positive(t, refused)
		require.Greater(t, len(l.Acts())-refused, len(orders))
		for _, order := range orders {
			require.LessOrEqual(t, l.Refunded(order.Order.ID), order.Order.Paid)
		}
		status := l.clerk.Status(l.home)
		require.Nil(t, status.Alarm, "a crash must not look like skipped checks")
		require.True(t, status.Periods[0].Booked.LessThanOrEqual(status.Budget))
	})
}
