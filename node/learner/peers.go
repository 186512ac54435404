package learner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
)

// Peer is a node that shares its experience.
type Peer struct {
	ID       did.SCID          `json:"id"`
	Name     string            `json:"name,omitzero"`
	URL      string            `json:"url,omitzero"`
	Standing float64           `json:"standing"`
	Verified experience.Peer   `json:"verified" doc:"By this node's own audits and trials."`
	Claimed  experience.Record `json:"claimed"`

	card directory.Card
}

func (l *Learner) peerOf(listing directory.Listing) (p Peer, shares bool, err error) {
	p = Peer{ID: listing.ID, Name: listing.Claimed.Name, URL: listing.Claimed.URL, card: listing.Claimed}
	if shares = !listing.Self && json.Unmarshal(p.card.TrackRecord, &p.Claimed) == nil; shares {
		p.Verified, err = experience.PeerOf(l.DB, p.ID)
		p.Standing = p.Verified.Standing(time.Now())
	}
	return p, shares, err
}

// Peers returns the nodes that share, the best standing first.
func (l *Learner) Peers() (peers []Peer, err error) {
	listings, err := l.Directory.List(directory.Filter{}, time.Now())
	for _, listing := range listings {
		if p, shares, err := l.peerOf(listing); err != nil {
			return nil, err
		} else if shares && len(peers) < maxPeers {
			peers = append(peers, p)
		}
	}
	return peers, err
}

func (l *Learner) peer(ref string) (Peer, error) {
	id, err := did.ParseSCID(ref)
	if err != nil {
		return Peer{}, problem.Invalid("peer", "%.100q is no node's id or DID", ref)
	}
	listing, _, err := l.Directory.Get(id, time.Now())
	if err != nil {
		return Peer{}, err
	}
	p, shares, err := l.peerOf(listing)
	if err == nil && !shares {
		err = problem.New(http.StatusNotFound, "this node holds no track record of %s: it must be a peer, and have run surety experience share", id)
	}
	return p, err
}

// Standing returns a node's standing here.
func (l *Learner) Standing(id did.SCID) float64 {
	p, _ := experience.PeerOf(l.DB, id) // what cannot be read has earned nothing
	return p.Standing(time.Now())
}

// Promise returns what a node's audit has shown of controlled proof.
func (l *Learner) Promise(id did.SCID) float64 {
	p, _ := experience.PeerOf(l.DB, id) // as in Standing
	return p.Promise()
}

// rate tells gossip of a node's standing. A card may name any peer, so only one that answers as the node is rated.
func (l *Learner) rate(id did.SCID) error {
	listing, listed, err := l.Directory.Get(id, time.Now())
	if listed && l.Network.Connected(id, listing.Claimed.PeerID) {
		l.Network.Rate(listing.Claimed.PeerID, l.Standing(id))
	}
	return err
}

func (l *Learner) opener(ctx context.Context, p Peer) experience.Opener {
	return func(ids []canon.CID) (openings []experience.Opening, err error) {
		question, _ := json.Marshal(ids) // each is a valid CID from the feed
		answer, err := l.Network.Ask(ctx, p.ID, p.card.Addrs, Service, question)
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, fmt.Errorf("it gives no answer within %s", peerTime)
		case err != nil:
			return nil, fmt.Errorf("it does not answer: %w", err)
		case len(answer) > experience.MaxSample<<10 || json.Unmarshal(answer, &openings) != nil:
			return nil, errors.New("its answer is malformed")
		}
		return openings, nil
	}
}

func (l *Learner) notePeer(id did.SCID, fn func(*experience.Peer)) (p experience.Peer, err error) {
	err = l.DB.Update(func(tx *store.Tx) error {
		p, err = experience.ChangePeer(tx, id, fn)
		return err
	})
	return p, errors.Join(err, l.rate(id))
}

// Audit checks a peer's track record against its feed and a sample of its experiments.
func (l *Learner) Audit(ctx context.Context, ref string) (Peer, error) {
	p, err := l.peer(ref)
	if err != nil {
		return p, err
	}
	h, err := l.history(p.ID)
	if err != nil {
		return p, err
	}
	asking, cancel := context.WithTimeout(ctx, peerTime)
	defer cancel()
	now := time.Now().UTC()
	sampled, controlled, doubt := h.Audit(p.Claimed, l.opener(asking, p), exam.Lots(), now)
	if ctx.Err() != nil {
		return p, ctx.Err()
	}
	p.Verified, err = l.notePeer(p.ID, func(v *experience.Peer) {
		if v.Audited, v.Through, v.Sampled, v.Controlled, v.Doubt = now, p.Claimed.Through, sampled, controlled, ""; doubt != nil {
			v.Doubt = fmt.Sprintf("%.300s", doubt)
		}
		v.Note(doubt, now)
	})
	p.Standing = p.Verified.Standing(now)
	return p, err
}

// auditSome audits, side by side, a few of the peers that are due: by standing,
// and among equals by lot, so that no choice of id comes first.
func (l *Learner) auditSome(ctx context.Context, peers []Peer) error {
	peers = slices.DeleteFunc(peers, func(p Peer) bool {
		age, settled := time.Since(p.Verified.Audited), p.Verified.Through == p.Claimed.Through && p.Verified.Doubt == ""
		return p.Standing < 0 || age < auditPause || settled && age < auditAge
	})
	exam.Lots().Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
	slices.SortStableFunc(peers, func(a, b Peer) int { return cmp.Compare(b.Standing, a.Standing) })
	var group errgroup.Group
	for _, p := range peers[:min(len(peers), auditBatch)] {
		group.Go(func() error {
			_, err := l.Audit(ctx, string(p.ID))
			return err
		})
	}
	return group.Wait()
}

func (l *Learner) auditDue(ctx context.Context) error {
	peers, err := l.Peers()
	for _, p := range peers {
		if p.Standing != 0 {
			err = errors.Join(err, l.rate(p.ID))
		}
	}
	return errors.Join(err, l.auditSome(ctx, peers))
}
