package store

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/trust/canon"
)

// Table is a named, ordered map from strings to values of T, stored as JSON.
// Names have no colon. A name and T's JSON are part of the stored format.
type Table[T any] string

func (t Table[T]) key(key string) string { return string(t) + ":" + key }

// Get returns the value at key and whether there is one.
func (t Table[T]) Get(tx *Tx, key string) (value T, found bool, err error) {
	found, err = tx.read(t.key(key), func(data []byte) error { return t.decode(key, data, &value) })
	return value, found, err
}

// Put sets the value at key.
func (t Table[T]) Put(tx *Tx, key string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode %s: %w", t.key(key), err)
	}
	return tx.write(t.key(key), data)
}

// Delete removes key, if it is there.
func (t Table[T]) Delete(tx *Tx, key string) error { return tx.write(t.key(key), nil) }

// Scan visits, in key order, the keys with prefix that sort after after ("" for
// all of them), until fn returns false. Fn may write, and will not see it here.
func (t Table[T]) Scan(tx *Tx, prefix, after string, fn func(key string, value T) bool) error {
	if after != "" {
		after = t.key(after)
	}
	return tx.scan(t.key(prefix), after, func(key string, data []byte) (bool, error) {
		var value T
		key = key[len(t)+1:]
		if err := t.decode(key, data, &value); err != nil {
			return false, err
		}
		return fn(key, value), nil
	})
}

// Read is Get in a View of its own.
func (t Table[T]) Read(db *DB, key string) (value T, found bool, err error) {
	err = db.View(func(tx *Tx) (err error) {
		value, found, err = t.Get(tx, key)
		return err
	})
	return value, found, err
}

// Write is Put in an Update of its own.
func (t Table[T]) Write(db *DB, key string, value T) error {
	return db.Update(func(tx *Tx) error { return t.Put(tx, key, value) })
}

// Drop deletes every key with prefix. It is not atomic.
func (t Table[T]) Drop(db *DB, prefix string) error { return db.drop(t.key(prefix)) }

func (t Table[T]) decode(key string, data []byte, value *T) error {
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("the store's %s is damaged: %w", t.key(key), err)
	}
	return nil
}

// Records is a named set of byte strings, addressed by CID.
type Records string

func (r Records) key(id canon.CID) string { return string(r) + ":" + string(id) }

// Put stores data and returns its CID.
func (r Records) Put(tx *Tx, data []byte) (canon.CID, error) {
	id := canon.Sum(data)
	return id, tx.write(r.key(id), append([]byte{}, data...))
}

// Get returns the record named id, or nil.
func (r Records) Get(tx *Tx, id canon.CID) (data []byte, err error) {
	_, err = tx.read(r.key(id), func(value []byte) error {
		data = bytes.Clone(value)
		return nil
	})
	return data, err
}

// Drop deletes every record of the set. It is not atomic.
func (r Records) Drop(db *DB) error { return db.drop(r.key("")) }
