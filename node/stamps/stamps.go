// Package stamps dates the node's feed with OpenTimestamps: each day it gives a
// hash of its head to calendars, and later collects their proofs that a Bitcoin
// block commits to it.
package stamps

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/surety-network/surety/gateway/egress"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/ots"
)

const (
	stampEvery = 24 * time.Hour
	lookEvery  = time.Hour
	// giveUpAfter is how long a calendar is asked for the proof that it promised.
	giveUpAfter = 30 * 24 * time.Hour
	// maxPromises bounds the requests that one stamp's upgrade makes.
	maxPromises = 16

	idLayout = "20060102T150405Z"
	records  = store.Table[Record]("stamp") // by id, and so by time
	latest   = store.Table[time.Time]("stamp-latest")
)

// DefaultCalendars returns public calendars that the OpenTimestamps client uses.
func DefaultCalendars() []string {
	return []string{"https://a.pool.opentimestamps.org", "https://b.pool.opentimestamps.org", "https://a.pool.eternitywall.com"}
}

// Record is one stamped head.
type Record struct {
	ID      string       `json:"id"`
	Time    time.Time    `json:"time" doc:"When the node stamped it, by its own clock."`
	Size    uint64       `json:"size" doc:"Entries of the feed that it covers."`
	Head    string       `json:"head" doc:"The bytes that were stamped."`
	Proof   []byte       `json:"ots" doc:"The .ots file."`
	Anchors []ots.Anchor `json:"bitcoin" doc:"Empty while the calendars have only promised."`
}

// Stamper stamps one node's head. With no calendars it contacts nobody.
type Stamper struct {
	DB        *store.DB
	Feeds     *feeds.Feeds
	Calendars []string
	// Egress reaches the calendars that a proof names and the operator did not.
	Egress *egress.Client
	Log    *slog.Logger

	working sync.Mutex
}

// Run stamps daily and upgrades hourly until ctx ends.
func (s *Stamper) Run(ctx context.Context) error {
	for len(s.Calendars) > 0 {
		last, _, err := latest.Read(s.DB, "")
		if err == nil && time.Since(last) >= stampEvery {
			_, err = s.Stamp(ctx)
		}
		if err = errors.Join(err, s.Upgrade(ctx)); err != nil && ctx.Err() == nil {
			s.Log.Warn("timestamps will be tried again in an hour", "cause", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(lookEvery):
		}
	}
	return nil
}

var errOff = problem.New(http.StatusConflict, "timestamps are off: start the node with --timestamps, or with --calendar URL")

// Stamp submits the present head. One calendar's promise is enough.
func (s *Stamper) Stamp(ctx context.Context) (Record, error) {
	if len(s.Calendars) == 0 {
		return Record{}, errOff
	}
	s.working.Lock()
	defer s.working.Unlock()
	head, _ := s.Feeds.Head(s.Feeds.Self())
	proof := ots.New([]byte(head.Note))
	salted, err := proof.Hash(nil, []byte(rand.Text()))
	if err != nil {
		return Record{}, err
	}
	for _, calendar := range s.Calendars {
		err = errors.Join(err, s.ask(ctx, salted, http.MethodPost, calendar, "digest"))
	}
	if len(proof.Promises())+len(proof.Anchors()) == 0 {
		return Record{}, problem.New(http.StatusBadGateway, "no calendar took the stamp: %v", err)
	}
	now := time.Now().UTC().Truncate(time.Second)
	r := Record{ID: now.Format(idLayout), Time: now, Size: head.Size, Head: head.Note, Proof: proof.File(), Anchors: proof.Anchors()}
	return r, s.DB.Update(func(tx *store.Tx) error { return errors.Join(records.Put(tx, r.ID, r), latest.Put(tx, "", now)) })
}

// Upgrade asks for the proofs that calendars have promised.
func (s *Stamper) Upgrade(ctx context.Context) error {
	if len(s.Calendars) == 0 {
		return errOff
	}
	s.working.Lock()
	defer s.working.Unlock()
	var pending []Record
	err := s.scan(time.Now().Add(-giveUpAfter).UTC().Format(idLayout), func(r Record) bool {
		if len(r.Anchors) == 0 {
			pending = append(pending, r)
		}
		return true
	})
	for _, r := range pending {
		err = errors.Join(err, s.upgrade(ctx, r))
	}
	return err
}

func (s *Stamper) upgrade(ctx context.Context, r Record) error {
	proof, err := ots.ParseFile(r.Proof)
	if err != nil {
		return err
	}
	promises := proof.Promises()
	for _, p := range promises[:min(len(promises), maxPromises)] {
		failed := s.ask(ctx, p.Stamp, http.MethodGet, p.Calendar, "timestamp/"+hex.EncodeToString(p.Stamp.Message))
		// A calendar answers 404 until its transaction is in a block.
		if status, ok := errors.AsType[*egress.StatusError](failed); !ok || status.Code != http.StatusNotFound {
			err = errors.Join(err, failed)
		}
	}
	if r.Proof, r.Anchors = proof.File(), proof.Anchors(); len(r.Anchors) == 0 {
		return err
	}
	return records.Write(s.DB, r.ID, r)
}

// ask merges a calendar's answer into a stamp. A POST submits the stamp's message.
func (s *Stamper) ask(ctx context.Context, stamp *ots.Stamp, method, calendar, path string) error {
	var body []byte
	if method == http.MethodPost {
		body = stamp.Message
	}
	calendar = strings.TrimSuffix(calendar, "/")
	req, err := http.NewRequestWithContext(ctx, method, calendar+"/"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Accept", "application/vnd.opentimestamps.v1")
	client := s.Egress
	if slices.ContainsFunc(s.Calendars, func(own string) bool { return strings.TrimSuffix(own, "/") == calendar }) {
		client = egress.New(true) // the operator's word, not a stranger's
		defer client.CloseIdleConnections()
	}
	answer, err := client.Read(req, ots.MaxAnswer)
	if err == nil {
		err = stamp.Merge(answer)
	}
	if err != nil {
		return fmt.Errorf("calendar %.200q: %w", calendar, err)
	}
	return nil
}

func (s *Stamper) scan(after string, fn func(Record) bool) error {
	return s.DB.View(func(tx *store.Tx) error {
		return records.Scan(tx, "", after, func(_ string, r Record) bool { return fn(r) })
	})
}

// List returns up to limit stamps, oldest first, from after an id.
func (s *Stamper) List(after string, limit int) (list []Record, err error) {
	err = s.scan(after, func(r Record) bool {
		list = append(list, r)
		return len(list) < limit
	})
	return list, err
}

// Get returns one stamp.
func (s *Stamper) Get(id string) (Record, error) {
	r, found, err := records.Read(s.DB, id)
	if err == nil && !found {
		err = problem.New(http.StatusNotFound, "no stamp has the id %.40q", id)
	}
	return r, err
}

// Covering returns the first stamp whose head holds the entry at index, which
// is dated at, or a zero one. A recovery starts another log, so origin must match too.
func (s *Stamper) Covering(origin string, index uint64, at time.Time) (found Record, err error) {
	err = s.scan(at.Add(-time.Second).UTC().Format(idLayout), func(r Record) bool {
		if r.Size > index && strings.HasPrefix(r.Head, origin+"\n") {
			found = r
		}
		return found.ID == ""
	})
	return found, err
}
