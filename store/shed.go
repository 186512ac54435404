package store

import (
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"

	"github.com/surety-network/surety/store/mapped"
)

// Shed gives back the pages of Badger's tables, all of which it keeps mapped.
// Without this, resident memory grows to the size of the store.
func (db *DB) Shed() {
	dir, _ := filepath.Abs(db.disk.dir) // a wrong path matches no mapping
	dir, _ = filepath.EvalSymlinks(dir)

	// Shedding an address that has been unmapped and used again would erase it. An
	// iterator keeps its tables mapped, and has those that were live before and after it.
	before := db.kv.Tables()
	txn := db.kv.NewTransaction(false)
	defer txn.Discard()
	defer txn.NewIterator(badger.IteratorOptions{}).Close()
	after := map[uint64]bool{}
	for _, t := range db.kv.Tables() {
		after[t.ID] = true
	}
	pinned := map[string]bool{}
	for _, t := range before {
		pinned[table.NewFilename(t.ID, dir)] = after[t.ID]
	}
	mapped.Shed(pinned)
}
