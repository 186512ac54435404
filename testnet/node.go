package testnet

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/surety-network/surety/node"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/testnet/fabric"
	"github.com/surety-network/surety/trust/did"
)

// Node is one node of a cluster, up or down. It keeps its addresses across restarts.
type Node struct {
	Name   string
	Config node.Config  // for its next start
	Host   *fabric.Host // on a simulated network

	// These are known from its first start.
	ID    did.SCID
	DID   string
	URL   string
	Addr  string         // to join it by
	Admin *client.Client // its API, as the operator

	// While it is up, one of these is set.
	Local *node.Node // it runs in this process
	PID   int        // it runs in that one

	cluster *Cluster
	nat     fabric.NAT
	http    *http.Client
	end     func(kill bool) error
	done    <-chan struct{} // closed when it has ended, whoever ended it
}

// Up reports whether the node is running.
func (n *Node) Up() bool {
	select {
	case <-n.done:
		return false
	default:
		return n.end != nil
	}
}

// Start runs the node from its folder, and returns once its API answers.
func (n *Node) Start(ctx context.Context) error {
	if n.Up() {
		return nil
	}
	start := n.open
	if n.cluster.Program != "" {
		start = n.spawn
	}
	err := start(ctx)
	if err == nil {
		err = n.connect(ctx)
	}
	if err != nil {
		return fmt.Errorf("start node %s: %w", n.Name, err)
	}
	return nil
}

func (n *Node) open(context.Context) error {
	local, err := node.Open(n.Config)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = local.Run(ctx)
	}()
	n.Local, n.done = local, done
	n.reachedAt(local.URL())
	n.end = func(bool) error {
		cancel()
		<-done
		return err
	}
	return nil
}

func (n *Node) reachedAt(url string) {
	if n.URL == "" {
		n.URL = url
	}
}

func (n *Node) connect(ctx context.Context) error {
	token, err := keys.ReadText(keys.AdminTokenPath(n.Config.Dir))
	if err != nil {
		return err
	}
	if n.Admin != nil { // a restart, which others may be calling across
		n.http.CloseIdleConnections()
		_, err := n.Health(ctx)
		return err
	}
	if n.http = client.Remote(n.URL, "").HTTP; n.Config.Headless {
		n.http.Transport = direct{n}
	}
	n.Config.HTTP, n.Admin = strings.TrimPrefix(n.URL, "http://"), n.Client(string(token))
	health, err := n.Health(ctx)
	if n.ID, n.DID = health.ID, health.DID; len(health.Addrs) > 0 {
		n.Addr = health.Addrs[0]
	}
	return err
}

// Client returns the node's API for the holder of a token, or with "" for anyone.
func (n *Node) Client(token string) *client.Client {
	return &client.Client{HTTP: n.http, URL: n.URL, Token: token, Remote: true}
}

// Health returns the node's /health.
func (n *Node) Health(ctx context.Context) (api.Health, error) {
	return client.Get[api.Health](ctx, n.Admin, "/health")
}

// Stop ends the node in good order.
func (n *Node) Stop() error { return n.halt(false) }

// Kill ends the node's process as kill -9 does. One in this process can only be stopped.
func (n *Node) Kill() error { return n.halt(true) }

func (n *Node) halt(kill bool) error {
	end := n.end
	if end == nil {
		return nil
	}
	err := end(kill)
	n.end, n.Local, n.PID = nil, nil, 0
	return err
}

// direct calls the API of a node that has no socket.
type direct struct{ node *Node }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	if !d.node.Up() {
		return nil, fmt.Errorf("node %s is down", d.node.Name)
	}
	w := httptest.NewRecorder()
	r = r.Clone(r.Context())
	r.RemoteAddr = "127.0.0.1:0"
	d.node.Local.API.Handler(false).ServeHTTP(w, r)
	return w.Result(), nil
}
