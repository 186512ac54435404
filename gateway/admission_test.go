package gateway

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/scan"
)

// BenchmarkAdmit times the node's part of a durable action, with 32 callers.
func BenchmarkAdmit(b *testing.B) {
	db, err := store.Open(b.TempDir())
	require.NoError(b, err)
	defer db.Close()
	k, err := OpenKeeper(journal.Config{DB: db}, slog.New(slog.DiscardHandler))
	require.NoError(b, err)
	line := k.Link()
	_, err = line.Attach(b.Context(), Run{ID: "run", Server: "notes", Policy: []byte(`{"actions_per_period": 1e9, "rate_per_minute": 1e9}`)})
	require.NoError(b, err)
	call := Call{ID: "run-1", Tool: Tool{Name: "write_note", Fingerprint: "v1", Class: scan.Write}, Arguments: []byte(`{"text":"hello","path":"notes/today.md"}`)}
	b.SetParallelism(16)
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if a, err := line.Admit(b.Context(), call); a.Decision != journal.Allowed {
				b.Error(a.Reason, err)
			}
		}
	})
}
