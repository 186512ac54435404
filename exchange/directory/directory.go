// Package directory lists the nodes whose cards this node holds, keeping what
// it has verified apart from what they claim.
package directory

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/vc"
)

// Listing is one node in the directory.
type Listing struct {
	DID      string   `json:"did"`
	ID       did.SCID `json:"id"`
	Self     bool     `json:"self,omitzero"`
	Verified Verified `json:"verified" doc:"What this node has checked itself."`
	Claimed  Card     `json:"claimed" doc:"What the listed node says, and has signed."`
}

// Verified is what this node has checked of another.
type Verified struct {
	Signature  bool         `json:"signature" doc:"The card is signed by the node's key and named in its feed."`
	Domain     bool         `json:"domain" doc:"The claimed URL serves the node's DID log."`
	Reachable  bool         `json:"reachable" doc:"It is connected, or answered at its addresses when last tried."`
	LastOK     time.Time    `json:"last_ok,omitzero" doc:"When it last answered."`
	Status     trust.Status `json:"status" doc:"Of its feed, by this node's policy."`
	AsOf       time.Time    `json:"as_of,omitzero" doc:"Time of its newest head that is held in full."`
	Expires    time.Time    `json:"card_expires"`
	Standing   float64      `json:"standing" doc:"From this node's own audits and trials of it; 0 without any."`
	Controlled float64      `json:"controlled" doc:"Controlled results of its that this node's own audit opened."`
}

// Filter selects listings. Empty fields match all.
type Filter struct {
	Category string `json:"category,omitzero" query:"category"`
	Pack     string `json:"field_version,omitzero" query:"field_version" doc:"The version of a task pack."`
	Text     string `json:"q,omitzero" query:"q" doc:"Part of a name, URL or DID."`
}

// Topic returns the Kademlia key of the filter's pack or else its category.
func (f Filter) Topic() string {
	if f.Pack != "" {
		return "surety/pack/" + f.Pack
	}
	return "surety/category/" + strings.ToLower(f.Category)
}

func (f Filter) matches(c Card) bool {
	return (f.Category == "" || slices.ContainsFunc(c.Categories, func(s string) bool { return strings.EqualFold(s, f.Category) })) &&
		(f.Pack == "" || slices.Contains(c.Packs, f.Pack)) &&
		strings.Contains(strings.ToLower(c.Name+"\n"+c.URL+"\n"+c.ID), strings.ToLower(f.Text))
}

// Directory is a view of the cards in a node's feeds.
type Directory struct {
	// These, if set before any other use, rank nodes.
	Standing, Controlled func(did.SCID) float64

	feeds  *feeds.Feeds
	policy trust.Policy
	prober Prober
	asked  chan struct{} // someone has looked at the directory

	mu      sync.Mutex
	entries map[did.SCID]entry
}

// entry caches the check of a card's signature, and holds the results of probes.
type entry struct {
	card    Card
	until   time.Time // zero if the card is not valid
	version int       // of the DID log, and
	index   uint64    // place in the feed, at which the card was checked
	size    uint64    // of the feed, when that was last its card

	probed, lastOK    time.Time
	domain, reachable bool
}

// New returns the directory of f.
func New(f *feeds.Feeds, policy trust.Policy, prober Prober) *Directory {
	return &Directory{feeds: f, policy: policy, prober: prober, asked: make(chan struct{}, 1), entries: map[did.SCID]entry{}}
}

// List returns the nodes with a valid card that match the filter, by standing, controlled results and SCID.
func (d *Directory) List(filter Filter, now time.Time) ([]Listing, error) {
	var list []Listing
	for _, node := range d.feeds.Issuers() {
		l, listed, err := d.Get(node, now)
		if err != nil {
			return nil, err
		}
		if listed && filter.matches(l.Claimed) {
			list = append(list, l)
		}
	}
	slices.SortStableFunc(list, func(a, b Listing) int {
		return cmp.Or(cmp.Compare(b.Verified.Standing, a.Verified.Standing), cmp.Compare(b.Verified.Controlled, a.Verified.Controlled))
	})
	return list, nil
}

// Get returns one node's listing, if it has a valid card.
func (d *Directory) Get(node did.SCID, now time.Time) (Listing, bool, error) {
	e, err := d.entry(node, now)
	if err != nil || !now.Before(e.until) {
		return Listing{}, false, err
	}
	self := node == d.feeds.Self()
	if self || d.prober.Connected(node, e.card.PeerID) {
		e.reachable, e.lastOK = true, now.UTC().Truncate(time.Second)
	}
	standing := trust.Policy{MaxAgeSeconds: d.policy.MaxAgeSeconds}.Standing(d.feeds.Freshness(node), now)
	l := Listing{DID: e.card.ID, ID: node, Self: self, Claimed: e.card, Verified: Verified{
		Signature: true, Domain: e.domain, Reachable: e.reachable, LastOK: e.lastOK,
		Status: standing.Status, AsOf: standing.AsOf, Expires: e.until,
	}}
	if d.Standing != nil {
		l.Verified.Standing = d.Standing(node)
	}
	if d.Controlled != nil {
		l.Verified.Controlled = d.Controlled(node)
	}
	return l, true, nil
}

func (d *Directory) entry(node did.SCID, now time.Time) (entry, error) {
	mark := d.feeds.Mark(node)
	d.mu.Lock()
	defer d.mu.Unlock()
	e := d.entries[node]
	if mark.Card && e.version == mark.Version && e.size == mark.Size {
		return e, nil
	}
	data, index, err := d.feeds.Card(node)
	if data == nil {
		return entry{}, err
	}
	if e.size = mark.Size; e.version == mark.Version && e.index == index {
		d.entries[node] = e
		return e, nil
	}
	issuer, err := d.feeds.Identity(node)
	if issuer == nil {
		return entry{}, err
	}
	card, until, invalid := verifyCard(data, issuer, index, now)
	if _, early := errors.AsType[*did.FutureError](invalid); early {
		return entry{}, nil
	}
	// Probes of the old card still stand if the new one points to the same places.
	if card.URL != e.card.URL || card.PeerID != e.card.PeerID {
		e = entry{}
	}
	e.card, e.until, e.version, e.index, e.size = card, until, mark.Version, index, mark.Size
	d.entries[node] = e
	return e, nil
}

func verifyCard(data []byte, issuer *did.Identity, index uint64, now time.Time) (Card, time.Time, error) {
	c, err := vc.Verify(data, issuer, &index, now)
	if err != nil {
		return Card{}, time.Time{}, err
	}
	card, err := vc.Read[Card](c)
	if err = errors.Join(err, card.Check()); err == nil && (!issuer.Named(card.ID) || c.Until().Sub(c.From()) > Validity) {
		err = errors.New("the card is about another node, or lasts too long")
	}
	if err != nil {
		return Card{}, time.Time{}, err
	}
	return card, c.Until(), nil
}
