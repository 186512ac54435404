package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"
)

const (
	maxKey   = 2 << 10
	maxValue = 8 << 20
	// Values of this size go to Badger's value log. It frees their space only after
	// other writes have set off a compaction, so whatever is rewritten often is smaller.
	largeValue = 256 << 10
)

// Tx is the view of one View or Update call, valid until that call returns.
type Tx struct {
	txn    *badger.Txn
	staged map[string][]byte // writes, nil for a deletion; a View has no map
	order  []string          // staged keys as first written: runs in order insert faster
	cost   int               // as MaxUpdate counts
	bytes  int
	hooks  []func()
	undos  []func()
}

// OnCommit runs fn once this update is durable, before Update returns. Hooks
// run one at a time in commit order, so they can keep a cache exact; like the
// update itself they must not block.
func (tx *Tx) OnCommit(fn func()) { tx.hooks = append(tx.hooks, fn) }

// OnAbort runs fn as soon as this update is known not to commit, and before any
// update that would not have seen it. Like the update, it must not block.
func (tx *Tx) OnAbort(fn func()) { tx.undos = append(tx.undos, fn) }

// Written returns the bytes of keys and values that this update has written.
func (tx *Tx) Written() int { return tx.bytes }

// read passes the value of key to fn, which must not keep it.
func (tx *Tx) read(key string, fn func([]byte) error) (bool, error) {
	if value, ok := tx.staged[key]; ok {
		if value == nil {
			return false, nil
		}
		return true, fn(value)
	}
	item, err := tx.txn.Get([]byte(key))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, item.Value(fn)
}

func (tx *Tx) write(key string, value []byte) error {
	if tx.staged == nil {
		return errors.New("a write outside Update")
	}
	if len(key) > maxKey || len(value) > maxValue {
		return fmt.Errorf("the store takes keys of up to %d bytes and values of up to %d", maxKey, maxValue)
	}
	before := len(tx.staged)
	if tx.staged[key] = value; len(tx.staged) > before {
		tx.order = append(tx.order, key)
	}
	if tx.cost += len(key) + 100; len(value) < largeValue {
		tx.cost += len(value)
	}
	tx.bytes += len(key) + len(value)
	return nil
}

func (tx *Tx) flush() error {
	for _, key := range tx.order {
		var err error
		if value := tx.staged[key]; value == nil {
			err = tx.txn.Delete([]byte(key))
		} else {
			err = tx.txn.Set([]byte(key), value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scan visits, in order, the keys with prefix that sort after after, until fn
// returns false or an error. It shows what was written before it began.
func (tx *Tx) scan(prefix, after string, fn func(key string, value []byte) (bool, error)) error {
	staged := maps.Clone(tx.staged)
	maps.DeleteFunc(staged, func(key string, _ []byte) bool { return key <= after || !strings.HasPrefix(key, prefix) })
	pending := slices.Sorted(maps.Keys(staged))

	it := tx.txn.NewIterator(badger.IteratorOptions{Prefix: []byte(prefix)})
	defer it.Close()
	it.Seek([]byte(max(prefix, after+"\x00")))
	for more := true; more && (it.Valid() || len(pending) > 0); {
		var err error
		if len(pending) > 0 && (!it.Valid() || bytes.Compare([]byte(pending[0]), it.Item().Key()) <= 0) {
			if value := staged[pending[0]]; value != nil {
				more, err = fn(pending[0], value)
			}
			pending = pending[1:]
		} else {
			key := string(it.Item().Key())
			if _, replaced := staged[key]; !replaced {
				err = it.Item().Value(func(value []byte) (err error) {
					more, err = fn(key, value)
					return err
				})
			}
			it.Next()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// drop deletes every key with prefix, in as many updates as that takes.
func (db *DB) drop(prefix string) error {
	for more := true; more; {
		err := db.Update(func(tx *Tx) error {
			more = false
			return tx.scan(prefix, "", func(key string, _ []byte) (bool, error) {
				more = tx.cost > MaxUpdate/2
				return !more, tx.write(key, nil)
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
