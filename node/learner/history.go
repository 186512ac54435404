package learner

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
)

// histories holds, by node, how far its feed has been read, so that no stretch of one is read twice.
const histories = store.Table[reading]("experience-history")

type reading struct {
	// Version is that of the node's DID log. A new one may come with a cut of the feed.
	Version            int `json:"version"`
	experience.History `json:",inline"`
}

// history returns what a node's feed shows of its experiments, this node's included.
func (l *Learner) history(node did.SCID) (*reading, error) {
	feeds := l.Issuer.Feeds
	r, _, err := histories.Read(l.DB, string(node))
	if err != nil {
		return nil, err
	}
	if mark := feeds.Mark(node); r.Version != mark.Version || r.Size > mark.Size {
		r = reading{Version: mark.Version}
	}
	from := r.Size
	switch err := feeds.Entries(node, from, r.Add); {
	case err != nil:
		return nil, err
	case r.Version != feeds.Mark(node).Version:
		return nil, problem.New(http.StatusConflict, "the keys of %s have just changed: ask again", node)
	case r.Size-from < maxReread:
		return &r, nil
	}
	return &r, histories.Write(l.DB, string(node), r)
}

// evidence returns a history that has some assignments, however old, if the node's feed has them.
func (l *Learner) evidence(node did.SCID, newest *experience.History, assignments []canon.CID) (*experience.History, error) {
	if !newest.Trimmed || newest.Settled(assignments) {
		return newest, nil
	}
	h := &experience.History{}
	return h, l.Issuer.Feeds.Entries(node, 0, func(index uint64, e feed.Entry) bool {
		return e.Kind == feed.KindAssignment && !slices.Contains(assignments, e.CID) || h.Add(index, e)
	})
}

// forgetGone drops what was kept on nodes whose feeds are no longer held.
func (l *Learner) forgetGone(context.Context) error {
	gone := func(node did.SCID) bool { return l.Issuer.Feeds.Mark(node).Size == 0 }
	return errors.Join(
		histories.Sweep(l.DB, func(node string, _ reading) bool { return gone(did.SCID(node)) }),
		experience.SweepPeers(l.DB, gone, time.Now()))
}
