package journal

import (
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/store"
)

// Retention bounds a journal. Its zero value keeps everything.
type Retention struct {
	Days    int `json:"days"`
	Entries int `json:"entries"`
}

// Prune drops what is past the retention. The root stays the same, so receipts
// that are out still verify, and so does all that remains.
func (j *Journal) Prune(now time.Time) error {
	if j.Retain == (Retention{}) {
		return nil
	}
	// Nothing goes from a journal that was tampered with, or that no seal covers.
	if err := j.Seal(); err != nil {
		return err
	}
	sealed, err := j.sealed()
	if err != nil {
		return err
	}
	oldest := now.AddDate(0, 0, -j.Retain.Days)
	var before uint64
	err = j.DB.View(func(tx *store.Tx) (err error) {
		before, _, err = j.stretch(tx, oldest)
		return err
	})
	if err != nil {
		return err
	}
	before = max(before, sealed.Size-min(sealed.Size, uint64(j.Retain.Entries)))
	before = min(before, max(sealed.Size, 1)-1) // an export begins with an entry
	return errors.Join(
		j.log.Prune(j.DB, before),
		digestsOf(j.log).Sweep(j.DB, func(key string, _ digest) bool { return key < blockKey(before) }),
		runs.Sweep(j.DB, func(_ string, r run) bool { return r.Seen.Before(oldest) }),
		j.dropFormer(oldest),
	)
}

// dropFormer deletes the journals that a restore ended before a time.
func (j *Journal) dropFormer(oldest time.Time) error {
	e, _, err := current.Read(j.DB, "")
	starts := append(slices.Clone(e.Former), e.Started)
	for ; err == nil && len(starts) > 1 && starts[1].Before(oldest); starts = starts[1:] {
		log := logOf(starts[0])
		if err = errors.Join(log.Drop(j.DB), digestsOf(log).Drop(j.DB, "")); err == nil {
			e.Former = e.Former[1:]
			err = j.DB.Update(func(tx *store.Tx) error { return errors.Join(anchors.Delete(tx, string(log)), current.Put(tx, "", e)) })
		}
	}
	return err
}

// stretch returns the indexes between which the retained entries since a time
// lie. Reads are recorded behind their calls, so it begins with some earlier ones.
func (j *Journal) stretch(tx *store.Tx, since time.Time) (begin, end uint64, err error) {
	first, firstErr := j.log.First(tx)
	tree, err := j.log.Tree(tx)
	if err = errors.Join(err, firstErr); err != nil {
		return 0, 0, err
	}
	skip := sort.Search(int(tree.End()-first), func(i int) bool {
		var e Entry
		data, err := j.log.Entry(tx, first+uint64(i))
		return err != nil || json.Unmarshal(data, &e) != nil || e.Time.After(since.Add(-maxDisorder))
	})
	return first + uint64(skip), tree.End(), nil
}
