package feeds

import (
	"encoding/hex"
	"errors"
	"strconv"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// Tables by issuer.
const (
	records = store.Table[record]("feed")
	didLogs = store.Table[string]("feed-did")
	cards   = store.Table[string]("feed-card")
	forks   = store.Table[feed.Fork]("feed-fork")
)

// Tables by space and subject.
const (
	revocations = store.Table[trust.Notice]("feed-revoked")   // in the record's Ledger
	suspensions = store.Table[suspension]("feed-suspended")   // in its Copy
	warnings    = store.Table[trust.Notice]("feed-warned")    // in its Copy
	agents      = store.Table[Agent]("feed-agent")            // in its Copy
	kin         = store.Table[Relative]("feed-kin")           // in its Copy, by kinPrefix and then descendant
	credentials = store.Table[logged]("feed-credential")      // in its Copy, then by CID
	orders      = store.Table[feed.SignedOrder]("feed-order") // in its Copy or, while the feed lacks it, its Rank
)

const (
	homes    = store.Table[home]("feed-home") // by agent
	counters = store.Table[int64]("feed-count")
	garbage  = store.Table[space]("feed-garbage")
)

// space numbers a set of rows that live and die together. Starting afresh is
// one write, however large the old set: its number goes to the garbage.
type space int64

func (s space) key(rest string) string { return strconv.FormatInt(int64(s), 36) + "/" + rest }

func (s space) log() store.Log { return store.Log("feed/" + s.key("")) }

func (s space) records() store.Records { return store.Records("feed-record/" + s.key("")) }

func newSpace(tx *store.Tx) (space, error) {
	last, _, err := counters.Get(tx, "space")
	return space(last + 1), errors.Join(err, counters.Put(tx, "space", last+1))
}

func discard(tx *store.Tx, spaces ...space) (err error) {
	for _, s := range spaces {
		err = errors.Join(err, garbage.Put(tx, s.key(""), s))
	}
	return err
}

// record is the state of one issuer's feed at this node.
type record struct {
	Issuer    did.SCID `json:"issuer"`
	Version   int      `json:"version"` // of the DID log
	VersionID string   `json:"version_id"`

	Rank   space `json:"rank"`   // lasts as long as the issuer is followed; lower is senior
	Copy   space `json:"copy"`   // the log and its index; replaced when the issuer's history is
	Ledger space `json:"ledger"` // revocations of every branch; replaced only after a theft

	// The first Size entries are held. With the hashes in Rest they make up
	// Head, so even a partial copy can be proven to others.
	Size        uint64    `json:"size"`
	Root        []byte    `json:"root"`
	Rest        [][]byte  `json:"rest,omitempty"`
	Head        feed.Head `json:"head"`
	HeadVersion int       `json:"head_version"` // whose key signed Head
	AsOf        time.Time `json:"as_of,omitzero"`

	Card      canon.CID `json:"card,omitzero"`
	CardIndex uint64    `json:"card_index,omitzero"`
	HasCard   bool      `json:"has_card,omitzero"`
	Forked    bool      `json:"forked,omitzero"`
	Orders    [16]byte  `json:"orders,omitzero"` // XOR of the hashes of the orders that the feed lacks

	Named bool  `json:"named,omitzero"` // outside the strangers' pool
	Bytes int64 `json:"bytes"`          // what it has been charged
	Hold  Hold  `json:"hold,omitzero"`  // only on the node's own feed
}

func newRecord(tx *store.Tx, issuer did.SCID) (rec record, err error) {
	rec.Issuer = issuer
	for _, s := range []*space{&rec.Rank, &rec.Copy, &rec.Ledger} {
		if *s, err = newSpace(tx); err != nil {
			break
		}
	}
	return rec, err
}

// blank returns the record with an empty log in a new space.
func (r record) blank(tx *store.Tx) (record, error) {
	fresh, err := newSpace(tx)
	return record{
		Issuer: r.Issuer, Version: r.Version, VersionID: r.VersionID, Rank: r.Rank, Copy: fresh, Ledger: r.Ledger,
		Orders: r.Orders, Named: r.Named, Bytes: r.Bytes, Hold: r.Hold,
	}, err
}

func (r record) mark() feed.Mark {
	m := feed.Mark{Issuer: r.Issuer, Version: r.Version, Size: r.Size, Card: r.HasCard, Fork: r.Forked}
	if r.Size > 0 {
		m.Root = hex.EncodeToString(r.Root[:8])
	}
	if !r.AsOf.IsZero() {
		m.Time = r.AsOf.Unix()
	}
	if r.Orders != [16]byte{} {
		m.Orders = hex.EncodeToString(r.Orders[:])
	}
	return m
}

type home struct {
	Issuer did.SCID `json:"issuer"`
	Copy   space    `json:"copy"`
}

type suspension struct {
	trust.Notice
	Index uint64 `json:"index"`
}
