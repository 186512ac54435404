package learner

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
)

// Service is the name under which a node opens its assignments to peers.
const Service = "experience/open"

const sharings = store.Table[Sharing]("experience-sharing")

// Sharing is what the node tells its peers. Until the operator turns it on, that is nothing.
type Sharing struct {
	On     bool              `json:"on"`
	Record experience.Record `json:"track_record"`
	Packs  []canon.CID       `json:"packs" doc:"Versions of the operator's packs that are on offer."`
	From   uint64            `json:"from" doc:"Where in the feed the record begins."`
}

// Share offers proven entries to peers, or with none named all of them, and publishes the track record.
func (l *Learner) Share(ctx context.Context, ids []canon.CID) (Sharing, error) {
	if len(ids) == 0 {
		lessons, err := l.Lessons(ctx, "")
		if err != nil {
			return Sharing{}, err
		}
		for _, lesson := range lessons {
			if lesson.Status == experience.Proven && lesson.Offer == "" {
				ids = append(ids, lesson.ID)
			}
		}
	}
	for _, id := range ids {
		if err := l.Issuer.Update(ctx, func(tx *store.Tx) error { return l.offer(tx, id) }); err != nil {
			return Sharing{}, err
		}
	}
	return l.Switch(ctx, new(true))
}

func (l *Learner) offer(tx *store.Tx, id canon.CID) error {
	now := time.Now()
	e, err := entry(tx, id)
	if err != nil {
		return err
	}
	lesson := e.Lesson(now)
	if lesson.Status != experience.Proven {
		return problem.New(http.StatusConflict, "entry %s is %s, and only a proven one is shared: run a trial of it", id, lesson.Status)
	}
	self, _, err := l.Issuer.Author.Signer(tx)
	if err != nil {
		return err
	}
	offer := experience.Offer{ID: self.DID(), Subject: e.Subject, Saving: lesson.Saving(), Tag: e.Tag, Evidence: e.Evidence}
	data, err := l.Issuer.Issue(tx, self.SCID, offer, experience.Validity)
	if err != nil {
		return err
	}
	_, err = experience.Change(tx, e.Subject, now, func(e *experience.Entry) {
		e.Offers, e.Offered = append(e.Offers[max(0, len(e.Offers)-maxOwnOffers+1):], canon.Sum(data)), now
	})
	return errors.Join(err, l.Issuer.Author.Append(tx, now, feed.Entry{Kind: experience.KindOffer, CID: canon.Sum(data)}))
}

// Switch turns sharing on or off, or with nil leaves it, and returns it with a fresh record.
func (l *Learner) Switch(ctx context.Context, on *bool) (s Sharing, err error) {
	l.publishing.Lock()
	defer l.publishing.Unlock()
	if s, _, err = sharings.Read(l.DB, ""); err != nil {
		return s, err
	}
	s.On = *cmp.Or(on, &s.On)
	l.accounted.Store(true)
	l.shelfTurn.Store(l.Examiner.Packs.Turn())
	if err := l.account(&s); err != nil {
		l.accounted.Store(false)
		return s, err
	}
	if err := sharings.Write(l.DB, "", s); err != nil {
		return s, err
	}
	return s, l.Announce(ctx)
}

// publish renews the record of a node that shares, if it is behind.
func (l *Learner) publish(ctx context.Context) error {
	s, _, err := sharings.Read(l.DB, "")
	if s.On && (!l.accounted.Load() || l.shelfTurn.Load() != l.Examiner.Packs.Turn()) {
		_, err = l.Switch(ctx, nil)
	}
	return err
}

// account makes the record as an auditor would, from the feed, but opens every assignment.
func (l *Learner) account(s *Sharing) error {
	var h experience.History
	feeds := l.Issuer.Feeds
	if s.From >= feeds.Mark(feeds.Self()).Size { // a recovery may have cut the feed
		s.From = 0
	}
	if err := feeds.Entries(feeds.Self(), s.From, h.Add); err != nil {
		return err
	}
	assignments, from, settled := h.Window(h.Size())
	packs, err := l.Examiner.Packs.List("", cardItems, func(p pack.Shelved) bool { return p.Listed && p.Author == pack.Operator })
	s.From, s.Packs = from, nil
	for _, p := range packs {
		s.Packs = append(s.Packs, p.Version)
	}
	return errors.Join(err, l.DB.View(func(tx *store.Tx) error {
		openings, err1 := experience.Open(tx, settled)
		lessons, err2 := experience.Lessons(tx, "", time.Now())
		s.Record = experience.Tally(h.Size(), assignments, openings)
		s.Record.Settled = len(settled)
		for _, lesson := range lessons {
			s.Record.Uncontrolled += lesson.Reports
			if lesson.Status == experience.Proven && lesson.Offer != "" && !slices.Contains(s.Record.Proven, lesson.Topic) {
				s.Record.Proven = append(s.Record.Proven, lesson.Topic)
			}
		}
		return errors.Join(err1, err2)
	}))
}

// Amend adds what the node shares to its card.
func (l *Learner) Amend(card *directory.Card) {
	s, _, err := sharings.Read(l.DB, "")
	if err != nil || !s.On {
		return
	}
	add := func(list []string, item string) []string {
		if slices.Contains(list, item) || len(list) >= cardItems || len(item) > 64 {
			return list
		}
		return append(list, item)
	}
	card.TrackRecord = s.Record.JSON()
	for _, topic := range s.Record.Proven {
		card.Categories = add(card.Categories, strings.ToLower(cmp.Or(topic.Category, topic.Field)))
	}
	for _, version := range s.Packs {
		card.Packs = add(card.Packs, string(version))
	}
}

// Answer is the p2p.Service that opens assignments, for a node that shares.
func (l *Learner) Answer(_ context.Context, question []byte) (answer []byte, err error) {
	var ids []canon.CID
	if s, _, err := sharings.Read(l.DB, ""); err != nil || !s.On {
		return nil, errors.New("this node shares no experience")
	} else if len(question) > experience.MaxSample*64 || json.Unmarshal(question, &ids) != nil {
		return nil, errors.New("ask for a short list of assignments")
	}
	err = l.DB.View(func(tx *store.Tx) error {
		openings, err := experience.Open(tx, ids)
		if err == nil {
			answer, err = json.Marshal(openings)
		}
		return err
	})
	return answer, err
}
