package feeds_test

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/proof"
)

var start = time.Unix(1_800_000_000, 0)

// node is a store with feeds, and a clock that each write advances.
type node struct {
	*feeds.Feeds
	t   testing.TB
	db  *store.DB
	id  *did.Identity
	key proof.SecretKey
	now time.Time
}

// newNode makes the node with this number: the same number gives a twin.
func newNode(t testing.TB, number int, pool int64) *node {
	db, err := store.Open(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return onStore(t, db, number, pool)
}

func onStore(t testing.TB, db *store.DB, number int, pool int64) (n *node) {
	n = &node{t: t, db: db, key: did.Derive(proof.SecretKey{}, fmt.Sprint(number)), now: start}
	var err error
	n.id, err = did.NewNode(n.key, did.NoHost, n.key.Public(), start)
	require.NoError(t, err)
	n.Feeds, err = feeds.Open(db, n.id.SCID, pool)
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *store.Tx) error { return n.author().Begin(tx, n.id, start) }))
	return n
}

func (n *node) author() feeds.Author {
	return n.Author(func(proof.PublicKey) ed25519.PrivateKey { return n.key.Ed25519() })
}

// write appends entries and returns the updates that announce them.
func (n *node) write(entries ...feed.Entry) []feed.Update {
	before := n.Mark(n.Self())
	before.Version, n.now = 0, n.now.Add(time.Second)
	require.NoError(n.t, n.db.Update(func(tx *store.Tx) error { return n.author().Append(tx, n.now, entries...) }))
	return n.serve(before)
}

func (n *node) serve(have feed.Mark) (updates []feed.Update) {
	require.NoError(n.t, n.Serve(have, func(u feed.Update) error { updates = append(updates, u); return nil }))
	return updates
}

func (n *node) take(updates ...feed.Update) (err error) {
	for _, u := range updates {
		_, refused := n.Ingest(u, start.Add(time.Hour))
		err = errors.Join(err, refused)
	}
	return err
}

func (n *node) pull(from *node, issuer did.SCID) {
	require.NoError(n.t, n.take(from.serve(n.Mark(issuer))...))
}

func (n *node) facts(issuer *node, subject int) trust.Facts {
	facts, err := n.Facts(issuer.Self(), credential(subject))
	require.NoError(n.t, err)
	return facts
}

func credential(i int) canon.CID { return canon.Sum(fmt.Append(nil, i)) }

func entry(kind feed.Kind, subject int) feed.Entry {
	return feed.Entry{Kind: kind, Subject: string(credential(subject))}
}

func TestCopiesConvergeWhateverGossipLosesRepeatsOrReorders(t *testing.T) {
	source, follower, number := newNode(t, 0, feeds.DefaultPool), newNode(t, 1, feeds.DefaultPool), 1
	kinds := rapid.SampledFrom([]feed.Kind{feed.KindRevoke, feed.KindSuspend, feed.KindReinstate})
	rapid.Check(t, func(rt *rapid.T) {
		number++
		issuer := onStore(t, source.db, number, feeds.DefaultPool)
		var gossip []feed.Update
		for range rapid.IntRange(1, 5).Draw(rt, "writes") {
			gossip = append(gossip, issuer.write(
				entry(kinds.Draw(rt, "kind"), rapid.IntRange(0, 3).Draw(rt, "subject")),
				entry(kinds.Draw(rt, "kind"), rapid.IntRange(0, 3).Draw(rt, "subject")))...)
		}
		var asOf time.Time
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(gossip)-1), 0, 6).Draw(rt, "delivered") {
			require.NoError(rt, follower.take(gossip[i]))
			for _, data := range gossip[i].Segment.Span.Entries {
				if e, _ := feed.ParseEntry(data); e.Kind == feed.KindRevoke {
					facts, err := follower.Facts(issuer.Self(), canon.CID(e.Subject))
					require.NoError(rt, err)
					require.NotNil(rt, facts.Revoked, "a revocation holds at once, gap or no gap")
				}
			}
			now := follower.facts(issuer, 0).AsOf
			require.False(rt, now.Before(asOf), "time never goes back")
			asOf = now
		}
		follower.pull(issuer, issuer.Self())
		require.Equal(rt, issuer.Mark(issuer.Self()), follower.Mark(issuer.Self()))
		for subject := range 4 {
			want, got := issuer.facts(issuer, subject), follower.facts(issuer, subject)
			require.Equal(rt, want.Revoked != nil, got.Revoked != nil)
			if want.Revoked == nil {
				require.Equal(rt, want, got)
			}
		}
	})
}

func TestLongExpiredCredentialsLeaveTheIndex(t *testing.T) {
	const day = 24 * time.Hour
	n := newNode(t, 0, feeds.DefaultPool)
	for i, lasts := range []time.Duration{day, 90 * day, 365 * day} {
		n.write(feed.Entry{Kind: feed.KindCredential, Subject: string(n.Self()), CID: credential(i), Until: start.Add(lasts).Unix()})
	}
	require.NoError(t, n.Expire(start.Add(100*day)))
	left, err := n.Exhibits(n.Self(), n.Self(), start)
	require.NoError(t, err)
	require.Len(t, left, 2)
	require.Equal(t, credential(1), left[0].CID)
}

func TestABatchIsKeptInOrder(t *testing.T) {
	issuer, follower := newNode(t, 0, feeds.DefaultPool), newNode(t, 1, feeds.DefaultPool)
	require.NoError(t, follower.take(issuer.write(entry(feed.KindRevoke, 0))...))
	var batch []*feeds.Checked
	for _, entries := range [][]feed.Entry{nil, {entry(feed.KindSuspend, 1)}, {entry(feed.KindReinstate, 1), entry(feed.KindRevoke, 2)}} {
		checked, err := follower.Check(issuer.write(entries...)[0], issuer.now)
		require.NoError(t, err)
		require.Equal(t, entries == nil, checked.Renewal)
		batch = append(batch, checked)
	}
	outs, errs := follower.KeepAll(batch[1], batch[2], batch[0]) // a renewal waits, and so may come late
	require.NoError(t, errors.Join(errs...))
	require.False(t, outs[0].Behind || outs[1].Behind || outs[2].Behind)
	require.Equal(t, issuer.Mark(issuer.Self()), follower.Mark(issuer.Self()))
	require.Nil(t, follower.facts(issuer, 1).Suspended)
}

func TestWhatIsHeldIsNoNewsHoweverItIsWrapped(t *testing.T) {
	issuer, follower := newNode(t, 0, feeds.DefaultPool), newNode(t, 1, feeds.DefaultPool)
	require.NoError(t, follower.take(issuer.write(entry(feed.KindRevoke, 0))...))
	entries := make([]feed.Entry, feed.MaxEntries+2)
	for i := range entries {
		entries[i] = entry(feed.KindRevoke, i+1)
	}
	superseded := func(u feed.Update) bool {
		checked, err := follower.Check(u, issuer.now)
		require.NoError(t, err)
		require.False(t, checked.Renewal)
		_, err = follower.Keep(checked)
		require.NoError(t, err)
		return checked.Superseded
	}
	parts := issuer.write(entries...)
	require.Len(t, parts, 2)
	require.False(t, superseded(parts[0]))
	require.True(t, superseded(issuer.serve(feed.Mark{Issuer: issuer.Self(), Size: 2})[0]), "one new entry behind many old ones")
	require.False(t, superseded(parts[1]))
	require.True(t, superseded(parts[1]))
}

func TestARevocationHoldsBeforeItIsOnDisk(t *testing.T) {
	issuer, follower := newNode(t, 0, feeds.DefaultPool), newNode(t, 1, feeds.DefaultPool)
	require.NoError(t, follower.take(issuer.write(entry(feed.KindReinstate, 0))...))
	_, err := follower.Check(issuer.write(entry(feed.KindRevoke, 1))[0], issuer.now)
	require.NoError(t, err)
	require.NotNil(t, follower.facts(issuer, 1).Revoked)
}

func TestAHeadOverAGapIsNoSignOfFreshness(t *testing.T) {
	issuer, follower := newNode(t, 0, feeds.DefaultPool), newNode(t, 1, feeds.DefaultPool)
	first := issuer.write(entry(feed.KindReinstate, 0))
	asOf := issuer.now
	issuer.write(entry(feed.KindRevoke, 1))
	require.NoError(t, follower.take(append(first, issuer.write()...)...))
	require.True(t, follower.facts(issuer, 1).AsOf.Equal(asOf))
}

func TestOldHeadsRollNothingBackAfterARestart(t *testing.T) {
	issuer, follower := newNode(t, 0, feeds.DefaultPool), newNode(t, 1, feeds.DefaultPool)
	old := issuer.write(entry(feed.KindReinstate, 0))
	issuer.write(entry(feed.KindSuspend, 0))
	follower.pull(issuer, issuer.Self())
	var err error
	follower.Feeds, err = feeds.Open(follower.db, follower.Self(), feeds.DefaultPool)
	require.NoError(t, err)
	require.NoError(t, follower.take(old...))
	require.Equal(t, issuer.facts(issuer, 0), follower.facts(issuer, 0))
}

func TestAPartialCopyCanBePassedOn(t *testing.T) {
	issuer, middle, last := newNode(t, 0, feeds.DefaultPool), newNode(t, 1, feeds.DefaultPool), newNode(t, 2, feeds.DefaultPool)
	var entries []feed.Entry
	for i := range feed.MaxEntries + 9 {
		entries = append(entries, entry(feed.KindRevoke, i))
	}
	require.NoError(t, middle.take(issuer.write(entries...)[0]))
	last.pull(middle, issuer.Self())
	require.EqualValues(t, feed.MaxEntries, last.Mark(issuer.Self()).Size)
	require.NotNil(t, last.facts(issuer, 0).Revoked)
	require.Zero(t, last.facts(issuer, 0).AsOf)
}

func TestBranchesOfAnyLengthsProveAFork(t *testing.T) {
	issuer, twin := newNode(t, 0, feeds.DefaultPool), newNode(t, 0, feeds.DefaultPool)
	follower, later := newNode(t, 1, feeds.DefaultPool), newNode(t, 2, feeds.DefaultPool)
	issuer.write(entry(feed.KindRevoke, 0), entry(feed.KindRevoke, 1), entry(feed.KindRevoke, 2))
	follower.pull(issuer, issuer.Self())
	require.NoError(t, follower.take(twin.write(entry(feed.KindRevoke, 0), entry(feed.KindRevoke, 3))...))
	require.True(t, follower.facts(issuer, 3).Forked)
	require.NotNil(t, follower.facts(issuer, 3).Revoked)
	later.pull(follower, issuer.Self())
	require.True(t, later.facts(issuer, 3).Forked)
}

func TestNoOtherNodeCanClaimAnAgent(t *testing.T) {
	home, rogue, follower := newNode(t, 0, feeds.DefaultPool), newNode(t, 1, feeds.DefaultPool), newNode(t, 2, feeds.DefaultPool)
	id, err := keys.Seed{1}.Create(home.id.DID(), start)
	require.NoError(t, err)
	joined := feed.Entry{Kind: feed.KindAgent, Subject: string(id.SCID), Name: "bot", Log: string(id.Bytes())}
	require.NoError(t, follower.take(home.write(joined)...))
	require.NoError(t, follower.take(rogue.write(joined, feed.Entry{Kind: feed.KindRevoke, Subject: joined.Subject})...))
	agent, facts, err := follower.Agent(id.SCID)
	require.NoError(t, err)
	require.Equal(t, home.Self(), agent.Issuer)
	require.Nil(t, facts.Revoked)
}

func TestThePool(t *testing.T) {
	const pool = 40 * feeds.FeedCost
	follower, source := newNode(t, 0, pool), newNode(t, 1, feeds.DefaultPool)
	var admitted []*node
	for number := 2; ; number++ {
		stranger := onStore(t, source.db, number, feeds.DefaultPool)
		if err := follower.take(stranger.write(entry(feed.KindRevoke, 0))...); err != nil {
			require.ErrorIs(t, err, feeds.ErrFull)
			require.NoError(t, follower.Reserve([]did.SCID{stranger.Self()}))
			follower.pull(stranger, stranger.Self())
			require.NotNil(t, follower.facts(stranger, 0).Revoked, "a named issuer has room")
			break
		}
		admitted = append(admitted, stranger)
	}
	grow := func(n *node, count int) error {
		var entries []feed.Entry
		for i := range count {
			entries = append(entries, entry(feed.KindRevoke, i))
		}
		return follower.take(n.write(entries...)...)
	}
	for _, senior := range admitted[:3] {
		require.NoError(t, grow(senior, 400))
	}
	require.LessOrEqual(t, follower.Usage().Used, int64(pool))
	require.Zero(t, follower.Mark(admitted[len(admitted)-1].Self()).Size, "the newest made room")
	require.ErrorIs(t, grow(admitted[0], 500), feeds.ErrFull, "one stranger fills a quarter at most")
}

// FuzzUpdate feeds a node whatever decodes as an update of an issuer that it follows.
func FuzzUpdate(f *testing.F) {
	issuer, follower := newNode(f, 0, feeds.DefaultPool), newNode(f, 1, feeds.DefaultPool)
	for subject := range 3 {
		for _, u := range issuer.write(entry(feed.KindRevoke, subject), entry(feed.KindSuspend, 9)) {
			u.Fork = map[int]*feed.Fork{2: {*u.Segment, {Head: u.Segment.Head}}}[subject]
			data, err := json.Marshal(u)
			require.NoError(f, err)
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var u feed.Update
		if json.Unmarshal(data, &u) != nil || follower.take(u) != nil {
			return
		}
		mark := follower.Mark(issuer.Self())
		require.False(t, mark.Fork, "nobody but the issuer can make it look forked")
		require.False(t, mark.Adds(issuer.Mark(issuer.Self())), "nobody but the issuer can add to its feed")
	})
}
