package forge

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/node"
	"github.com/surety-network/surety/node/learner"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
)

// Record makes a node that shares publish another track record than its own.
func Record(ctx context.Context, n *node.Node, change func(*experience.Record)) (experience.Record, error) {
	s, err := n.Learner.Sharing()
	if err == nil {
		change(&s.Record)
		err = store.Table[learner.Sharing]("experience-sharing").Write(n.DB, "", s)
	}
	if err != nil {
		return s.Record, err
	}
	return s.Record, n.Listing.Refresh(ctx)
}

// Openings makes a node change its answers to audits.
func Openings(n *node.Node, change func([]experience.Opening) []experience.Opening) {
	n.Network.Offer(learner.Service, func(ctx context.Context, question []byte) ([]byte, error) {
		var openings []experience.Opening
		answer, err := n.Learner.Answer(ctx, question)
		if err == nil {
			err = json.Unmarshal(answer, &openings)
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(change(openings))
	})
}

// Offer makes a node sign and publish an offer, whatever its book says.
func Offer(ctx context.Context, n *node.Node, offer experience.Offer) (id canon.CID, err error) {
	err = n.Issuer.Update(ctx, func(tx *store.Tx) error {
		self, _, err := n.Issuer.Author.Signer(tx)
		if err != nil {
			return err
		}
		offer.ID = self.DID()
		data, err := n.Issuer.Issue(tx, self.SCID, offer, experience.Validity)
		if id = canon.Sum(data); err != nil {
			return err
		}
		return n.Issuer.Author.Append(tx, time.Now(), feed.Entry{Kind: experience.KindOffer, CID: id})
	})
	return id, err
}
