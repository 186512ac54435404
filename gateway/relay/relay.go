package relay

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/surety-network/surety/gateway/upstream"
)

// Config describes a relay.
type Config struct {
	Server upstream.Server
	// Hooks makes the checks of a new session.
	Hooks func(*Session) Hooks

	// MaxSessions bounds the sessions over HTTP, and with them the server's
	// processes. At the bound, a new session ends the one longest idle, or is
	// refused if none is idle.
	MaxSessions int
	// IdleTimeout ends a session over HTTP that has had no request or stream open for so long.
	IdleTimeout time.Duration
	// AnyHost lifts the rule that a request's Host and Origin name loopback,
	// which keeps web pages out. Set it only behind authentication.
	AnyHost bool
}

// A Relay carries clients to one server. Each client that shakes hands gets a
// session with its own process or upstream session. Requests over HTTP with no
// handshake, as in the modern era, share one. Whoever can reach a Relay and
// knows a session's id may use that session, so make one for each caller.
type Relay struct {
	config Config
	ending sync.WaitGroup // sessions that are closing

	mu       sync.Mutex
	closed   bool
	sessions map[string]*webSession // the shared one is under ""
}

// New returns a relay. It starts nothing.
func New(config Config) *Relay {
	config.Server = config.Server.WithDefaults()
	config.MaxSessions = cmp.Or(config.MaxSessions, DefaultMaxSessions)
	config.IdleTimeout = cmp.Or(config.IdleTimeout, DefaultIdleTimeout)
	return &Relay{config: config, sessions: map[string]*webSession{}}
}

// Run ends idle HTTP sessions until ctx ends. It then ends them all, with their
// streams, calls and processes, and the relay refuses further requests.
func (r *Relay) Run(ctx context.Context) error {
	tick := time.NewTicker(r.config.IdleTimeout / 4)
	defer tick.Stop()
	for closing := false; !closing; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			closing = true
		}
		r.mu.Lock()
		r.closed = closing
		for _, s := range r.sessions {
			if closing || s.users == 0 && time.Since(s.lastUsed) >= r.config.IdleTimeout {
				r.endLocked(s)
			}
		}
		r.mu.Unlock()
	}
	r.ending.Wait()
	return nil
}

// Serve is Run with an HTTP server that has the relay at /mcp.
func (r *Relay) Serve(ctx context.Context, l net.Listener) error {
	mux := http.NewServeMux()
	mux.Handle("/mcp", r)
	server := &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: readTimeout,
		IdleTimeout:       r.config.IdleTimeout,
		BaseContext:       func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
	}
	r.config.Server.Log.Info("serving MCP", "url", fmt.Sprintf("http://%s/mcp", l.Addr()))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return errors.Join(r.Run(ctx), server.Close()) })
	group.Go(func() error {
		if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return group.Wait()
}

var (
	errNoSession = errors.New("there is no such session: send initialize again")
	errFull      = errors.New("too many sessions are in use")

	// ErrEnded is the cause with which a Hold's context ends when its session does.
	ErrEnded = errors.New("the session has ended")
)

// acquire returns the session with this id, or a fresh one, marked as in use until release.
func (r *Relay) acquire(ctx context.Context, id string, fresh bool) (*webSession, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if fresh {
		id = rand.Text()
	}
	s := r.sessions[id]
	switch {
	case s != nil:
	case r.closed:
		return nil, ErrEnded
	case id != "" && !fresh:
		return nil, errNoSession
	case len(r.sessions) >= r.config.MaxSessions && !r.evictLocked():
		return nil, errFull
	default:
		var err error
		if s, err = newWebSession(ctx, r.config, id); err != nil {
			return nil, err
		}
		r.sessions[id] = s
	}
	s.users++
	return s, nil
}

func (r *Relay) release(s *webSession) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.users--
	s.lastUsed = time.Now()
}

func (r *Relay) evictLocked() bool {
	var oldest *webSession
	for _, s := range r.sessions {
		if s.users == 0 && (oldest == nil || s.lastUsed.Before(oldest.lastUsed)) {
			oldest = s
		}
	}
	if oldest != nil {
		r.endLocked(oldest)
	}
	return oldest != nil
}

func (r *Relay) end(s *webSession) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endLocked(s)
}

func (r *Relay) endLocked(s *webSession) {
	if r.sessions[s.id] == s {
		delete(r.sessions, s.id)
		r.ending.Go(s.close)
	}
}
