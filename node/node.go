// Package node connects Surety's parts into one running node.
package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/gateway/egress"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/node/listing"
	"github.com/surety-network/surety/node/local"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/verifier"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/did"
)

// Node is one orchestrator. Open it, then Run it once.
type Node struct {
	DB        *store.DB
	Feeds     *feeds.Feeds
	Issuer    *issuer.Issuer
	Network   *p2p.Network
	Directory *directory.Directory
	Listing   *listing.Listing
	Registry  *registry.Registry
	Verifier  *verifier.Verifier
	Lifecycle *lifecycle.Lifecycle
	API       *api.API
	Egress    *egress.Client

	passportParts
	gateParts
	exposeParts
	examParts
	governParts

	cfg        Config // complete, and with PublicURL set
	adminToken string
	restores   int // how often the folder has been found to be a restored copy

	socket, tcp, secure net.Listener
	parts               []func(context.Context) error // each runs until its context ends
	busy                []func() bool                 // any of these keeps an on-demand node alive
	closers             []func() error                // in order of opening
}

// Open takes the data folder, creating an identity if it has none, and binds the node's addresses.
func Open(cfg Config) (*Node, error) {
	cfg, err := cfg.complete()
	if err != nil {
		return nil, err
	}
	n := &Node{cfg: cfg, Egress: egress.New(cfg.AllowPrivateTargets)}
	for _, step := range []func() error{
		n.openStore, n.bind, n.openIssuer, n.openNetwork, n.openAPI,
		n.openPassport, n.openGate, n.openExpose, n.openExam, n.openGovern, n.openPrivacy, n.openConsole, n.openJobs, n.openOperations,
	} {
		if err := step(); err != nil {
			return nil, errors.Join(err, n.close())
		}
	}
	return n, nil
}

// Run serves until ctx ends, then releases everything.
func (n *Node) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	for _, part := range n.parts {
		group.Go(func() error { return part(ctx) })
	}
	group.Go(func() error { return n.serve(ctx, stop) })
	return errors.Join(group.Wait(), n.close())
}

// URL returns where others reach the node's API.
func (n *Node) URL() string { return n.cfg.PublicURL }

// AdminToken returns the operator's bearer token.
func (n *Node) AdminToken() string { return n.adminToken }

func (n *Node) close() (err error) {
	for _, closer := range slices.Backward(n.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// StorePath returns where a data folder has its store.
func StorePath(dir string) string { return filepath.Join(dir, "store") }

// openStore waits for an on-demand node to yield, and for no other.
func (n *Node) openStore() (err error) {
	dir := n.cfg.Dir
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	deadline := time.Now()
	if !n.cfg.OnDemand {
		lock, held, err := local.Claim(dir)
		if n.closers = append(n.closers, lock.Close); err != nil {
			return err
		} else if held {
			deadline = deadline.Add(2 * drainTime)
		}
	}
	for {
		if n.DB, err = store.Open(StorePath(dir)); !errors.Is(err, store.ErrLocked) {
			break
		}
		if !time.Now().Before(deadline) {
			return fmt.Errorf("%w: %s is locked; stop that node, or give this one its own --dir", err, dir)
		}
		time.Sleep(20 * time.Millisecond)
	}
	if err == nil {
		n.closers, n.parts = append(n.closers, n.DB.Close), append(n.parts, n.DB.Run)
	}
	return err
}

func (n *Node) openIssuer() error {
	base, err := url.Parse(n.cfg.PublicURL)
	if err != nil {
		return err
	}
	n.Issuer, err = issuer.Open(issuer.Config{Dir: n.cfg.Dir, URL: base, Pool: n.cfg.Pool, Heartbeat: n.cfg.Heartbeat, Log: n.cfg.Log}, n.DB)
	if err != nil {
		return err
	}
	n.Feeds = n.Issuer.Feeds
	custody, err := keys.Ensure(keys.CustodyPath(n.cfg.Dir))
	n.Registry = &registry.Registry{DB: n.DB, Issuer: n.Issuer, Egress: n.Egress, Custody: custody}
	n.parts = append(n.parts, func(ctx context.Context) error {
		return n.Feeds.Run(ctx, func(err error) { n.cfg.Log.Warn("could not free the space of old feeds", "cause", err) })
	})
	return err
}

func (n *Node) openNetwork() error {
	key, err := keys.Ensure(keys.PeerPath(n.cfg.Dir))
	if err != nil {
		return err
	}
	if n.Network, err = p2p.Open(n.cfg.Network, key, n.DB, n.Feeds, n.Issuer, n.cfg.Log); err != nil {
		return err
	}
	n.closers = append(n.closers, n.Network.Close)
	if n.restores, err = n.Issuer.CheckFolder(n.Network); err != nil {
		return err
	}
	n.Directory = directory.New(n.Feeds, n.cfg.Policy, prober{n.Network, n.Egress})
	n.Verifier = verifier.New(n.cfg.Policy, n.DB, n.Feeds, n.Network, n.Directory)
	n.Lifecycle = &lifecycle.Lifecycle{Issuer: n.Issuer, Registry: n.Registry, Network: n.Network, Log: n.cfg.Log}
	n.parts = append(n.parts, n.Network.Run, n.Verifier.Run, n.Lifecycle.Run,
		func(ctx context.Context) error { return n.Issuer.Run(ctx, n.Network, n.Registry.Reclaim) })
	return nil
}

func (n *Node) openAPI() (err error) {
	if n.adminToken, err = keys.EnsureToken(keys.AdminTokenPath(n.cfg.Dir), "admin"); err != nil {
		return err
	}
	n.Listing = &listing.Listing{Card: n.cfg.card(), Unlisted: n.cfg.Unlisted, Issuer: n.Issuer, Network: n.Network, Cards: n.Directory, Log: n.cfg.Log}
	if !n.cfg.OnDemand {
		n.parts = append(n.parts, n.Listing.Run, n.Directory.Run)
	}
	n.API = api.New(api.Tokens{
		Admin: n.adminToken, RemoteAdmin: n.cfg.RemoteAdmin,
		Registration: n.cfg.RegistrationToken, OpenRegistration: n.cfg.OpenRegistration,
	}, n.cfg.Log)
	n.API.MountNetwork(n.Listing)
	n.API.MountLifecycle(n.Lifecycle)
	return nil
}

// reserve gives room outside the strangers' pool to the issuers that the policy
// names and to those that grants name.
func (n *Node) reserve(granted []did.SCID) error {
	return n.Feeds.Reserve(append(n.cfg.Policy.Named(), granted...))
}

// prober reaches other nodes for the directory.
type prober struct {
	*p2p.Network
	*egress.Client
}
