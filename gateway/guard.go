package gateway

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/gateway/relay"
	"github.com/surety-network/surety/gateway/upstream"
)

// Config describes a guard.
type Config struct {
	// Server is the name under which the server's tools are pinned.
	Server string
	Node   Node
	Policy *policy.Source
	Places Places
	Log    *slog.Logger

	// Caller is a remote agent, or the one that a wrapper serves.
	Caller Caller
	// Onward is as in Party.
	Onward bool
	// Grant is set for a remote caller, and only then. It is read on each call.
	Grant func() Grant

	// Upstream, if set, is how the guard reaches the server to carry out an
	// approved call while no client has a session.
	Upstream *upstream.Server
	// Desktop, if set, shows a notification.
	Desktop func(title, text string) error
	// Flags ends each command that a message suggests, such as " --dir /srv/surety".
	Flags string
}

// Guard runs the checks for one server and one caller, in any number of sessions.
type Guard struct {
	Config
	run    Run
	calls  atomic.Uint64
	outbox *outbox
	meters meters

	terms    atomic.Pointer[terms]
	attached atomic.Pointer[terms] // the terms that the node has
	server   atomic.Pointer[pins.Server]
	reads    atomic.Pointer[Reads]    // those that the stages must see
	judged   atomic.Pointer[[]judged] // the latest listing, which the next session will most likely repeat

	attaching chan struct{} // a lock that a context can give up on
	life      context.Context
	end       context.CancelFunc
	tasks     sync.WaitGroup

	mu       sync.Mutex
	sessions map[*session]struct{}
	busy     map[string]bool // what is being done once, such as asking about a request
}

// NewGuard returns a guard. It serves once Run is called.
func NewGuard(cfg Config) *Guard {
	g := &Guard{Config: cfg, attaching: make(chan struct{}, 1), sessions: map[*session]struct{}{}, busy: map[string]bool{}}
	g.Log = cfg.Log.With("server", cfg.Server)
	g.life, g.end = context.WithCancel(context.Background())
	g.run = Run{ID: rand.Text()[:12], Started: time.Now(), Server: cfg.Server,
		Caller: cfg.Caller, Remote: cfg.Grant != nil, Onward: cfg.Onward}
	rand.Read(g.run.Secret[:])
	g.server.Store(&pins.Server{})
	g.reads.Store(&Reads{All: cfg.Caller.ID != ""}) // until the node says
	g.outbox = newOutbox(g.record, g.Log)
	g.note(&journal.Entry{Time: g.run.Started, Event: journal.Start})
	return g
}

// Hooks returns the checks of a new session. It is a relay's Config.Hooks.
func (g *Guard) Hooks(rs *relay.Session) relay.Hooks {
	s := newSession(g, relayed{rs})
	s.client = rs
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sessions[s] = struct{}{}
	context.AfterFunc(rs.Context(), func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.sessions, s)
	})
	return s
}

// Run works beside serve, which runs the relay. When that returns, Run writes
// the last calls to the journal and returns its error.
func (g *Guard) Run(ctx context.Context, serve func(context.Context) error) error {
	recording, stop := context.WithCancel(context.WithoutCancel(ctx))
	var recorder sync.WaitGroup
	recorder.Go(func() { g.outbox.run(recording) })
	g.spawn(g.follow)
	g.spawn(g.tend)
	err := serve(ctx)

	g.mu.Lock()
	g.end()
	g.mu.Unlock()
	g.tasks.Wait()
	stop()
	recorder.Wait()
	return err
}

// spawn runs a task that ends with the guard.
func (g *Guard) spawn(task func(context.Context)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.life.Err() == nil {
		g.tasks.Go(func() { task(g.life) })
	}
}

// spawnOnce is spawn, unless a task of the same name is still running.
func (g *Guard) spawnOnce(name string, task func(context.Context)) {
	g.mu.Lock()
	running := g.busy[name]
	g.busy[name] = true
	g.mu.Unlock()
	if running {
		return
	}
	g.spawn(func(ctx context.Context) {
		task(ctx)
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.busy, name)
	})
}

func (g *Guard) liveSessions() []*session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Keys(g.sessions))
}

// current returns the terms under the policy in force.
func (g *Guard) current() *terms {
	t, p := g.terms.Load(), g.Policy.Current()
	if t == nil || t.policy != p {
		t = &terms{Run: g.run, policy: p}
		g.terms.Store(t)
	}
	return t
}

func (g *Guard) reload() {
	if err := g.Policy.Reload(); err != nil {
		g.Log.Error("the policy stays as it was", "err", err)
	}
}

// attach sees to it that the node has the policy in force.
func (g *Guard) attach(ctx context.Context) error {
	if g.attached.Load() == g.current() {
		return nil
	}
	select {
	case g.attaching <- struct{}{}:
		defer func() { <-g.attaching }()
	case <-ctx.Done():
		return ctx.Err()
	}
	t := g.current()
	if g.attached.Load() == t {
		return nil
	}
	run := t.Run
	var err error
	if run.Policy, err = t.policy.JSON(); err != nil {
		return err
	}
	news, err := g.Node.Attach(ctx, run)
	if err == nil {
		g.hear(news)
		g.attached.Store(t)
	}
	return err
}

func (g *Guard) grant() *Grant {
	if g.Grant == nil {
		return nil
	}
	return new(g.Grant())
}

func (g *Guard) newCallID() string {
	return string(strconv.AppendUint(append(append(make([]byte, 0, 32), g.run.ID...), '-'), g.calls.Add(1), 10))
}

// note journals an entry behind the call that it is about.
func (g *Guard) note(e *journal.Entry) { g.outbox.add(g.noteOf(e)) }

func (g *Guard) noteOf(e *journal.Entry) Note {
	e.Server, e.Caller, e.Remote = g.Server, g.Caller.DID, g.run.Remote
	return Note{Entry: e.Encode(), Decision: e.Decision}
}

func (g *Guard) record(ctx context.Context, batch Batch) error {
	if err := g.attach(ctx); err != nil {
		return err
	}
	news, err := g.Node.Record(ctx, batch)
	g.hear(news)
	return err
}

// hear takes in what the node said. Answers can overtake each other.
func (g *Guard) hear(news News) {
	for known := g.server.Load(); news.Server != nil && news.Server.Version > known.Version; known = g.server.Load() {
		g.server.CompareAndSwap(known, news.Server)
	}
	if news.Reads != nil {
		g.reads.Store(news.Reads)
	}
	g.announceNotes(news.Notes)
}

// follow keeps up with the owner's reviews and approvals, and so also brings
// the line back after the node has gone.
func (g *Guard) follow(ctx context.Context) {
	var turn int64
	for failed := false; ctx.Err() == nil; {
		err := g.attach(ctx)
		var news News
		known := g.server.Load()
		if err == nil {
			news, err = g.Node.Watch(ctx, Cursor{Turn: turn, Version: known.Version})
		}
		if err != nil {
			if !failed && ctx.Err() == nil {
				g.Log.Warn("the node is out of reach: reads go on, and actions are refused", "err", err)
			}
			failed = true
			pause(ctx, 4*tick)
			continue
		}
		if turn, failed = news.Turn, false; news.Server != nil {
			g.server.CompareAndSwap(known, news.Server) // also an older one, from a restored node
		}
		g.hear(news)
		for _, r := range news.Due {
			g.spawnOnce("carry "+r.ID, func(ctx context.Context) { g.carryOut(ctx, r) })
		}
	}
}

// tend follows the policy file, and tells clients when their tools have changed.
func (g *Guard) tend(ctx context.Context) {
	var (
		t      *terms
		server *pins.Server
	)
	for ; ctx.Err() == nil; pause(ctx, tick) {
		g.reload()
		if t == nil || t.policy != g.current().policy {
			g.announcePolicy(g.current().policy, t != nil)
		}
		changed := t != g.current() || server != g.server.Load() || g.Grant != nil
		t, server = g.current(), g.server.Load()
		for _, s := range g.liveSessions() {
			s.tend(changed)
		}
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
