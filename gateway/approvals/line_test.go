package approvals

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/scan"
	"github.com/surety-network/surety/trust/settings"
)

func TestRequestsArePagedOldestFirst(t *testing.T) {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	defer db.Close()
	now, ids := time.Now(), []string{"old"}
	old := Request{ID: "old", State: Pending, Class: scan.Pay, Claim: Claim{Key: "k"}, Created: now.Add(-time.Minute), Expires: now.Add(time.Hour)}
	require.NoError(t, requests.Write(db, old.Key, old)) // as a store without the line has it
	require.NoError(t, Prepare(db))

	require.NoError(t, db.Update(func(tx *store.Tx) error {
		for i := range 7 {
			r := Request{Class: scan.Pay, Claim: NewClaim(Subject{Server: "s"}, fmt.Append(nil, i), ""), Lifetime: settings.Seconds(time.Minute)}
			r, err := Open(tx, now.Add(time.Duration(i)), r)
			require.NoError(t, err)
			switch i {
			case 2:
				require.NoError(t, r.Answer(tx, now, Denied, ""))
			case 3:
				require.NoError(t, r.Close(tx))
				_, err = Find(tx, now, r.ID)
				require.ErrorIs(t, err, ErrNotFound)
			default:
				ids = append(ids, r.ID)
			}
		}
		var seen []string
		for after, pages := "", 0; pages == 0 || after != ""; pages++ {
			var page []Request
			page, after, err = Page(tx, now, true, after, 3)
			require.NoError(t, err)
			require.Len(t, page, 3)
			for _, r := range page {
				seen = append(seen, r.ID)
			}
		}
		require.Equal(t, ids, seen)
		waiting, err := Waiting(tx, now)
		require.NoError(t, err)
		require.Equal(t, 6, waiting)
		expired, err := Expired(tx, now.Add(2*time.Minute))
		require.Len(t, expired, 6)
		return err
	}))
}
