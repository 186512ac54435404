package issuer

import (
	"errors"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/vc"
)

// Issue signs a credential about an agent, stores it and records it in the feed,
// behind any other entries given. Call it inside Update.
func (i *Issuer) Issue(tx *store.Tx, agent did.SCID, claims vc.Claims, validity time.Duration, entries ...feed.Entry) ([]byte, error) {
	id, signer, err := i.Author.Signer(tx)
	if err != nil {
		return nil, err
	}
	next, err := i.Author.Next(tx)
	if err != nil {
		return nil, err
	}
	now, at := time.Now(), i.slotOf(next+uint64(len(entries)))
	draft := vc.Draft{Issuer: id.DID(), Claims: claims, From: now, Until: now.Add(validity), Status: i.statusEntries(ListsPath, at)}
	data, err := draft.Sign(signer)
	if err != nil {
		return nil, err
	}
	e := feed.Entry{Kind: feed.KindCredential, Subject: string(agent), CID: canon.Sum(data), Until: draft.Until.Unix()}
	return data, errors.Join(i.Feeds.PutRecord(tx, id.SCID, data), i.Author.Append(tx, now, append(entries, e)...))
}
