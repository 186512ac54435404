// Package listing publishes the node's own card and keeps it current.
package listing

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/vc"
)

const (
	cardAddrs      = 12
	lookEvery      = time.Minute
	advertiseEvery = 6 * time.Hour
)

// Listing is the node's own entry in the directory.
type Listing struct {
	Card     directory.Card // the operator's part of it
	Unlisted bool
	Issuer   *issuer.Issuer
	Network  *p2p.Network
	Cards    *directory.Directory
	Log      *slog.Logger
	// Amend, if set before Run, adds what the node has learnt to the operator's part of the card.
	Amend func(*directory.Card)

	mu    sync.Mutex
	moves int
}

// State says whether others can list the node and, if not, how to change that.
type State struct {
	Listed bool   `json:"listed"`
	Hint   string `json:"how_to_be_listed,omitzero"`
}

// State returns the state of the node's listing.
func (l *Listing) State() State {
	switch {
	case l.Network.Left():
		return State{Hint: "this node has left the network: start it with --join ADDR to be listed again"}
	case l.Unlisted:
		return State{Hint: "this node publishes no card: start it without --unlisted to be listed"}
	case l.Network.Presence().Peers == 0:
		return State{Hint: "this node has no peers: start it with --join ADDR, or with --listen and have others join it, to be listed"}
	}
	return State{Listed: true}
}

// Run renews the card and advertises its topics until ctx ends.
func (l *Listing) Run(ctx context.Context) error {
	if state := l.State(); !state.Listed && (l.Unlisted || !l.Network.Joined()) {
		l.Log.Info(state.Hint)
	}
	var (
		advertised time.Time
		known      []string
	)
	passes := rate.NewLimiter(4, 4)
	for pause := 100 * time.Millisecond; passes.Wait(ctx) == nil; pause = min(2*pause, lookEvery) {
		changed := l.Issuer.Feeds.OwnChanged() // a hold may have ended, or a recovery dropped the card
		if err := l.Refresh(ctx); err != nil && ctx.Err() == nil {
			l.Log.Debug("could not publish the card", "cause", err)
		}
		topics := l.card().Topics()
		due := time.Since(advertised) > advertiseEvery || !slices.Equal(topics, known)
		if due && l.State().Listed && l.advertise(ctx, topics) == nil {
			advertised, known = time.Now(), topics
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pause):
		}
	}
	return nil
}

func (l *Listing) card() directory.Card {
	card := l.Card
	if l.Amend != nil {
		card.Categories, card.Packs = slices.Clone(card.Categories), slices.Clone(card.Packs)
		l.Amend(&card)
	}
	return card
}

func (l *Listing) advertise(ctx context.Context, topics []string) (err error) {
	for _, topic := range topics {
		err = errors.Join(err, l.Network.Advertise(ctx, topic))
	}
	return err
}

// Refresh publishes a card if the last one is out of date, or withdraws it.
func (l *Listing) Refresh(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Unlisted || l.Network.Left() {
		return l.withdraw(ctx)
	}
	id, err := l.Issuer.Identity()
	if err != nil {
		return err
	}
	now := time.Now()
	last, listed, err := l.Cards.Get(id.SCID, now)
	if err != nil {
		return err
	}
	presence, card := l.Network.Presence(), l.card()
	card.ID, card.PeerID, card.Addrs = id.DID(), presence.PeerID, presence.Addrs[:min(len(presence.Addrs), cardAddrs)]
	age := directory.Validity - last.Verified.Expires.Sub(now)
	if listed && age < directory.Validity/2 && l.current(last.Claimed, card, age) {
		return nil
	}
	return l.Issuer.Update(ctx, func(tx *store.Tx) error {
		_, signer, err := l.Issuer.Author.Signer(tx)
		if err != nil {
			return err
		}
		data, err := vc.Draft{Issuer: card.ID, Claims: card, From: now, Until: now.Add(directory.Validity)}.Sign(signer)
		if err != nil {
			return err
		}
		return l.Issuer.Author.SetCard(tx, now, data)
	})
}

// current reports whether the last card can stay. Addresses come and go, and
// each card is in the feed for good, so a move waits longer each time.
func (l *Listing) current(last, card directory.Card, age time.Duration) bool {
	moved := !slices.Equal(last.Addrs, card.Addrs)
	card.Addrs = last.Addrs
	card.Categories, card.Packs = append([]string{}, card.Categories...), append([]string{}, card.Packs...)
	if !reflect.DeepEqual(last, card) {
		return false
	}
	if moved && age >= time.Duration(l.moves*l.moves)*time.Second {
		l.moves = min(l.moves+1, 60)
		return false
	}
	return true
}

func (l *Listing) withdraw(ctx context.Context) error {
	if !l.Issuer.Feeds.Mark(l.Issuer.Feeds.Self()).Card {
		return nil
	}
	return l.Issuer.Update(ctx, func(tx *store.Tx) error { return l.Issuer.Author.SetCard(tx, time.Now(), nil) })
}

// Leave withdraws the card, has peers take that, and leaves the network.
func (l *Listing) Leave(ctx context.Context) (p2p.Holders, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.withdraw(ctx); err != nil {
		return p2p.Holders{}, err
	}
	holders := l.Network.Confirm(ctx, l.Issuer.Feeds.Self())
	return holders, l.Network.Leave()
}
