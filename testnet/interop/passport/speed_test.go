package passport_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/vc"
)

// perCPUSecond runs work count times. CPU time, garbage collection included, is
// what a busy machine disturbs least.
func perCPUSecond(b *testing.B, count int, work func(i int) error) float64 {
	self, err := process.NewProcess(int32(os.Getpid()))
	require.NoError(b, err)
	used := func() float64 {
		times, err := self.Times()
		require.NoError(b, err)
		return times.User + times.System
	}
	began := used()
	for i := range count {
		if err := work(i); err != nil {
			b.Fatal(err)
		}
	}
	return float64(count) / (used() - began)
}

// BenchmarkCredentials races @digitalbazaar/vc on credentials that each see once. Run it with -cpu 1.
func BenchmarkCredentials(b *testing.B) {
	const ours, theirs, warm = 30_000, 3000, 2000
	key, now := proof.SecretKey{1}, time.Now()
	node, err := did.NewNode(proof.SecretKey{2}, "a.example", key.Public(), now)
	require.NoError(b, err)
	draft := func(issuer string, i int) vc.Draft {
		return vc.Draft{
			Issuer: issuer, From: now, Until: now.Add(time.Hour), Claims: trust.DomainControl{ID: fmt.Sprint("did:web:agent", i, ".example"), Host: "agent.example"},
			Status: []vc.StatusEntry{vc.NewStatusEntry(vc.Revocation, "https://a.example/status/revocation/0", i)},
		}
	}
	for b.Loop() {
		signer, credentials := node.Signer(key), make([][]byte, ours)
		issue := perCPUSecond(b, ours, func(i int) (err error) {
			credentials[i], err = draft(node.DID(), i).Sign(signer)
			return err
		})
		verify := perCPUSecond(b, ours, func(i int) error {
			_, err := vc.Verify(credentials[i], node, nil, now)
			return err
		})
		var texts []string
		for i := range theirs + warm {
			data, err := draft(did.Key(key.Public()), i).Sign(did.KeySigner(key))
			require.NoError(b, err)
			texts = append(texts, string(data))
		}
		other := peer[map[string]float64](b, "race", object{"credentials": texts, "warm": warm})
		for unit, value := range map[string]float64{
			"bytes": float64(len(credentials[0])), "verify/s": verify, "issue/s": issue, "their-verify/s": other["verify"], "their-issue/s": other["issue"],
			"verify-ratio": verify / other["verify"], "issue-ratio": issue / other["issue"],
		} {
			b.ReportMetric(value, unit)
		}
	}
}

// BenchmarkVerifyAtScale asks a node with 100 agents and one with 100,000, in
// turn, about an agent drawn at random. Run it with -benchtime 5000x.
func BenchmarkVerifyAtScale(b *testing.B) {
	var nodes []*testnet.Node
	var agents [][]did.SCID
	for _, count := range []int{100, 100_000} {
		n, ids := startNode(b, ""), make([]did.SCID, count)
		var group errgroup.Group
		group.SetLimit(64)
		for i := range ids {
			group.Go(func() error {
				registered, err := n.Local.Registry.Register(b.Context(), registry.Request{Name: strconv.Itoa(i)})
				ids[i] = registered.ID
				return err
			})
		}
		require.NoError(b, group.Wait())
		call[object](b, n, http.MethodGet, "/status/revocation/0", nil) // lets the node catch up
		nodes, agents = append(nodes, n), append(agents, ids)
	}
	var times [2][]time.Duration
	for b.Loop() {
		for i, n := range nodes {
			req, began := api.VerifyRequest{Agent: string(agents[i][rand.IntN(len(agents[i]))])}, time.Now()
			require.True(b, call[api.Verified](b, n, http.MethodPost, "/v1/verify", req).Accepted)
			times[i] = append(times[i], time.Since(began))
		}
	}
	median := func(i int) float64 {
		return float64(slices.Sorted(slices.Values(times[i]))[len(times[i])/2].Microseconds())
	}
	b.ReportMetric(median(0), "µs-with-100")
	b.ReportMetric(median(1), "µs-with-100000")
	b.ReportMetric(median(1)/median(0), "ratio")
}
