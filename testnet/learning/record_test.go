package learning

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/surety-network/surety/exchange/advice"
	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/learner"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
)

// inCourt runs a script with a node that has the pack of its peers.
func inCourt(t *testing.T, script func(court)) {
	t.Parallel()
	_, err := testnet.Scenario{Script: func(p *testnet.Play) {
		net := p.Loopback()
		c := court{operator{p, testnet.Must(net.Add(p.Ctx))}, net}
		c.shelve(evenPack(field, 2100))
		script(c)
	}}.Run(t.Context(), testnet.Stage{Seed: 1})
	require.NoError(t, err)
}

// pad appends entries of a kind to the node's feed.
func (o operator) pad(kind feed.Kind, count int) {
	entries := make([]feed.Entry, count)
	for i := range entries {
		entries[i] = feed.Entry{Kind: kind, CID: canon.Sum(fmt.Append(nil, kind, i))}
	}
	testnet.Check(o.Local.Issuer.Update(o.Ctx, func(tx *store.Tx) error { return o.Local.Issuer.Author.Append(tx, time.Now(), entries...) }))
}

func TestNoStretchOfTheFeedIsReadTwice(t *testing.T) {
	inCourt(t, func(c court) {
		record := func() experience.Record {
			return testnet.Must(client.Get[learner.Sharing](c.Ctx, c.Admin, "/v1/experience/track-record")).Record
		}
		read := func() uint64 {
			h, _, err := store.Table[experience.History]("experience-history").Read(c.Local.DB, string(c.ID))
			require.NoError(t, err)
			return h.Size
		}
		c.pad("filler", 300)
		require.Zero(t, record().Through)
		require.Zero(t, read(), "a node with no experiment reads nothing")

		testnet.Must(c.try(unregistered(), learner.TrialRequest{Field: field, Recipe: objective("Rule.")}, coin{c.Rand, 0}))
		before := record()
		require.Equal(t, 1, before.Accepted)
		c.pad("filler", 300)
		require.Equal(t, before, record(), "only experiments change the record, and so the card")
		require.Greater(t, read(), uint64(600))
	})
}

func TestEvidenceOutlastsTheWindow(t *testing.T) {
	inCourt(t, func(c court) {
		peer := c.sharer()
		peer.pad(feed.KindAssignment, 800)
		require.NotEmpty(t, testnet.Must(c.take(peer, peer.best().Offer, 0)).Lesson)
	})
}

func TestARecoveryMakesNoLiar(t *testing.T) {
	inCourt(t, func(c court) {
		peer := c.sharer()
		require.Equal(t, 4, c.audit(peer).Verified.Sampled)
		seed := testnet.Must(keys.Read(keys.RecoveryPath(peer.Config.Dir)))
		testnet.Must(client.Post[lifecycle.Rotated](c.Ctx, peer.Admin, "/v1/admin/rotate", lifecycle.NodeRotation{Seed: seed, Recover: true, Cut: new(uint64(1))}))
		testnet.Check(peer.Local.Listing.Refresh(c.Ctx))
		c.Until("the new epoch has come", patience, func() bool { return c.Local.Feeds.Mark(peer.ID).Version == 2 })
		require.Empty(t, c.audit(peer).Verified.Doubt)
	})
}

func TestSharingAgainMakesNoSecondOffer(t *testing.T) {
	inCourt(t, func(c court) {
		peer := c.sharer()
		first := peer.best()
		testnet.Must(peer.learner().Share(c.Ctx, []canon.CID{first.ID}))
		require.Equal(t, first.Offer, peer.best().Offer)
	})
}

func TestAPeerThatIsDownIsNotOneWithNoOffers(t *testing.T) {
	inCourt(t, func(c court) {
		peer := c.sharer()
		c.sees(peer)
		testnet.Check(peer.Stop())
		_, err := c.learner().Offers(c.Ctx, string(peer.ID))
		require.ErrorContains(t, err, "may be down")
	})
}

func TestWithdrawnConsentEndsAnImport(t *testing.T) {
	inCourt(t, func(c court) {
		peer, who := c.sharer(), c.enrol("clerk")
		c.sees(peer)
		testnet.Must(c.learner().Consent(c.Ctx, who.Agent, advice.Terms{Calls: 1000}))
		begun := testnet.Must(c.learner().Begin(c.Ctx, who, learner.TrialRequest{Field: field, Peer: string(peer.ID), Offer: peer.best().Offer}))
		desk := c.Local.Examiner.Desks.At(begun.ID)
		require.NotNil(t, testnet.Must(desk.Turn(c.Ctx, nil)))
		testnet.Must(c.learner().Consent(c.Ctx, who.Agent, advice.Terms{}))
		require.Nil(t, testnet.Must(desk.Turn(c.Ctx, nil)))
	})
}
