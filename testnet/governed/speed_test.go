package governed

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/outside"
	"github.com/surety-network/surety/testnet/shop"
)

// BenchmarkPricing times an action through the built `surety gate --as`, for an agent with no
// mandate, one with a new mandate, and one with a long history. They take turns, and the time
// of a direct call is taken off, so each ratio is of time at the gateway:
//
//	go test -run '^$' -bench Pricing -benchtime 15x ./testnet/governed
func BenchmarkPricing(b *testing.B) {
	const history = 50_000
	program := outside.Surety(b)
	play(b, program, func(p *testnet.Play) {
		home, s := testnet.Must(p.Processes().Add(p.Ctx)), shop.New(1)
		url, policy := serve(p, instant(s.Handler())), filepath.Join(b.TempDir(), "policy.yaml")
		testnet.Check(os.WriteFile(policy, []byte("actions_per_period: unlimited\nrate_per_minute: unlimited\nmax_concurrent: 64"), 0o600))
		Shelve(p, home, s.Pack(200))
		connect := func(server upstream.Server) *upstream.Client {
			c := testnet.Must(upstream.Connect(p.Ctx, server))
			p.Cleanup(func() error { c.Close(); return nil })
			return c
		}
		paths := map[string]*upstream.Client{"direct": connect(upstream.Server{URL: url, Client: &http.Client{Transport: upstream.NewTransport()}})}
		for _, name := range []string{"plain", "new", "old"} {
			clerk := Hire(p, home, name, demo.StandIn{})
			argv := []string{program, "gate", "--dir", home.Config.Dir, "--as", clerk.AgentFile, "--url", url, "--policy", policy}
			if name != "plain" {
				clerk.Sit(examTasks)
				clerk.Sign(Generous())
			}
			paths[name] = connect(upstream.Server{Command: argv})
		}
		var orders atomic.Int64
		// run returns the mean time of a call, among so many callers.
		run := func(name string, callers, calls int) float64 {
			began := time.Now()
			var wg sync.WaitGroup
			for range callers {
				wg.Go(func() {
					for range calls / callers {
						result, err := paths[name].Call(p.Ctx, shop.Reply, fmt.Appendf(nil, `{"order":"A-%d","ticket":"T-1","topic":"shipping"}`, orders.Add(1)))
						if !bytes.Contains(result, []byte("done")) {
							b.Errorf("%s: %s %v", name, result, err)
							return
						}
					}
				})
			}
			wg.Wait()
			return float64(time.Since(began).Microseconds()) / float64(calls)
		}
		run("old", 32, history)
		figures := map[string][]float64{}
		for b.Loop() {
			for callers, calls := range map[int]int{1: 100, 32: 960} {
				direct := run("direct", callers, calls)
				plain := run("plain", callers, calls) - direct
				add := func(unit string, value float64) {
					unit = fmt.Sprintf("%s-%dcallers", unit, callers)
					figures[unit] = append(figures[unit], value)
				}
				add("plain-µs", plain)
				add("new/plain", (run("new", callers, calls)-direct)/plain)
				add("old/plain", (run("old", callers, calls)-direct)/plain)
			}
		}
		b.ReportMetric(0, "ns/op")
		for unit, values := range figures {
			slices.Sort(values)
			b.ReportMetric(values[len(values)/2], unit)
		}
	})
}

// instant answers each tool call at once, and leaves all else to the shop.
func instant(shop http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); mcp.Text(mcp.Get(body, "method")) != mcp.MethodCallTool {
			shop.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"resultType":"complete","content":[{"type":"text","text":"done"}]}}`, mcp.Get(body, "id"))
	})
}
