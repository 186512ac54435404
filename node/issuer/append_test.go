package issuer

import (
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
)

func open(t *testing.T) *Issuer {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	i, err := Open(Config{Dir: t.TempDir(), URL: &url.URL{}, Pool: 1 << 20, Log: slog.New(slog.DiscardHandler)}, db)
	require.NoError(t, err)
	return i
}

func TestEachOfManyAppendsIsDurableOrFailsAlone(t *testing.T) {
	const callers = 3 * feed.MaxEntries
	i := open(t)
	close(i.ready)
	var wg sync.WaitGroup
	for n := range callers {
		wg.Go(func() {
			if n%3 == 0 {
				assert.ErrorContains(t, i.Append(t.Context(), feed.Entry{Kind: feed.KindRevoke, Subject: "nobody"}), "cannot be the subject")
				return
			}
			subject := canon.Sum(fmt.Append(nil, n))
			assert.NoError(t, i.Append(t.Context(), feed.Entry{Kind: feed.KindRevoke, Subject: string(subject)}))
			facts, err := i.Feeds.Facts(i.Feeds.Self(), subject)
			assert.NoError(t, err)
			assert.NotNil(t, facts.Revoked)
		})
	}
	wg.Wait()
	require.EqualValues(t, callers/3*2, i.Feeds.Mark(i.Feeds.Self()).Size)
}
