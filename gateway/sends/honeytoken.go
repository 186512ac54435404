package sends

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/detect"
)

const honeytokens = store.Table[planted]("honeytokens")

// ErrFull means that a limit on what the node keeps is reached.
var ErrFull = errors.New("the limit is reached")

// Honeytoken is bait that no honest send holds.
type Honeytoken struct {
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	Note    string    `json:"note,omitzero"`
	Created time.Time `json:"created"`
	Value   string    `json:"value,omitzero" doc:"Given once, and not kept."`
}

type planted struct {
	Honeytoken
	Traces []detect.Trace `json:"traces"`
}

// NewHoneytoken makes bait of a kind, and watches for it from now on.
func (s *Stage) NewHoneytoken(kind, note string, now time.Time) (Honeytoken, error) {
	value, traces, err := detect.NewBait(kind)
	if err != nil {
		return Honeytoken{}, err
	}
	h := Honeytoken{ID: strings.ToLower(rand.Text()[:8]), Kind: kind, Note: note, Created: now.UTC().Truncate(time.Second)}
	err = s.DB.Update(func(tx *store.Tx) error {
		if len(*s.traces.Load()) >= len(traces)*maxHoneytokens {
			return fmt.Errorf("%w: a node watches for %d honeytokens", ErrFull, maxHoneytokens)
		}
		return errors.Join(honeytokens.Put(tx, h.ID, planted{h, traces}), s.watch(tx))
	})
	h.Value = value
	return h, err
}

// Honeytokens lists them without their values, the oldest first.
func (s *Stage) Honeytokens() (all []Honeytoken, err error) {
	err = s.DB.View(func(tx *store.Tx) error {
		return honeytokens.Scan(tx, "", "", func(_ string, p planted) bool {
			all = append(all, p.Honeytoken)
			return true
		})
	})
	slices.SortStableFunc(all, func(a, b Honeytoken) int { return a.Created.Compare(b.Created) })
	return all, err
}

// RemoveHoneytoken stops watching for one.
func (s *Stage) RemoveHoneytoken(id string) error {
	return s.DB.Update(func(tx *store.Tx) error {
		_, found, err := honeytokens.Get(tx, id)
		if err == nil && !found {
			return fmt.Errorf("honeytoken %w: `surety honeytoken list` has their ids", ErrNotFound)
		}
		return errors.Join(err, honeytokens.Delete(tx, id), s.watch(tx))
	})
}

// watch has the call path look for the honeytokens of tx, once that commits.
func (s *Stage) watch(tx *store.Tx) error {
	traces := map[detect.Trace]string{}
	tx.OnCommit(func() { s.traces.Store(&traces) })
	return honeytokens.Scan(tx, "", "", func(id string, p planted) bool {
		for _, trace := range p.Traces {
			traces[trace] = id
		}
		return true
	})
}
