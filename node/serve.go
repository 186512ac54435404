package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/surety-network/surety/node/local"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
)

const (
	drainTime  = 5 * time.Second // for requests under way at shutdown
	lingerTime = 5 * time.Second // for an idle on-demand node
	maxHeader  = 64 << 10

	// addresses holds the URL of the last run, for an on-demand node to put in credentials.
	addresses = store.Table[string]("node")
)

// bind opens the folder's socket and, unless on demand, the TCP addresses.
func (n *Node) bind() (err error) {
	if n.cfg.Headless {
		n.cfg.PublicURL = cmp.Or(n.cfg.PublicURL, "http://"+did.NoHost)
		return nil
	}
	if n.socket, err = local.Listen(n.cfg.Dir); err != nil {
		return err
	}
	n.closers = append(n.closers, closeListener(n.socket))
	last, _, err := addresses.Read(n.DB, "url")
	if err != nil || n.cfg.OnDemand {
		n.cfg.PublicURL = cmp.Or(n.cfg.PublicURL, last, "http://"+DefaultHTTP)
		return err
	}
	if n.tcp, err = net.Listen("tcp", cmp.Or(n.cfg.HTTP, DefaultHTTP)); err != nil && n.cfg.HTTP == "" {
		n.tcp, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	n.closers = append(n.closers, closeListener(n.tcp))
	reached := "http://" + dialable(n.tcp)
	if n.cfg.HTTPS != "" {
		if n.secure, err = tls.Listen("tcp", n.cfg.HTTPS, n.cfg.Network.TLS); err != nil {
			return fmt.Errorf("--https: %w", err)
		}
		n.closers, reached = append(n.closers, closeListener(n.secure)), "https://"+dialable(n.secure)
	}
	if n.cfg.PublicURL = cmp.Or(n.cfg.PublicURL, reached); n.cfg.PublicURL == last {
		return nil
	}
	return addresses.Write(n.DB, "url", n.cfg.PublicURL)
}

// dialable returns where this machine reaches a listener.
func dialable(l net.Listener) string {
	bound := *l.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	return bound.String()
}

func closeListener(l net.Listener) func() error {
	return func() error {
		if err := l.Close(); !errors.Is(err, net.ErrClosed) {
			return err
		}
		return nil
	}
}

// serve answers HTTP until ctx ends, and returns once every handler has.
func (n *Node) serve(ctx context.Context, stop func()) error {
	var (
		handlers sync.RWMutex // each handler holds it for reading
		active   atomic.Int64
		served   atomic.Int64
		servers  []*http.Server
		failed   = make(chan error, 3)
	)
	for _, l := range []net.Listener{n.socket, n.tcp, n.secure} {
		if l == nil {
			continue
		}
		handler := n.API.Handler(l == n.socket)
		server := &http.Server{
			Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !handlers.TryRLock() {
					panic(http.ErrAbortHandler)
				}
				defer handlers.RUnlock()
				active.Add(1)
				defer func() { served.Add(1); active.Add(-1) }()
				handler.ServeHTTP(w, r)
			}),
			// Requests end with the node, or open streams would hold it up.
			BaseContext:       func(net.Listener) context.Context { return ctx },
			ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxHeader,
			ErrorLog: slog.NewLogLogger(n.cfg.Log.Handler(), slog.LevelDebug),
		}
		servers = append(servers, server)
		go func() { failed <- server.Serve(l) }()
	}
	var err error
	if n.cfg.OnDemand {
		n.linger(ctx, func() (bool, int64) { return active.Load() > 0, served.Load() })
	} else {
		select {
		case <-ctx.Done():
		case err = <-failed:
		}
	}
	stop()
	draining, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	for _, server := range servers {
		if server.Shutdown(draining) != nil {
			err = errors.Join(err, server.Close())
		}
	}
	handlers.Lock()
	return err
}

// linger returns when an on-demand node should end: it has been idle, the
// operator's node wants the folder, or the folder is gone.
func (n *Node) linger(ctx context.Context, traffic func() (active bool, served int64)) {
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for idle, last := time.Now(), int64(0); time.Since(idle) < lingerTime; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if _, err := os.Stat(StorePath(n.cfg.Dir)); err != nil || local.Claimed(n.cfg.Dir) {
			return
		}
		if active, served := traffic(); active || served != last || slices.ContainsFunc(n.busy, func(busy func() bool) bool { return busy() }) {
			idle, last = time.Now(), served
		}
	}
}
