package journal

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSearchPagesBackThroughEveryMatch(t *testing.T) {
	r := open(t, 0)
	r.fill(`Воз"врат`, 6)
	r.fill("filler", 2*maxSearched)
	r.fill(`Воз"врат`, 6)
	const last = 2*maxSearched + 12
	all := func(q Query) (numbers []uint64, requests int) {
		for {
			found, err := r.Search(q)
			require.NoError(t, err)
			require.LessOrEqual(t, len(found.Entries), q.Limit)
			for _, e := range found.Entries {
				numbers = append(numbers, e.N)
			}
			if requests++; found.Next == 0 {
				return numbers, requests
			}
			q.Before = found.Next
		}
	}

	numbers, requests := all(Query{Words: []string{`воз"ВРАТ1`, "allowed"}, Limit: 50})
	require.Equal(t, []uint64{last - 1, last - 4, 5, 2}, numbers)
	require.Greater(t, requests, 1, "one request reads only a stretch")

	numbers, requests = all(Query{After: last - 6, Limit: 3})
	require.Equal(t, []uint64{last, last - 1, last - 2, last - 3, last - 4, last - 5}, numbers)
	require.Equal(t, 2, requests)

	numbers, _ = all(Query{Words: []string{"decision"}, Before: 100, Limit: 50})
	require.Empty(t, numbers, "the name of a field is no match")
}
