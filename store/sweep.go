package store

import "errors"

// Sweep deletes the rows that dead picks, a few at a time, so that other
// writers hardly wait. A row is judged again in the update that deletes it.
func (t Table[T]) Sweep(db *DB, dead func(key string, value T) bool) error {
	const step = 256
	for after := ""; ; {
		var keys []string
		err := db.View(func(tx *Tx) error {
			return t.Scan(tx, "", after, func(key string, value T) bool {
				if after = key; dead(key, value) {
					keys = append(keys, key)
				}
				return len(keys) < step
			})
		})
		if err != nil || len(keys) == 0 {
			return err
		}
		err = db.Update(func(tx *Tx) (err error) {
			for _, key := range keys {
				value, found, readErr := t.Get(tx, key)
				if err = errors.Join(err, readErr); found && dead(key, value) {
					err = errors.Join(err, t.Delete(tx, key))
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}
