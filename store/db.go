// Package store keeps a node's state in Badger: typed tables and Merkle logs,
// written by group commit. Each feature declares and owns its tables.
package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/gofrs/flock"
)

// Format is the version of what this program stores.
const Format = 1

const gcInterval = 5 * time.Minute

// ErrLocked means that another process has the store open.
var ErrLocked = errors.New("another node is using this data folder")

const meta = Table[int]("store")

// DB is an open store. It is safe for concurrent use.
type DB struct {
	kv     *badger.DB
	lock   *flock.Flock
	writer writer
	disk   disk
}

// Open opens or creates the store in dir.
func Open(dir string) (*DB, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// Badger's own lock fails with an error that cannot be told from others.
	lock := flock.New(filepath.Join(dir, "surety.lock"))
	if held, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !held {
		return nil, ErrLocked
	}
	db := &DB{lock: lock, disk: disk{dir: dir, reserve: DiskReserve}}
	err := removeUnwritten(dir)
	if err == nil {
		db.kv, err = badger.Open(badgerOptions(dir))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in %s: %w", dir, err), lock.Close())
	}
	if err := db.checkFormat(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// badgerOptions sizes every buffer, since Badger has no one cap on memory and
// by default maps a 2 GB file. Most values are hashes, which do not compress.
func badgerOptions(dir string) badger.Options {
	return badger.DefaultOptions(dir).
		WithLogger(nil).
		WithMetricsEnabled(false).
		WithSyncWrites(true).
		WithDetectConflicts(false). // there is one writer
		WithMemTableSize(8 << 20).
		WithNumMemtables(2).
		WithNumCompactors(2).
		// Each batch of new tables spans all keys, so fewer batches and levels mean less rewriting.
		WithNumLevelZeroTables(10).WithNumLevelZeroTablesStall(20).WithBaseLevelSize(128 << 20).
		WithValueThreshold(largeValue).
		WithValueLogFileSize(16 << 20).
		WithCompression(options.None).
		WithBlockCacheSize(0)
}

// removeUnwritten deletes the empty log files that a crash leaves between
// creating a file and sizing it, or between truncating and deleting it. They
// hold nothing, and Badger refuses to open beside one.
func removeUnwritten(dir string) error {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if ext := filepath.Ext(file.Name()); ext != ".mem" && ext != ".vlog" {
			continue
		}
		if info, statErr := file.Info(); statErr == nil && info.Size() == 0 {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}

func (db *DB) checkFormat() error {
	format, found, err := meta.Read(db, "format")
	switch {
	case err != nil:
		return err
	case !found:
		return meta.Write(db, "format", Format)
	case format != Format:
		return fmt.Errorf("the store has format %d and this surety reads format %d: upgrade surety", format, Format)
	}
	return nil
}

// Run reclaims the space of overwritten large values until ctx ends.
func (db *DB) Run(ctx context.Context) error {
	tick := time.NewTicker(gcInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
			db.collect(ctx)
		}
	}
}

// collect rewrites value-log files, one a call, until none is worth it.
func (db *DB) collect(ctx context.Context) {
	for ctx.Err() == nil && db.kv.RunValueLogGC(0.5) == nil {
		continue
	}
}

// View runs fn on a snapshot of all that is durable.
func (db *DB) View(fn func(*Tx) error) error {
	return db.kv.View(func(txn *badger.Txn) error { return fn(&Tx{txn: txn}) })
}

// Size returns the bytes of the store's files, as Badger last counted them.
func (db *DB) Size() int64 {
	tree, values := db.kv.Size()
	return tree + values
}

// Close releases the store. No other call may be under way. It gives up once
// the folder is gone, since Badger would try for ever to write its last table there.
func (db *DB) Close() error {
	closed := make(chan error, 1)
	go func() { closed <- db.kv.Close() }()
	for {
		select {
		case err := <-closed:
			return errors.Join(err, db.lock.Close())
		case <-time.After(100 * time.Millisecond):
			if _, err := os.Stat(db.disk.dir); err != nil {
				return errors.Join(fmt.Errorf("close the store: %w", err), db.lock.Close())
			}
		}
	}
}
