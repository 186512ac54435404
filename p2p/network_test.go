package p2p_test

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/transport/websocket"
	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/fabric"
	"github.com/surety-network/surety/testnet/forge"
	"github.com/surety-network/surety/testnet/outside"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
)

// cluster starts nodes on loopback and fails the test if it cannot.
type cluster struct {
	*testnet.Cluster
	t *testing.T
}

func newCluster(t *testing.T) cluster {
	t.Parallel()
	c := &testnet.Cluster{Dir: t.TempDir()}
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return cluster{c, t}
}

func (c cluster) add(options ...testnet.Option) *testnet.Node {
	n, err := c.Add(c.t.Context(), options...)
	require.NoError(c.t, err)
	return n
}

func (c cluster) until(what string, holds func() bool) {
	c.t.Helper()
	require.Eventually(c.t, holds, time.Minute, 5*time.Millisecond, what)
}

func listen(addr string) testnet.Option {
	return func(n *testnet.Node) { n.Config.Network.Listen = []string{addr} }
}

func peers(n *testnet.Node) int { return n.Local.Network.Presence().Peers }

func follows(n, issuer *testnet.Node) bool {
	want := issuer.Local.Feeds.Mark(issuer.ID).Size
	return want > 0 && n.Local.Feeds.Mark(issuer.ID).Size == want
}

func lists(n, other *testnet.Node) bool {
	_, listed, _ := n.Local.Directory.Get(other.ID, time.Now())
	return listed
}

func TestNodesThatKnowOnePeerFindTheRest(t *testing.T) {
	c := newCluster(t)
	nodes := []*testnet.Node{c.add(), c.add(), c.add(), c.add()}
	c.until("all are connected", func() bool { return !slices.ContainsFunc(nodes, func(n *testnet.Node) bool { return peers(n) < 3 }) })
	c.until("the last has checked the first", func() bool {
		l, _, _ := nodes[3].Local.Directory.Get(nodes[0].ID, time.Now())
		return l.Verified.Signature && l.Verified.Domain && l.Verified.Reachable
	})
	_, listed, err := nodes[3].Local.Directory.Get(nodes[0].ID, time.Now().Add(directory.Validity))
	require.NoError(t, err)
	require.False(t, listed, "cards expire")

	c.until("it lists all", func() bool {
		return !slices.ContainsFunc(nodes, func(n *testnet.Node) bool { return !lists(nodes[3], n) })
	})
	page, err := client.Get[api.Orchestrators](t.Context(), nodes[3].Admin, "/v1/orchestrators?from=3&limit=2")
	require.NoError(t, err)
	require.Equal(t, []int{4, 1}, []int{page.Total, len(page.Orchestrators)})
}

func TestEachTransportCarriesAFeed(t *testing.T) {
	for _, addr := range []string{"/tcp/0", "/udp/0/quic-v1", "/tcp/0/ws"} {
		t.Run(addr, func(t *testing.T) {
			c := newCluster(t)
			a, b := c.add(listen("/ip4/127.0.0.1"+addr)), c.add(listen("/ip4/127.0.0.1"+addr))
			c.until("each has the other's feed", func() bool { return follows(a, b) && follows(b, a) })
		})
	}
}

func TestWebSocketOverTLS(t *testing.T) {
	c, issued := newCluster(t), httptest.NewTLSServer(nil)
	issued.Close()
	trusting := issued.Client().Transport.(*http.Transport).TLSClientConfig
	a := c.add(listen("/ip4/127.0.0.1/tcp/0/tls/ws"), func(n *testnet.Node) {
		n.Config.Network.TLS = &tls.Config{Certificates: issued.TLS.Certificates}
	})
	b := c.add(listen("/ip4/127.0.0.1/tcp/0/ws"), func(n *testnet.Node) {
		n.Config.Network.Transports = libp2p.Transport(websocket.New, websocket.WithTLSClientConfig(trusting))
	})
	require.Contains(t, a.Addr, "/tls/ws")
	c.until("it has the feed", func() bool { return follows(b, a) })
}

func TestSavedPeersAreRedialled(t *testing.T) {
	c := newCluster(t)
	a, b := c.add(), c.add()
	c.until("the peer is saved", a.Local.Network.Joined)
	require.NoError(t, c.Close())
	b.Config.Network.Join = nil
	require.NoError(t, a.Start(t.Context()))
	require.NoError(t, b.Start(t.Context()))
	c.until("they meet again", func() bool { return peers(a) == 1 })
}

func TestAPrivateNetworkAdmitsOnlyItsList(t *testing.T) {
	c := newCluster(t)
	member, stranger := c.add(), c.add(testnet.Join())
	private := c.add(testnet.Join(member), func(n *testnet.Node) {
		n.Config.Network.Allow = []string{member.Local.Network.Presence().PeerID}
	})
	c.until("the member is in", func() bool { return follows(member, private) })
	require.Error(t, stranger.Local.Network.Reach(t.Context(), private.ID, []string{private.Addr}))
	require.Error(t, private.Local.Network.Reach(t.Context(), stranger.ID, []string{stranger.Addr}))
}

func TestSearchFindsNodesByCategoryAndPack(t *testing.T) {
	c, pack := newCluster(t), string(canon.Sum(nil))
	c.add()
	wanted := c.add(func(n *testnet.Node) { n.Config.Categories, n.Config.Packs = []string{"Refunds"}, []string{pack} })
	c.add(func(n *testnet.Node) { n.Config.Categories = []string{"delivery"} })
	seeker := c.add()
	for _, filter := range []directory.Filter{{Category: "refunds"}, {Pack: pack}} {
		c.until("it is found", func() bool {
			found, _ := client.Post[api.Orchestrators](t.Context(), seeker.Admin, "/v1/admin/search", filter)
			return len(found.Orchestrators) == 1 && found.Orchestrators[0].ID == wanted.ID
		})
	}
}

func TestUnlistedAndLeaving(t *testing.T) {
	c := newCluster(t)
	a := c.add()
	health, err := a.Health(t.Context())
	require.NoError(t, err)
	require.Contains(t, health.Hint, "--join")

	leaver, unlisted := c.add(), c.add(func(n *testnet.Node) { n.Config.Unlisted = true })
	c.until("the unlisted node follows", func() bool { return lists(unlisted, a) && lists(a, leaver) && peers(a) == 2 })
	require.NotContains(t, a.Local.Feeds.Issuers(), unlisted.ID)
	health, err = unlisted.Health(t.Context())
	require.NoError(t, err)
	require.Contains(t, health.Hint, "--unlisted")

	holders, err := client.Post[p2p.Holders](t.Context(), leaver.Admin, "/v1/admin/leave", nil)
	require.NoError(t, err)
	require.Positive(t, holders.Holding)
	c.until("its card is gone", func() bool { return !lists(a, leaver) && peers(leaver) == 0 })
}

func TestABacklogPastAnyMessageArrivesWhole(t *testing.T) {
	c := newCluster(t)
	a, b, last := c.add(), c.add(), c.add()
	for batch := range 20 { // 3 MB, written before anyone is sure to listen
		var entries []feed.Entry
		for i := range 500 {
			entries = append(entries, feed.Entry{Kind: feed.KindRevoke, Subject: string(canon.Sum(fmt.Append(nil, batch, "/", i))), Reason: strings.Repeat("x", feed.MaxText)})
		}
		require.NoError(t, a.Local.Issuer.Append(t.Context(), entries...))
	}
	c.until("all hold it", func() bool { return follows(b, a) && follows(last, a) })
	require.ErrorContains(t, a.Local.Issuer.Append(t.Context(), feed.Entry{Kind: feed.KindKey, Log: strings.Repeat("x", 2<<20)}), "at most")
}

func TestForgeriesAreNotRelayedAndSilenceTheirSender(t *testing.T) {
	c := newCluster(t)
	victim, beyond := c.add(), c.add()
	send := func(from *forge.Peer, tamper bool) feed.Update {
		u, err := forge.Newcomer()
		require.NoError(t, err)
		if tamper {
			u.Segment.Span.Entries[0] = bytes.ToUpper(u.Segment.Span.Entries[0])
		}
		data, err := json.Marshal(u)
		require.NoError(t, err)
		require.NoError(t, from.Gossip(t.Context(), data))
		return u
	}
	dial := func() *forge.Peer {
		p, err := forge.Dial(t.Context(), victim.Addr)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, p.Close()) })
		return p
	}
	forger, honest := dial(), dial()
	var forged []feed.Update
	for range 5 {
		forged = append(forged, send(forger, true))
	}
	c.until("the forger is scored out", func() bool { return victim.Local.Network.Presence().Ignored == 1 })
	forged = append(forged, send(forger, false))
	valid := send(honest, false)
	c.until("a valid newcomer gets through", func() bool { return beyond.Local.Feeds.Mark(valid.Issuer).Size > 0 })
	for _, u := range forged {
		require.NotContains(t, append(victim.Local.Feeds.Issuers(), beyond.Local.Feeds.Issuers()...), u.Issuer)
	}
}

func TestGarbageOnTheSyncProtocolBansItsSender(t *testing.T) {
	c := newCluster(t)
	victim := c.add()
	p, err := forge.Dial(t.Context(), victim.Addr)
	require.NoError(t, err)
	defer p.Close()
	info, err := peer.AddrInfoFromString(victim.Addr)
	require.NoError(t, err)
	s, err := p.NewStream(t.Context(), info.ID, "/surety/sync/1")
	require.NoError(t, err)
	_, err = s.Write([]byte{0xff, 0xff, 0xff, 0x7f}) // announces 256 MiB
	require.NoError(t, err)
	c.until("it is dropped", func() bool { return len(victim.Local.Network.Host().Network().Peers()) == 0 })
	require.ErrorContains(t, victim.Local.Network.Host().Connect(t.Context(), peer.AddrInfo{ID: p.ID()}), "gater")
}

// TestMDNS runs itself again in a network namespace, so that its multicast reaches nobody else.
func TestMDNS(t *testing.T) {
	const inside = "IN_NAMESPACE"
	if os.Getenv(inside) == "" {
		t.Parallel()
		unshare := outside.Program(t, "unshare")
		setup := "ip link set lo up && ip link add v0 type veth peer name v1 && ip addr add 192.168.77.1/24 dev v0 && ip link set v0 up && ip link set v1 up"
		if out, err := exec.Command(unshare, "-rn", "sh", "-c", setup).CombinedOutput(); err != nil {
			outside.Missing(t, fmt.Errorf("no network namespace: %w: %s", err, out))
		}
		cmd := exec.Command(unshare, "-rn", "sh", "-c", setup+` && exec "$0" -test.run '^TestMDNS$'`, os.Args[0])
		cmd.Env = append(os.Environ(), inside+"=1")
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return
	}
	c, mdns := newCluster(t), func(n *testnet.Node) { n.Config.Network.MDNS = true }
	a, b := c.add(mdns), c.add(mdns, testnet.Join())
	c.until("they find each other", func() bool { return lists(a, b) && lists(b, a) })
}

func TestManyNodesBehindOneAddress(t *testing.T) {
	t.Parallel()
	_, err := testnet.Scenario{Simulated: true, Script: func(p *testnet.Play) {
		c := p.Simulated(time.Millisecond)
		strict := testnet.Must(c.Add(p.Ctx, func(n *testnet.Node) { n.Config.Network.ConnsPerIP = 4 }))
		usual := testnet.Must(c.Add(p.Ctx, testnet.Join()))
		office := c.Fabric.Add(fabric.Cone)
		for range 20 {
			h := testnet.Must(libp2p.New(office.Transport(), libp2p.NoListenAddrs, libp2p.DisableMetrics()))
			p.Cleanup(h.Close)
			testnet.Check(h.Connect(p.Ctx, *testnet.Must(peer.AddrInfoFromString(usual.Addr))))
			_ = h.Connect(p.Ctx, *testnet.Must(peer.AddrInfoFromString(strict.Addr)))
		}
		p.Until("the limit is kept and shown", time.Second, func() bool {
			return len(strict.Local.Network.Host().Network().Peers()) == 4 && testnet.Must(strict.Health(p.Ctx)).Refused >= 16
		})
	}}.Run(t.Context(), testnet.Stage{})
	require.NoError(t, err)
}
