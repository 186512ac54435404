package registry

import (
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
)

// Named is List for the agents whose names start with a prefix.
func (r *Registry) Named(prefix, after string, limit int) (ids []did.SCID, err error) {
	err = r.DB.View(func(tx *store.Tx) error {
		return names.Scan(tx, fold(prefix), fold(after), func(_ string, id did.SCID) bool {
			ids = append(ids, id)
			return len(ids) < limit
		})
	})
	return ids, err
}
