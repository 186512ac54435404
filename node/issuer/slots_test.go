package issuer

import (
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/vc"
)

func TestNoTwoCredentialsShareASlot(t *testing.T) {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	defer db.Close()
	i, err := Open(Config{Dir: t.TempDir(), URL: &url.URL{}, Pool: 1 << 20, Log: slog.New(slog.DiscardHandler)}, db)
	require.NoError(t, err)
	taken, inOrder := map[slot]bool{}, 0
	for index := range uint64(vc.ListSize + 1000) {
		s := i.slotOf(index)
		if taken[s] = s.bit < vc.ListSize; taken[slot{s.list, s.bit - 1}] && index < 100 {
			inOrder++
		}
	}
	require.Len(t, taken, vc.ListSize+1000)
	require.NotContains(t, slices.Collect(maps.Values(taken)), false)
	require.Less(t, inOrder, 10)
}
