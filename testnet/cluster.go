// Package testnet runs many real nodes on one machine: in this process or as
// processes of their own, on loopback or on a simulated network. Its
// sub-packages hold the scenarios and benchmarks that drive them, and all
// forging and fault injection.
package testnet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/surety-network/surety/node"
	"github.com/surety-network/surety/testnet/fabric"
)

// Cluster is a set of nodes, each with a folder of its own under Dir.
type Cluster struct {
	Dir string
	// Program, if set, is the surety command, and each node is a process of it.
	Program string
	// Fabric, if set, carries the nodes' packets in place of loopback. Such nodes
	// open no socket at all, so they can run in fabric.Simulate.
	Fabric *fabric.Fabric
	Log    *slog.Logger // for the nodes in this process; nil for none

	Nodes []*Node
}

// An Option changes a node before its first start.
type Option func(*Node)

// Join makes a node join these others, in place of the newest that is up.
func Join(others ...*Node) Option {
	return func(n *Node) {
		n.Config.Network.Join = nil
		for _, other := range others {
			n.Config.Network.Join = append(n.Config.Network.Join, other.Addr)
		}
	}
}

// Behind puts a node of a simulated network behind NAT.
func Behind(nat fabric.NAT) Option { return func(n *Node) { n.nat = nat } }

// Add starts a node that knows one peer: the newest that is up. Nodes are named A, B, and so on.
func (c *Cluster) Add(ctx context.Context, options ...Option) (*Node, error) {
	n := c.Plan(options...)
	return n, n.Start(ctx)
}

// Plan is Add for a node that is started later.
func (c *Cluster) Plan(options ...Option) *Node {
	name := nameOf(len(c.Nodes))
	n := &Node{Name: name, cluster: c, Config: node.Config{Dir: filepath.Join(c.Dir, name), Name: name, HTTP: "127.0.0.1:0"}}
	n.Config.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler)).With("node", name)
	if up := c.Up(); len(up) > 0 {
		Join(up[len(up)-1])(n)
	}
	n.Config.AllowPrivateTargets, n.Config.Headless = c.Fabric == nil, c.Fabric != nil
	for _, option := range options {
		option(n)
	}
	if c.Fabric != nil {
		n.Host = c.Fabric.Add(n.nat)
		n.Config.Network.Listen, n.Config.Network.Transports = []string{n.Host.Listen()}, n.Host.Transport()
	}
	c.Nodes = append(c.Nodes, n)
	return n
}

// Grow adds count nodes and returns them.
func (c *Cluster) Grow(ctx context.Context, count int, options ...Option) (added []*Node, err error) {
	for range count {
		n, err := c.Add(ctx, options...)
		if err != nil {
			return nil, err
		}
		added = append(added, n)
	}
	return added, nil
}

func nameOf(index int) string {
	letter := string(rune('A' + index%26))
	if index < 26 {
		return letter
	}
	return fmt.Sprint(letter, index/26)
}

// Up returns the nodes that are running.
func (c *Cluster) Up() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return !n.Up() })
}

// Split cuts some nodes of a simulated network off from the rest. With none, it heals the split.
func (c *Cluster) Split(island ...*Node) {
	hosts := make([]*fabric.Host, len(island))
	for i, n := range island {
		hosts[i] = n.Host
	}
	c.Fabric.Split(hosts...)
}

// Do carries out a line such as "stop B", "kill B" or "start B".
func (c *Cluster) Do(ctx context.Context, line string) error {
	verb, name, _ := strings.Cut(strings.ToLower(strings.TrimSpace(line)), " ")
	i := slices.IndexFunc(c.Nodes, func(n *Node) bool { return strings.EqualFold(n.Name, strings.TrimSpace(name)) })
	switch {
	case i >= 0 && verb == "stop":
		return c.Nodes[i].Stop()
	case i >= 0 && verb == "kill":
		return c.Nodes[i].Kill()
	case i >= 0 && verb == "start":
		return c.Nodes[i].Start(ctx)
	}
	return errors.New("type stop, kill or start, and the name of a node")
}

// Close stops every node.
func (c *Cluster) Close() error {
	var wg sync.WaitGroup
	errs := make([]error, len(c.Nodes))
	for i, n := range c.Nodes {
		wg.Go(func() { errs[i] = n.Stop() })
	}
	wg.Wait()
	return errors.Join(errs...)
}
