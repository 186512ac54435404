package store

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/transparency-dev/merkle/compact"

	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/merkle"
)

// Check reads the whole store. It verifies Badger's checksums, every hash of
// every log, every record against its CID, and that each row of a table is JSON.
// It reports each fault, and returns how many keys it read.
func (db *DB) Check(fault func(error)) (keys int, err error) {
	if err := db.kv.VerifyChecksum(); err != nil {
		fault(err)
	}
	err = db.View(func(tx *Tx) error {
		return tx.scan("", "", func(key string, value []byte) (bool, error) {
			if keys++; strings.HasPrefix(key, "log:") {
				if name, index, _ := strings.Cut(key[len("log:"):], ":"); index == "" {
					if err := Log(name).check(tx); err != nil {
						fault(err)
					}
				}
			} else if _, id, _ := strings.Cut(key, ":"); !jsontext.Value(value).IsValid() && id != string(canon.Sum(value)) {
				fault(fmt.Errorf("the store's %.120q is damaged", key))
			}
			return true, nil
		})
	})
	return keys, err
}

func (l Log) check(tx *Tx) error {
	first, err := l.First(tx)
	if err != nil {
		return err
	}
	rebuilt, err1 := l.Range(tx, 0, first)
	tree, err2 := l.Tree(tx)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	err = l.scan(tx, first, func(index uint64, hashes, entry []byte) (bool, error) {
		var want []byte
		err := rebuilt.Append(merkle.LeafHash(entry), func(_ compact.NodeID, hash []byte) { want = append(want, hash...) })
		if err != nil || index+1 != rebuilt.End() || !bytes.Equal(want, hashes) {
			return false, l.damaged(rebuilt.End() - 1)
		}
		return true, nil
	})
	if err == nil && !rebuilt.Equal(tree) {
		err = l.damaged(rebuilt.End())
	}
	return err
}
