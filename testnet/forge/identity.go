package forge

import (
	"errors"
	"time"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/merkle"
	"github.com/surety-network/surety/trust/vc"
)

// Newcomer makes up a node, and returns the update with which it would join: its
// DID log, its card, and a head over that and any further entries. All of it is valid.
func Newcomer(entries ...feed.Entry) (feed.Update, error) {
	key, now := keys.New(), time.Now()
	id, err := did.NewNode(keys.New(), did.NoHost, key.Public(), now)
	if err != nil {
		return feed.Update{}, err
	}
	claims := directory.Card{ID: id.DID(), Name: "made up"}
	card, err := vc.Draft{Issuer: id.DID(), Claims: claims, From: now, Until: now.Add(time.Hour)}.Sign(id.Signer(key))
	span, tree := &merkle.Span{}, merkle.EmptyRange(0)
	for _, e := range append([]feed.Entry{{Kind: feed.KindCard, CID: canon.Sum(card)}}, entries...) {
		data, invalid := e.Marshal()
		span.Entries, err = append(span.Entries, data), errors.Join(err, invalid, tree.Append(merkle.LeafHash(data), nil))
	}
	segment := &feed.Segment{Head: feed.SignHead(id, key.Ed25519(), tree, now).Note, Span: span}
	return feed.Update{Issuer: id.SCID, DIDLog: string(id.Bytes()), Segment: segment, Card: string(card)}, err
}
