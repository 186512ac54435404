// Package issuer is the node as a signer: of its feed's heads, its credentials,
// its cosignatures and the changes of its own key.
package issuer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/proof"
)

// DefaultHeartbeat is how often an idle node renews its head.
const DefaultHeartbeat = time.Minute

const selves = store.Table[did.SCID]("issuer")

// Config is what an Issuer needs to know of its node.
type Config struct {
	Dir       string
	URL       *url.URL // where the node's HTTP API is reached
	Pool      int64    // for strangers' feeds
	Heartbeat time.Duration
	Log       *slog.Logger
}

// Issuer signs for the node.
type Issuer struct {
	// Feeds is the node's own feed and those that it follows.
	Feeds *feeds.Feeds
	// Author writes the node's feed, inside Update.
	Author feeds.Author

	cfg      Config
	db       *store.DB
	ring     *keys.Ring
	ready    chan struct{} // closed once peers have had their chance to show a newer feed
	rotating sync.Mutex
	batches  batches
}

// Open loads the node's identity, or creates it in an empty store.
func Open(cfg Config, db *store.DB) (*Issuer, error) {
	i := &Issuer{cfg: cfg, db: db, ring: keys.NewRing(cfg.Dir), ready: make(chan struct{})}
	self, found, err := selves.Read(db, "self")
	if err != nil {
		return nil, err
	}
	if !found {
		return i, i.create()
	}
	return i, i.follow(self)
}

func (i *Issuer) follow(self did.SCID) (err error) {
	if i.Feeds, err = feeds.Open(i.db, self, i.cfg.Pool); err == nil {
		i.Author = i.Feeds.Author(i.ring.Secret)
	}
	return err
}

func (i *Issuer) create() error {
	// A seed left by a start that was cut short is used again, and never overwritten.
	seed, err := keys.Ensure(keys.RecoveryPath(i.cfg.Dir))
	if err != nil {
		return err
	}
	signing, err := i.ring.Add()
	if err != nil {
		return err
	}
	id, err := did.NewNode(seed, did.Location(i.cfg.URL), signing, time.Now())
	if err != nil {
		return err
	}
	if err := i.follow(id.SCID); err != nil {
		return err
	}
	i.cfg.Log.Info("created the node's identity; move its recovery seed off this machine", "did", id.DID(), "seed", keys.RecoveryPath(i.cfg.Dir))
	return i.db.Update(func(tx *store.Tx) error {
		return errors.Join(selves.Put(tx, "self", id.SCID), i.Author.Begin(tx, id, time.Now()))
	})
}

// Identity returns the node's DID log.
func (i *Issuer) Identity() (*did.Identity, error) { return i.Feeds.Identity(i.Feeds.Self()) }

// URL returns the address of a path of the node's API.
func (i *Issuer) URL(path ...string) string {
	return strings.Join(append([]string{i.cfg.URL.String()}, path...), "/")
}

// Signer returns the node's identity and current key, or the feeds.Hold that forbids their use.
func (i *Issuer) Signer() (id *did.Identity, signer proof.Signer, err error) {
	err = i.db.View(func(tx *store.Tx) error {
		id, signer, err = i.Author.Signer(tx)
		return err
	})
	return id, signer, err
}

// Update is store.DB.Update for whatever writes to the node's feed. Just after
// a start it waits until peers have been asked whether the feed has moved on.
func (i *Issuer) Update(ctx context.Context, fn func(*store.Tx) error) error {
	if err := i.await(ctx); err != nil {
		return err
	}
	return i.db.Update(fn)
}

func (i *Issuer) await(ctx context.Context) error {
	select {
	case <-i.ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Cosign implements p2p.Cosigner.
func (i *Issuer) Cosign(head feed.Head) (string, error) {
	id, signer, err := i.Signer()
	if err != nil {
		return "", fmt.Errorf("cannot witness: %w", err)
	}
	return head.Cosign(id.SCID, signer.Key, time.Now()), nil
}

// Run renews the node's head until ctx ends, so that peers can tell a node with
// nothing to revoke from one that is cut off. After a restore, and before
// anything is signed, it calls reclaim.
func (i *Issuer) Run(ctx context.Context, peers Peers, reclaim func() error) error {
	i.start(ctx, peers, reclaim)
	tick := time.NewTicker(i.cfg.Heartbeat)
	defer tick.Stop()
	for reported := ""; ; {
		if i.Feeds.Hold() == feeds.HoldRestored {
			i.restore(ctx, peers, reclaim)
		}
		if err := i.Append(ctx); err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			i.cfg.Log.Error("could not renew the head", "cause", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
	}
}
