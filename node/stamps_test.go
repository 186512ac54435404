package node_test

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/stamps"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust/merkle"
	"github.com/surety-network/surety/trust/ots"
)

// newCalendar follows the protocol of an OpenTimestamps calendar. Once mined is
// set, every commitment is in block 100, whose Merkle root is its hash.
func newCalendar(t *testing.T, mined *atomic.Bool) string {
	var commitments sync.Map
	mux := http.NewServeMux()
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	mux.HandleFunc("POST /digest", func(w http.ResponseWriter, r *http.Request) {
		digest, _ := io.ReadAll(r.Body)
		commitment := sha256.Sum256(append(digest, "salt"...))
		commitments.Store(hex.EncodeToString(commitment[:]), true)
		size := byte(len(web.URL))
		_, _ = w.Write(slices.Concat([]byte("\xf0\x04salt\x08\x00\x83\xdf\xe3\x0d\x2e\xf9\x0c\x8e"), []byte{size + 1, size}, []byte(web.URL)))
	})
	mux.HandleFunc("GET /timestamp/{commitment}", func(w http.ResponseWriter, r *http.Request) {
		if _, known := commitments.Load(r.PathValue("commitment")); !known || !mined.Load() {
			http.Error(w, "Pending confirmation in Bitcoin blockchain", http.StatusNotFound)
			return
		}
		_, _ = io.WriteString(w, "\x08\x00\x05\x88\x96\x0d\x73\xd7\x19\x01\x01\x64")
	})
	return web.URL
}

func TestTimestamps(t *testing.T) {
	t.Parallel()
	var mined atomic.Bool
	n := startNetwork(t, 1)[0]
	bot := enrol(t, n, "bot")
	_, err := n.Admin.Raw(t.Context(), http.MethodPost, "/v1/admin/anchor", nil)
	require.ErrorContains(t, err, "timestamps are off")

	broken := httptest.NewServer(http.NotFoundHandler())
	defer broken.Close()
	require.NoError(t, n.Stop())
	n.Config.Calendars, n.Config.AllowPrivateTargets = []string{broken.URL, newCalendar(t, &mined)}, false
	require.NoError(t, n.Start(t.Context()))
	var stamp stamps.Record
	latest := func(n *testnet.Node) bool {
		page, err := client.Get[api.StampPage](t.Context(), n.Client(""), "/v1/anchors")
		if err == nil && len(page.Anchors) == 1 {
			stamp = page.Anchors[0]
		}
		return stamp.ID != ""
	}
	soon(t, func() bool { return latest(n) })
	for _, blocks := range []int{0, 1} {
		mined.Store(blocks > 0)
		admin[struct{}](t, n, "/v1/admin/anchor/upgrade", nil)
		latest(n)
		require.Len(t, stamp.Anchors, blocks)
	}

	get := func(name string) []byte {
		data, err := n.Client("").Raw(t.Context(), http.MethodGet, "/v1/anchors/"+stamp.ID+"/"+name, nil)
		require.NoError(t, err)
		return data
	}
	proof, err := ots.ParseFile(get("head.txt.ots"))
	require.NoError(t, err)
	require.Equal(t, ots.New(get("head.txt")).Message, proof.Message)
	require.EqualValues(t, 100, proof.Anchors()[0].Height)

	credential := judged(t, n, bot.ID, nil).Attestations[0].ID
	in, err := client.Get[api.Included](t.Context(), n.Client(""), "/v1/credentials/"+string(credential)+"/inclusion")
	require.NoError(t, err)
	require.Equal(t, stamp.Head, in.Head)
	head, err := merkle.ParseNote(in.Head)
	require.NoError(t, err)
	require.Contains(t, in.Entry, string(credential))
	require.NoError(t, head.VerifyInclusion(in.Index, merkle.LeafHash([]byte(in.Entry)), in.Path))
}
