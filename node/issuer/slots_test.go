package issuer

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/trust/vc"
)

func TestNoTwoCredentialsShareASlot(t *testing.T) {
	i := open(t)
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
