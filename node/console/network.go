package console

import (
	"context"
	"slices"
	"time"

	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Peer is another node whose feed this one holds.
type Peer struct {
	ID             did.SCID `json:"id"`
	Name           string   `json:"name,omitzero" doc:"As it claims."`
	Connected      bool     `json:"connected" doc:"If not, its feed comes through others."`
	Entries        uint64   `json:"entries"`
	trust.Standing `json:",inline"`
}

// Network is a page of peers, the connected first.
type Network struct {
	Presence p2p.Presence `json:"presence"`
	Peers    []Peer       `json:"peers"`
	Total    int          `json:"total"`
	Now      time.Time    `json:"now" doc:"By the node's clock."`
	MaxAge   float64      `json:"max_age_seconds" doc:"When the node's policy takes a feed for stale."`
}

type networkInput struct {
	From int `query:"from" minimum:"0" doc:"How many peers to skip."`
}

func (v *views) network(_ context.Context, in *networkInput) (Network, error) {
	policy, linked := v.Verifier.Policy, v.Network.Linked()
	var near, far []did.SCID
	for _, id := range slices.Sorted(slices.Values(v.feeds.Issuers())) {
		switch {
		case id == v.feeds.Self():
		case linked[id] != nil:
			near = append(near, id)
		default:
			far = append(far, id)
		}
	}
	page := Network{Presence: v.Network.Presence(), Total: len(near) + len(far), Now: time.Now(), MaxAge: policy.MaxAge().Seconds()}
	policy.Witnesses.Required = 0 // freshness alone is asked for
	for _, id := range window(append(near, far...), in.From, peersPage) {
		listing, listed, err := v.Directory.Get(id, page.Now)
		if err != nil {
			return page, err
		}
		page.Peers = append(page.Peers, Peer{
			ID: id, Name: listing.Claimed.Name, Entries: v.feeds.Mark(id).Size,
			// Any peer can claim to be this node, so its signed card decides where there is one.
			Connected: slices.ContainsFunc(linked[id], func(peer string) bool { return !listed || peer == listing.Claimed.PeerID }),
			Standing:  policy.Standing(v.feeds.Freshness(id), page.Now),
		})
	}
	return page, nil
}
