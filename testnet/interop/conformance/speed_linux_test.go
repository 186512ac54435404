package conformance

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/testnet/outside"
)

// BenchmarkGate times the built gate beside the bare proxies of ../shared/mcpbench.
// Each round runs the two in turn, and each figure is the median over the rounds:
//
//	go test -run '^$' -bench Gate -benchtime 5x ./testnet/interop/conformance
func BenchmarkGate(b *testing.B) {
	y := newYardstick(b)
	o := newOwner(b, outside.Surety(b))
	gate := func(o owner, policy string, rest ...string) []string {
		return append(o.argv("gate", "--policy", filepath.Join(y.source, policy+".json")), rest...)
	}
	b.Run("stdio", func(b *testing.B) {
		rounds(b, func() figures {
			bare, ours := y.load(b, "--", y.floor, y.upstream), y.load(b, append([]string{"--"}, gate(o, "reads", y.upstream)...)...)
			return figures{
				"p50-200B/bare":  ours.Cells[smallAlone].P50us / bare.Cells[smallAlone].P50us,
				"p50-100KB/bare": ours.Cells[largeAlone].P50us / bare.Cells[largeAlone].P50us,
				"p50-200B-µs":    ours.Cells[smallAlone].P50us,
				"p50-100KB-µs":   ours.Cells[largeAlone].P50us,
				"idle-MiB":       ours.IdleMiB,
				"peak-MiB":       ours.PeakMiB,
			}
		})
	})
	b.Run("start", func(b *testing.B) {
		brief := []string{"-time", "1ms", "-warmup", "0s", "-clients", "1", "--"}
		rounds(b, func() figures {
			direct, ours := y.load(b, append(brief, y.upstream)...), y.load(b, append(brief, gate(o, "reads", y.upstream)...)...)
			return figures{"added-ms": ours.StartMs - direct.StartMs}
		})
	})

	behind := serve(b, func(addr string) []string { return []string{y.upstream, "-http", addr} })
	for _, policy := range []string{"reads", "actions"} {
		b.Run("http-"+policy, func(b *testing.B) {
			rounds(b, func() figures {
				bare := y.loadHTTP(b, func(addr string) []string { return []string{y.floor, "-listen", addr, "-target", behind} })
				ours := y.loadHTTP(b, func(addr string) []string { return gate(o, policy, "--http", addr, "--url", behind) })
				return figures{
					"rate-200B/bare":  ours.Cells[smallMany].PerSecond / bare.Cells[smallMany].PerSecond,
					"rate-100KB/bare": ours.Cells[largeMany].PerSecond / bare.Cells[largeMany].PerSecond,
					"calls/s":         ours.Cells[smallMany].PerSecond,
					"peak-MiB":        ours.PeakMiB,
				}
			})
		})
	}

	b.Run("http-to-stdio", func(b *testing.B) {
		peer := outside.Program(b, "supergateway")
		rounds(b, func() figures {
			// It listens on every address, so it gets a network namespace.
			theirs := y.run(b, "unshare", "--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh",
				y.loader, "-url", "http://127.0.0.1:19001/mcp", "--", peer, "--stdio", "exec "+y.upstream,
				"--outputTransport", "streamableHttp", "--stateful", "--port", "19001", "--logLevel", "none")
			// Under one shell with the gate, the node's CPU time is counted too.
			ours := y.loadHTTP(b, func(addr string) []string {
				const script = `"$1" "$2" "$3" node --json --http 127.0.0.1:0 | { read -r _ && exec "$@"; }`
				return append([]string{"sh", "-c", script, "sh"}, gate(owner{o.surety, b.TempDir()}, "reads", "--http", addr, y.upstream)...)
			})
			return figures{"peer/cpu": theirs.Cells[smallMany].CPUus / ours.Cells[smallMany].CPUus, "cpu-µs": ours.Cells[smallMany].CPUus}
		})
	})
}

// figures are the measurements of one round, by unit.
type figures map[string]float64

func rounds(b *testing.B, round func() figures) {
	all := map[string][]float64{}
	for b.Loop() {
		for unit, value := range round() {
			all[unit] = append(all[unit], value)
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range all {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

// A yardstick is mcpbench's folder and its programs.
type yardstick struct{ source, loader, floor, upstream string }

func newYardstick(b *testing.B) yardstick {
	source, dir := outside.Shared(b, "mcpbench"), b.TempDir()
	out, err := exec.Command("go", "-C", source, "build", "-o", dir+"/", "./...").CombinedOutput()
	require.NoError(b, err, "%s", out)
	return yardstick{source, dir + "/load", dir + "/floor", dir + "/upstream"}
}

// A report is what one run of the load client prints.
type report struct {
	StartMs, IdleMiB, PeakMiB float64
	Cells                     [4]struct {
		P50us, PerSecond, CPUus float64
		Error                   string
	}
}

// The cells of a report: results of 200 B or 100 KB, for one caller or 32.
const (
	smallAlone = iota
	smallMany
	largeAlone
	largeMany
)

func (y yardstick) load(b *testing.B, args ...string) report {
	return y.run(b, append([]string{y.loader}, args...)...)
}

func (y yardstick) loadHTTP(b *testing.B, argv func(addr string) []string) report {
	addr := freeAddress(b)
	return y.load(b, append([]string{"-url", "http://" + addr + "/mcp", "--"}, argv(addr)...)...)
}

func (yardstick) run(b *testing.B, argv ...string) (r report) {
	cmd, _ := command(b, argv...)
	out, err := cmd.Output()
	require.NoError(b, err)
	require.NoError(b, json.Unmarshal(out, &r))
	for _, cell := range r.Cells {
		require.Empty(b, cell.Error)
	}
	return r
}
