package bench

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust/scan"
)

// size is what a store is filled with. The small one still fills a page of each list.
type size struct{ agents, entries int }

// sheet is the measures of one store.
type sheet struct {
	start      time.Duration
	idle, busy int64
	times      map[string]time.Duration // by route or command
}

// wholeStore lists what reads everything by design.
var wholeStore = []string{"GET /v1/admin/fsck", "GET /v1/admin/journal/verify"}

func large(p *testnet.Play) {
	small, big := measure(p, size{1000, 25_000}), measure(p, size{100_000, 1_000_000})
	var grown []string
	for _, name := range slices.Sorted(maps.Keys(small.times)) {
		p.Say("%10s %10s  %s", small.times[name], big.times[name], name)
		if big.times[name] > 2*small.times[name]+5*time.Millisecond && !slices.Contains(wholeStore, name) {
			grown = append(grown, name)
		}
	}
	p.Claim("no route or command grows with history", len(grown) == 0, "%d of %d took over twice as long %v", len(grown), len(small.times), grown)
	p.Claim("a node starts within 200 ms", max(small.start, big.start) <= 200*time.Millisecond, "%s, and %s when large", small.start, big.start)
	p.Claim("an idle node stays under 60 MB", small.idle < 60e6, "%d MB", small.idle/1e6)
	p.Claim("the large one stays under 300 MB", big.busy < 300e6,
		"%d MB idle, and %d MB after all these", big.idle/1e6, big.busy/1e6)
}

func measure(p *testnet.Play, s size) (m sheet) {
	p.Say("Filling a store with %d agents and %d journal entries.", s.agents, s.entries)
	c := p.Loopback()
	n := testnet.Must(c.Add(p.Ctx))
	fill(p, n, s)
	c.Program = p.Program
	m.start = median(5, func() time.Duration {
		testnet.Check(n.Stop())
		return timed(func() { testnet.Check(n.Start(p.Ctx)) })
	})
	p.Wait(5 * time.Second)
	m.idle, m.times = testnet.Must(n.Memory(p.Ctx)), map[string]time.Duration{}

	agent := func() string { return fmt.Sprint("agent-", p.Rand.IntN(s.agents)) }
	call := func(name, method, path string, body func() any) {
		m.times[name] = median(9, func() time.Duration {
			return timed(func() { testnet.Must(n.Admin.Raw(p.Ctx, method, strings.ReplaceAll(path, "{id}", agent()), body())) })
		})
	}
	routes := readable(p, n, agent())
	for _, path := range routes {
		if name := "GET " + path; !slices.Contains(wholeStore, name) {
			call(name, http.MethodGet, path, func() any { return nil })
		}
	}
	type fields = map[string]string
	call("POST /v1/verify", http.MethodPost, "/v1/verify", func() any { return fields{"agent": agent()} })
	call("POST /v1/agents", http.MethodPost, "/v1/agents", func() any { return fields{"name": fmt.Sprint("new-", p.Rand.Uint64())} })
	call("POST /v1/agents/{id}/status", http.MethodPost, "/v1/agents/{id}/status", func() any { return fields{"status": "suspended"} })
	for _, line := range []string{"status", "peers", "feed", "agent list", "approvals", "journal", "journal report", "tools", "suspend {id}"} {
		m.times["surety "+line] = median(3, func() time.Duration {
			args := append(strings.Fields(strings.ReplaceAll(line, "{id}", agent())), "--dir", n.Config.Dir)
			return timed(func() { testnet.Check(exec.CommandContext(p.Ctx, p.Program, args...).Run()) })
		})
	}
	m.busy = testnet.Must(n.Memory(p.Ctx))
	for _, name := range wholeStore {
		m.times[name] = timed(func() { testnet.Must(n.Admin.Raw(p.Ctx, http.MethodGet, strings.TrimPrefix(name, "GET "), nil)) })
	}
	testnet.Check(n.Stop())
	return m
}

// readable returns the GET routes of the OpenAPI document that answer for a plain agent.
func readable(p *testnet.Play, n *testnet.Node, agent string) (paths []string) {
	var document struct {
		Paths map[string]map[string]jsontext.Value `json:"paths"`
	}
	testnet.Check(json.Unmarshal(testnet.Must(n.Admin.Raw(p.Ctx, http.MethodGet, "/openapi.json", nil)), &document))
	for path, operations := range document.Paths {
		if operations["get"] == nil || slices.Contains(wholeStore, "GET "+path) {
			continue
		}
		path = strings.ReplaceAll(path, "{n}", "5000")
		if _, err := n.Admin.Raw(p.Ctx, http.MethodGet, strings.ReplaceAll(path, "{id}", agent), nil); err == nil {
			paths = append(paths, path)
		}
	}
	return append(paths, "/metrics", "/status/revocation/0", "/.well-known/did.jsonl")
}

// fill writes the journal at one pace, so the small store has nine days of it and the large a year.
func fill(p *testnet.Play, n *testnet.Node, s size) {
	var writers errgroup.Group
	writers.SetLimit(32)
	for i := range s.agents {
		writers.Go(func() error {
			_, err := n.Local.Registry.Register(p.Ctx, registry.Request{Name: fmt.Sprint("agent-", i)})
			return err
		})
	}
	testnet.Check(writers.Wait())
	const perDay, batch = 2750, 1000
	entries, now := make([]journal.Entry, batch), time.Now()
	for done := 0; done < s.entries; done += batch {
		for i := range entries {
			age := time.Duration(s.entries-done-i) * (24 * time.Hour / perDay)
			call, hash := fmt.Sprintf("%016x-%d", done, i), bytes.Repeat([]byte{byte(i)}, 32)
			entries[i] = journal.Entry{
				Event: journal.Call, Time: now.Add(-age), Call: call, Server: "shop", Tool: fmt.Sprint("tool_", p.Rand.IntN(20)),
				Class: scan.Read, Decision: journal.Allowed, Outcome: journal.OK, Arguments: hash, Result: hash,
			}
		}
		testnet.Check(n.Local.DB.Update(func(tx *store.Tx) error { return n.Local.Keeper.Journal.Append(tx, entries...) }))
	}
}

func timed(fn func()) time.Duration {
	began := time.Now()
	fn()
	return time.Since(began).Round(100 * time.Microsecond)
}

func median(count int, sample func() time.Duration) time.Duration {
	samples := make([]time.Duration, count)
	for i := range samples {
		samples[i] = sample()
	}
	return quantile(samples, 0.5)
}
