package feeds

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Next returns the index that the next entry of the node's own feed will have.
func (a Author) Next(tx *store.Tx) (uint64, error) {
	rec, _, err := records.Get(tx, string(a.feeds.self))
	return rec.Size, err
}

// Inclusion proves the entry at index within the first size entries of an issuer's feed.
func (f *Feeds) Inclusion(issuer did.SCID, index, size uint64) (in trust.Inclusion, err error) {
	err = f.view(issuer, func(tx *store.Tx, rec record) error {
		entry, err1 := rec.Copy.log().Entry(tx, index)
		path, err2 := rec.Copy.log().Inclusion(tx, index, size)
		in = trust.Inclusion{Entry: string(entry), Index: index, Path: path}
		return errors.Join(err1, err2)
	})
	return in, err
}

// Consistency proves that an issuer's feed at size extends that at older.
func (f *Feeds) Consistency(issuer did.SCID, older, size uint64) (path [][]byte, err error) {
	err = f.view(issuer, func(tx *store.Tx, rec record) error {
		path, err = rec.Copy.log().Consistency(tx, older, size)
		return err
	})
	return path, err
}

// Certifiers returns up to limit nodes whose feeds record a credential about an
// agent, those that have been held longest first, so that no flood of newcomers
// crowds them out. It looks into every feed.
func (f *Feeds) Certifiers(agent did.SCID, limit int) (found []did.SCID, err error) {
	f.mu.RLock()
	all := slices.SortedFunc(maps.Values(f.held), func(a, b record) int { return cmp.Compare(a.Rank, b.Rank) })
	f.mu.RUnlock()
	err = f.db.View(func(tx *store.Tx) (err error) {
		for i := 0; i < len(all) && len(found) < limit && err == nil; i++ {
			err = credentials.Scan(tx, all[i].Copy.key(string(agent)+"/"), "", func(string, logged) bool {
				found = append(found, all[i].Issuer)
				return false
			})
		}
		return err
	})
	return found, err
}
