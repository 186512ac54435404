package store

import "cmp"

// derived names the indexes that are complete.
const derived = Table[bool]("derived")

// Derive passes each row of the table to add, unless that was done before for
// the index of this name. Call it before the table is used: it fills an index
// that a store was written without, and whoever writes the table keeps it after that.
func (t Table[T]) Derive(db *DB, index string, add func(*Tx, T) error) error {
	const step = 64
	done, _, err := derived.Read(db, index)
	for after := ""; err == nil && !done; {
		err = db.Update(func(tx *Tx) error {
			var failed error
			rows := 0
			err := t.Scan(tx, "", after, func(key string, value T) bool {
				after, rows, failed = key, rows+1, add(tx, value)
				return failed == nil && rows < step
			})
			if done = rows < step; err != nil || failed != nil || !done {
				return cmp.Or(err, failed)
			}
			return derived.Put(tx, index, true)
		})
	}
	return err
}
