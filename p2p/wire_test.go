package p2p

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

var someone = "Qm" + strings.Repeat("a", 44)

// offline returns a running network with no sockets.
func offline(t testing.TB) *Network {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	f, err := feeds.Open(db, did.SCID(someone), feeds.DefaultPool)
	require.NoError(t, err)
	n, err := Open(Config{Offline: true}, proof.SecretKey{1}, db, f, nil, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, n.Close())
		require.NoError(t, db.Close())
	})
	return n
}

func FuzzRequest(f *testing.F) {
	n := offline(f)
	for _, op := range []op{opMarks, opPull, opHold, opRecords, opCosign, opAsk} {
		f.Add([]byte(`{"op":"` + string(op) + `","issuer":"` + someone + `","marks":[{"issuer":"` + someone + `","size":3}],"cids":["x"],"question":{}}`))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var req request
		if err := decode(data, &req); err != nil {
			require.ErrorIs(t, err, errMalformed)
			return
		}
		_ = n.answer(t.Context(), "peer", req, func(r reply) error {
			sent, err := json.Marshal(r)
			require.NoError(t, err)
			require.NoError(t, decode(sent, new(reply)), "what a node sends, a node reads")
			return nil
		})
		require.Empty(t, n.feeds.Issuers(), "no request stores anything")
	})
}

func FuzzReply(f *testing.F) {
	n := offline(f)
	f.Add([]byte(`{"update":{"issuer":"` + someone + `","did_log":"{}","segment":{"head":"","span":{"start":1,"entries":["AA=="]}},"orders":["{}"]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var r reply
		if decode(data, &r) == nil {
			_ = newPullRun(n, "peer", append(r.Marks, n.feeds.Mark(n.feeds.Self())), nil).take(t.Context(), r)
		}
		require.Empty(t, n.feeds.Issuers(), "nothing unsigned is stored")
	})
}

func FuzzGossip(f *testing.F) {
	n := offline(f)
	f.Add([]byte(`{"issuer":"` + someone + `","did_log":"{}","segment":{"head":""}}`))
	f.Add([]byte(`{"issuer":"` + someone + `","orders":["{}"]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		result := n.gossip.validate(t.Context(), "peer", &pubsub.Message{Message: &pb.Message{Data: data}})
		require.NotEqual(t, pubsub.ValidationAccept, result, "nothing unsigned is relayed")
	})
}
