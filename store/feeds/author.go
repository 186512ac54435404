package feeds

import (
	"crypto/ed25519"
	"errors"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/proof"
)

// Hold is why a node must not sign its feed: doing so could fork it.
type Hold string

// The holds. Each is an error that tells the operator what to do.
const (
	// HoldRestored lasts until the node has its feed back from peers.
	HoldRestored Hold = "restored"
	// HoldOvertaken means that peers hold entries which this folder never wrote.
	HoldOvertaken Hold = "overtaken"
	// HoldForked means that the node's key has signed two histories.
	HoldForked Hold = "forked"
	// HoldKeyless means that the folder lacks the identity's current key.
	HoldKeyless Hold = "keyless"
	// HoldRecovering lasts while a recovery builds the next epoch.
	HoldRecovering Hold = "recovering"
)

func (h Hold) Error() string {
	return "this node signs nothing: " + map[Hold]string{
		HoldRestored:   "its folder is a copy, and it waits to get its feed back from a peer; if no peer is left, run `surety key recover`",
		HoldOvertaken:  "peers hold entries of its feed that this folder never wrote; run `surety key recover`, with --stolen if its key was stolen",
		HoldForked:     "its key has signed two histories; run `surety key recover`, with --stolen if its key was stolen",
		HoldKeyless:    "its folder lacks its current signing key; run `surety key recover`",
		HoldRecovering: "a recovery is under way; if it was cut short, run `surety key recover` again",
	}[h]
}

// Keys gives the secret of a signing key, or nil.
type Keys func(proof.PublicKey) ed25519.PrivateKey

// Author writes the node's own feed. Each write signs a head in the same
// update, so a head is durable before anyone can read it.
type Author struct {
	feeds *Feeds
	keys  Keys
}

// Author returns the writer of the node's own feed.
func (f *Feeds) Author(keys Keys) Author { return Author{feeds: f, keys: keys} }

// Begin starts the feed of a new identity.
func (a Author) Begin(tx *store.Tx, id *did.Identity, now time.Time) error {
	rec, err := a.feeds.admit(tx, id.SCID)
	if err != nil {
		return err
	}
	return errors.Join(a.feeds.setIdentity(tx, &rec, id), a.sign(tx, rec, id, now))
}

// Signer returns the node's identity and key as they stand in tx, or a Hold.
func (a Author) Signer(tx *store.Tx) (*did.Identity, proof.Signer, error) {
	_, id, err := a.load(tx)
	if err != nil {
		return nil, proof.Signer{}, err
	}
	return id, proof.Signer{Method: id.Current().SigningID, Key: a.keys(id.Current().Signing)}, nil
}

// Append adds entries, or none to renew the head. It fails with a Hold if the
// node must not sign.
func (a Author) Append(tx *store.Tx, now time.Time, entries ...feed.Entry) error {
	return a.write(tx, now, "", entries)
}

// SetCard publishes the node's card, or with none withdraws it.
func (a Author) SetCard(tx *store.Tx, now time.Time, card []byte) error {
	e := feed.Entry{Kind: feed.KindCard}
	if len(card) > feed.MaxCard {
		return errors.New("the node's card is too large: give it fewer categories, packs or addresses")
	} else if card != nil {
		e.CID = canon.Sum(card)
	}
	return a.write(tx, now, string(card), []feed.Entry{e})
}

// SetHold starts or, with "", ends a hold.
func (a Author) SetHold(tx *store.Tx, hold Hold) error {
	rec, _, err := records.Get(tx, string(a.feeds.self))
	rec.Hold = hold
	return errors.Join(err, a.feeds.save(tx, rec))
}

// load returns the node's record and identity, also when the error is a Hold.
func (a Author) load(tx *store.Tx) (record, *did.Identity, error) {
	rec, _, err := records.Get(tx, string(a.feeds.self))
	if err != nil {
		return rec, nil, err
	}
	id, err := a.feeds.identity(tx, rec)
	switch {
	case err != nil:
	case rec.Forked:
		err = HoldForked
	case a.keys(id.Current().Signing) == nil:
		err = HoldKeyless
	case rec.Hold != "":
		err = rec.Hold
	}
	return rec, id, err
}

func (a Author) write(tx *store.Tx, now time.Time, card string, entries []feed.Entry) error {
	rec, id, err := a.load(tx)
	if err != nil {
		return err
	}
	if err := appendOwn(tx, &rec, now, entries); err != nil {
		return err
	}
	return errors.Join(setCard(tx, &rec, card), a.sign(tx, rec, id, now))
}

func appendOwn(tx *store.Tx, rec *record, now time.Time, list []feed.Entry) (err error) {
	entries := make([]entry, len(list))
	for i, e := range list {
		if e.Time == 0 {
			e.Time = now.Unix()
		}
		entries[i] = entry{Entry: e, index: rec.Size + uint64(i)}
		if entries[i].data, err = e.Marshal(); err != nil {
			return err
		}
	}
	return appendEntries(tx, rec, entries)
}

// sign saves rec under a new head. Its time does not follow the clock back,
// unless the last head was too far ahead for any peer to have taken it.
func (a Author) sign(tx *store.Tx, rec record, id *did.Identity, now time.Time) error {
	tree, err := rec.Copy.log().Tree(tx)
	if err != nil {
		return err
	}
	if lead := rec.Head.Time.Sub(now); lead > 0 && lead <= did.MaxSkew {
		now = rec.Head.Time
	}
	rec.Head = feed.SignHead(id, a.keys(id.Current().Signing), tree, now)
	rec.Root, rec.Rest, rec.HeadVersion, rec.AsOf = rec.Head.Root, nil, rec.Version, rec.Head.Time
	return a.feeds.save(tx, rec)
}

// Hold returns the hold that is recorded on the node's own feed, or "".
func (f *Feeds) Hold() Hold {
	rec, _ := f.record(f.self)
	return rec.Hold
}
