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
	// Version is that of the DID log when the record was made. A later one may have cut the feed.
	Version int `json:"did_version,omitzero"`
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
	return l.Switch(ctx, true)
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
	// An entry remembers only so many offers, and one that it forgot could never be withdrawn.
	if lesson.Offer != "" && now.Sub(e.Offered) < experience.Validity/2 {
		return nil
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

// Sharing returns whether the node shares, with its record as of now.
func (l *Learner) Sharing() (Sharing, error) {
	s, _, err := sharings.Read(l.DB, "")
	if err != nil {
		return s, err
	}
	return l.account(s.On)
}

// turn sets sharing on or off, and publishes a fresh record or none. The caller holds publishing.
func (l *Learner) turn(ctx context.Context, on bool) (Sharing, error) {
	s, err := l.account(on)
	if err == nil {
		err = sharings.Write(l.DB, "", s)
	}
	if err != nil {
		return s, err
	}
	return s, l.Announce(ctx)
}

// Switch turns sharing on or off.
func (l *Learner) Switch(ctx context.Context, on bool) (Sharing, error) {
	l.publishing.Lock()
	defer l.publishing.Unlock()
	return l.turn(ctx, on)
}

// publish renews the record of a node that shares. One that does not still reads on in its feed.
func (l *Learner) publish(ctx context.Context) error {
	l.publishing.Lock()
	defer l.publishing.Unlock()
	s, _, err := sharings.Read(l.DB, "")
	if err == nil && s.On {
		_, err = l.turn(ctx, true)
	} else if err == nil {
		_, err = l.ownHistory(false)
	}
	return err
}

// ownHistory reads no feed for a node that has neither an experiment to count nor peers to answer to.
func (l *Learner) ownHistory(shares bool) (*reading, error) {
	if ever, err := experience.Experimented(l.DB); err != nil || !ever && !shares {
		return &reading{}, err
	}
	return l.history(l.Issuer.Feeds.Self())
}

// account makes the record as an auditor would, from the feed, but opens every
// assignment. It changes only with the experiments and the book, and so does the card.
func (l *Learner) account(on bool) (Sharing, error) {
	h, err := l.ownHistory(on)
	if err != nil {
		return Sharing{}, err
	}
	s, now := Sharing{On: on, Version: h.Version}, time.Now()
	packs, err := l.Examiner.Packs.List("", cardItems, func(p pack.Shelved) bool { return p.Listed && p.Author == pack.Operator })
	for _, p := range packs {
		s.Packs = append(s.Packs, p.Version)
	}
	err = errors.Join(err, l.DB.View(func(tx *store.Tx) error {
		assignments, settled := h.Window(h.Through)
		openings, err1 := experience.Open(tx, settled)
		entries, err2 := experience.Entries(tx, "")
		s.Record = experience.Tally(h.Through, assignments, openings)
		s.Record.Settled = len(settled)
		for _, e := range entries {
			s.Record.Uncontrolled += e.Reports
			if e.Offer(now) != "" && !slices.Contains(s.Record.Proven, e.Topic) && e.Lesson(now).Status == experience.Proven {
				s.Record.Proven = append(s.Record.Proven, e.Topic)
			}
		}
		return errors.Join(err1, err2)
	}))
	return s, err
}

// Amend adds what the node shares to its card.
func (l *Learner) Amend(card *directory.Card) {
	s, _, err := sharings.Read(l.DB, "")
	if feeds := l.Issuer.Feeds; s.On && s.Version != feeds.Mark(feeds.Self()).Version {
		s, err = l.account(true) // or peers would take the old record for a lie
	}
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
