package issuer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/djherbis/times"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
)

// A node that signs from an old state forks its feed. Copying a folder gives its
// files new change times, which no tool can preserve, so the node notices a
// restore and takes its feed back from peers first. A snapshot of a whole disk
// shows no such sign, so every start also gives peers a moment to object.
const (
	markerFile = "store/home"
	startGrace = 2 * time.Second
	origins    = store.Table[origin]("issuer-origin")
)

type origin struct {
	Changed  int64 `json:"changed"` // of the marker, in Unix nanoseconds
	Restores int   `json:"restores"`
}

// Peers is the network, as a restore needs it.
type Peers interface {
	// Joined reports whether the node has peers to turn to.
	Joined() bool
	// Recall pulls the node's own feed from all peers in reach, and reports whether any answered.
	Recall(ctx context.Context) bool
}

// CheckFolder returns how many times the folder has been found to be a copy.
// If it is one now, and the node has peers, signing waits for them.
func (i *Issuer) CheckFolder(peers Peers) (restores int, err error) {
	path := filepath.Join(i.cfg.Dir, markerFile)
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		err = os.WriteFile(path, nil, 0o600)
	}
	if err != nil {
		return 0, err
	}
	stat, err := times.Stat(path)
	if err != nil {
		return 0, err
	}
	changed := stat.ModTime()
	if stat.HasChangeTime() {
		changed = stat.ChangeTime()
	}
	known, found, err := origins.Read(i.db, "folder")
	if err != nil || known.Changed == changed.UnixNano() {
		return known.Restores, err
	}
	if known.Changed = changed.UnixNano(); found {
		known.Restores++
		i.cfg.Log.Warn("the data folder is a copy or a restored backup")
	}
	hold := found && peers.Joined() && i.Feeds.Hold() == ""
	return known.Restores, i.db.Update(func(tx *store.Tx) error {
		if hold {
			err = i.Author.SetHold(tx, feeds.HoldRestored)
		}
		return errors.Join(err, origins.Put(tx, "folder", known))
	})
}

// start lets writers in once peers have been asked, or have had their time.
func (i *Issuer) start(ctx context.Context, peers Peers, reclaim func() error) {
	defer close(i.ready)
	if peers.Joined() && i.Feeds.Mark(i.Feeds.Self()).Size > 0 {
		ctx, cancel := context.WithTimeout(ctx, startGrace)
		defer cancel()
		if peers.Recall(ctx) && ctx.Err() == nil {
			i.release(reclaim)
		}
	}
}

// restore asks peers until the feed is back, or the operator has recovered the node.
func (i *Issuer) restore(ctx context.Context, peers Peers, reclaim func() error) {
	i.cfg.Log.Warn(feeds.HoldRestored.Error())
	for pause := 100 * time.Millisecond; i.Feeds.Hold() == feeds.HoldRestored; pause = min(2*pause, 5*time.Second) {
		if peers.Recall(ctx) && i.release(reclaim) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// release ends a restore if the newest head that peers showed is held in full.
func (i *Issuer) release(reclaim func() error) bool {
	head, whole := i.Feeds.Head(i.Feeds.Self())
	if !whole || i.Feeds.Hold() != feeds.HoldRestored {
		return false
	}
	err := reclaim()
	if err == nil {
		err = i.db.Update(func(tx *store.Tx) error { return i.Author.SetHold(tx, "") })
	}
	if err != nil {
		i.cfg.Log.Error("could not end the restore", "cause", err)
		return false
	}
	i.cfg.Log.Info("the node has its feed back from its peers", "entries", head.Size)
	return true
}
