package pins

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/scan"
)

func TestServersArePagedAndOnlyReadWhenUsed(t *testing.T) {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	defer db.Close()
	for _, name := range []string{"a", "ab", "b", "c"} { // as a store without the rows has them
		s := blank(name, 1)
		s.Tools["t"] = Tool{Pinned: Definition{Fingerprint: "1", Class: scan.Read, Raw: []byte("{}")}}
		require.NoError(t, servers.Write(db, name, s))
	}
	b, err := Open(db)
	require.NoError(t, err)
	edit := func(name string, fn func(*Server)) {
		require.NoError(t, db.Update(func(tx *store.Tx) error {
			_, err := b.Edit(tx, name, func(s *Server) error { fn(s); return nil })
			return err
		}))
	}
	list := func() (names []string) {
		for after := ""; names == nil || after != ""; {
			var page []Summary
			page, after, err = b.Page(after, 1)
			require.NoError(t, err)
			names = append(names, page[0].Name)
		}
		return names
	}
	edit("c", func(s *Server) { s.Flag("x", 1, 1, time.Hour, time.Now()) })
	edit("b", func(s *Server) { s.forget() })

	b, err = Open(db)
	require.NoError(t, err)
	require.Equal(t, []string{"c", "a", "ab"}, list())
	require.Equal(t, "c", b.Alarmed("x", time.Time{}))
	require.Zero(t, b.inUse.Len())
	found, err := b.Find("a")
	require.NoError(t, err)
	require.Contains(t, found.Tools, "t")
	_, err = b.Find("")
	require.ErrorContains(t, err, "could be a or ab")

	edit("c", func(s *Server) { s.unfreeze() })
	require.Equal(t, []string{"a", "ab", "c"}, list())
	require.Empty(t, b.Alarmed("x", time.Time{}))
}
