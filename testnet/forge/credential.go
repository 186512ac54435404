// Package forge does what no honest node would: it back-dates credentials, makes
// up identities and floods peers. It aims only at the nodes of a testnet.
package forge

import (
	"context"
	"errors"
	"time"

	"github.com/surety-network/surety/node"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/vc"
)

// Backdate has a node issue a credential whose every date lies age in the past.
func Backdate(ctx context.Context, n *node.Node, agent did.SCID, claims vc.Claims, age time.Duration) error {
	now := time.Now()
	return n.Issuer.Update(ctx, func(tx *store.Tx) error {
		id, signer, err := n.Issuer.Author.Signer(tx)
		if err != nil {
			return err
		}
		draft := vc.Draft{Issuer: id.DID(), Claims: claims, From: now.Add(-age), Until: now.Add(age)}
		data, err := draft.Sign(signer)
		if err != nil {
			return err
		}
		e := feed.Entry{Kind: feed.KindCredential, Time: draft.From.Unix(), Subject: string(agent), CID: canon.Sum(data), Until: draft.Until.Unix()}
		return errors.Join(n.Feeds.PutRecord(tx, id.SCID, data), n.Issuer.Author.Append(tx, now, e))
	})
}
