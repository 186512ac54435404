package issuer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/vc"
)

// The feed is the truth. These tables are a projection of it, which catches up
// before any list is signed, and is built anew for each epoch.
const (
	cursors  = store.Table[cursor]("status-cursor")
	listBits = store.Table[vc.Bits]("status-bits") // by purpose and list
	places   = store.Table[place]("status-place")  // by CID

	projectAtOnce = 1000 // entries
	projectEvery  = time.Minute
)

type cursor struct {
	Epoch  uint32 `json:"epoch"`
	Next   uint64 `json:"next"`
	Orders string `json:"orders"` // the mark of the owners' orders that the feed lacks
}

type place struct {
	Agent did.SCID `json:"agent"`
	Index uint64   `json:"index"`
}

func bitsKey(purpose string, list uint64) string { return fmt.Sprint(purpose, "/", list) }

// Run keeps the projection near the feed's end until ctx ends, so that no request waits long for it.
func (l *Lists) Run(ctx context.Context) error {
	tick := time.NewTicker(projectEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
		if _, err := l.catchUp(ctx); err != nil && ctx.Err() == nil {
			l.issuer.cfg.Log.Warn("could not bring the status lists up to date", "cause", err)
		}
	}
}

// Index returns where the node's feed records a credential, if it does.
func (l *Lists) Index(ctx context.Context, credential canon.CID) (uint64, bool, error) {
	if _, err := l.catchUp(ctx); err != nil {
		return 0, false, err
	}
	at, found, err := places.Read(l.issuer.db, string(credential))
	return at.Index, found, err
}

// catchUp projects all that the feed held when it was called.
func (l *Lists) catchUp(ctx context.Context) (cursor, error) {
	i := l.issuer
	if err := i.await(ctx); err != nil {
		return cursor{}, err
	}
	l.projecting.Lock()
	defer l.projecting.Unlock()
	id, err1 := i.Identity()
	at, _, err2 := cursors.Read(i.db, "")
	err := errors.Join(err1, err2)
	if err == nil && at.Epoch != id.Current().Feed.Epoch {
		at, err = cursor{Epoch: id.Current().Feed.Epoch}, errors.Join(listBits.Drop(i.db, ""), places.Drop(i.db, ""))
	}
	for goal := i.Feeds.Mark(i.Feeds.Self()); err == nil && (at.Next < goal.Size || at.Orders != goal.Orders); {
		step := projection{Issuer: i, places: map[string]place{}, agents: map[did.SCID]bool{}, bits: map[string]vc.Bits{}}
		at, err = step.run(at, goal)
		err = cmp.Or(err, ctx.Err())
	}
	return at, err
}

// projection is one step of catching up. It finds the agents that some entries
// touch, and sets their bits by their status now, so a step can be repeated.
type projection struct {
	*Issuer
	places map[string]place
	agents map[did.SCID]bool
	bits   map[string]vc.Bits
}

func (p *projection) run(at cursor, goal feed.Mark) (cursor, error) {
	var entries []feed.Entry
	err := p.Feeds.Entries(goal.Issuer, at.Next, func(_ uint64, e feed.Entry) bool {
		entries = append(entries, feed.Entry{Kind: e.Kind, Subject: e.Subject, CID: e.CID})
		return len(entries) < projectAtOnce
	})
	if err == nil && len(entries) == 0 && at.Next < goal.Size {
		err = errors.New("the feed was replaced meanwhile")
	}
	for _, e := range entries {
		err = errors.Join(err, p.note(at.Next, e))
		at.Next++
	}
	if at.Orders != goal.Orders {
		at.Orders, err = goal.Orders, errors.Join(err, p.noteOrders())
	}
	err = errors.Join(err, p.noteDescendants())
	for agent := range p.agents {
		err = errors.Join(err, p.project(agent))
	}
	if err != nil {
		return at, err
	}
	return at, p.db.Update(func(tx *store.Tx) (err error) {
		for credential, at := range p.places {
			err = errors.Join(err, places.Put(tx, credential, at))
		}
		for key, bits := range p.bits {
			err = errors.Join(err, listBits.Put(tx, key, bits))
		}
		return errors.Join(err, cursors.Put(tx, "", at))
	})
}

func (p *projection) note(index uint64, e feed.Entry) (err error) {
	agent := did.SCID(e.Subject)
	if e.Kind == feed.KindCredential {
		p.places[string(e.CID)] = place{Agent: agent, Index: index}
	} else if canon.CID(e.Subject).Valid() {
		at, recent := p.places[e.Subject]
		if !recent {
			at, _, err = places.Read(p.db, e.Subject)
		}
		agent = at.Agent
	}
	if agent != "" {
		p.agents[agent] = true
	}
	return err
}

func (p *projection) noteOrders() error {
	for after := did.SCID(""); ; {
		page, err := p.Feeds.LooseOrders(p.Feeds.Self(), after)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, order := range page {
			p.agents[order.Agent], after = true, order.Agent
		}
	}
}

// noteDescendants adds those whose status follows that of an agent which was touched.
func (p *projection) noteDescendants() error {
	for _, agent := range slices.Collect(maps.Keys(p.agents)) {
		beneath, err := p.Feeds.Descendants(p.Feeds.Self(), agent)
		if err != nil {
			return err
		}
		for _, r := range beneath {
			p.agents[r.ID] = true
		}
	}
	return nil
}

// project sets the bits of an agent's credentials. Those about this node's own
// agents fall with the agent, since a stock verifier looks nowhere else.
func (p *projection) project(id did.SCID) error {
	agent, whole, err1 := p.Feeds.Agent(id)
	if agent.Issuer != p.Feeds.Self() {
		whole = trust.Facts{}
	}
	exhibits, err2 := p.Feeds.Exhibits(p.Feeds.Self(), id, time.Now())
	err := errors.Join(err1, err2)
	for _, e := range exhibits {
		s := p.slotOf(e.Index)
		err = errors.Join(err,
			p.set(vc.Revocation, s, whole.Revoked != nil || e.Facts.Revoked != nil),
			p.set(vc.Suspension, s, whole.Suspended != nil || e.Facts.Suspended != nil))
	}
	return err
}

func (p *projection) set(purpose string, s slot, on bool) (err error) {
	key := bitsKey(purpose, s.list)
	if p.bits[key] == nil {
		p.bits[key], err = readBits(p.db, key)
	}
	p.bits[key].Set(s.bit, on)
	return err
}

func readBits(db *store.DB, key string) (vc.Bits, error) {
	bits := vc.NewBits()
	stored, _, err := listBits.Read(db, key)
	copy(bits, stored)
	return bits, err
}
