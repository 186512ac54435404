package expose

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/policy"
	"github.com/surety-network/surety/gateway/relay"
)

// lane is one caller's sessions with one server. It has a relay of its own, so
// no caller can use another's session, and cutting it ends all that it has open.
type lane struct {
	route
	pass  atomic.Pointer[pass]
	relay *relay.Relay
	guard *gateway.Guard

	ctx  context.Context // its cause is why the lane was cut
	end  context.CancelCauseFunc
	done chan struct{} // closed when its calls are journalled and its processes gone

	// Guarded by Gateway.mu.
	users    int
	lastUsed time.Time
}

// renew keeps the later of two passes that were judged side by side.
func (l *lane) renew(next *pass) {
	for p := l.pass.Load(); !next.at.Before(p.at) && !l.pass.CompareAndSwap(p, next); {
		p = l.pass.Load()
	}
}

func (l *lane) serve(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()
	l.pass.Load().hosted.announce(w.Header())
	l.relay.ServeHTTP(w, r.WithContext(ctx))
}

func (g *Gateway) lane(at route) *lane {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lanes[at]
}

func (g *Gateway) openLanes() []*lane {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Values(g.lanes))
}

// acquire returns the lane of a route, which it opens if need be, marked as in use until release.
func (g *Gateway) acquire(at route, p *pass) (*lane, *admit.Refusal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.lanes[at]
	switch {
	case l != nil:
	case g.closed:
		return nil, errClosing
	case !g.makeRoom(at.server, p):
		return nil, admit.Refuse(admit.Unavailable, "too many callers are using this server; try again shortly")
	default:
		var err error
		if l, err = g.newLane(at, p); err != nil {
			return nil, unavailable(err)
		}
		g.lanes[at] = l
		g.running.Go(func() { g.run(l) })
	}
	l.users++
	return l, nil
}

func (g *Gateway) release(l *lane) {
	g.mu.Lock()
	defer g.mu.Unlock()
	l.users, l.lastUsed = l.users-1, time.Now()
}

var errIdle = admit.Refuse(admit.Unavailable, "the session was idle")

// makeRoom ends the longest idle lane of a server that is full, if it has one.
func (g *Gateway) makeRoom(server string, p *pass) bool {
	room, _ := p.room()
	var idlest *lane
	for _, l := range g.lanes {
		if l.server != server {
			continue
		}
		if room--; l.users == 0 && (idlest == nil || l.lastUsed.Before(idlest.lastUsed)) {
			idlest = l
		}
	}
	if room <= 0 && idlest != nil {
		g.cutLocked(idlest, errIdle)
	}
	return room > 0 || idlest != nil
}

func (p *pass) room() (callers, sessions int) {
	if p.exposed != nil && p.exposed.URL == "" {
		return commandCallers, commandSessions
	}
	return urlCallers, urlSessions
}

func (g *Gateway) newLane(at route, p *pass) (l *lane, err error) {
	l = &lane{route: at, done: make(chan struct{})}
	l.pass.Store(p)
	log := g.cfg.Log.With("caller", at.agent)
	guard := gateway.Config{
		Server: at.server, Node: g.cfg.Keeper.Link(), Log: log,
		Caller: gateway.Caller{ID: string(at.agent), DID: p.caller.DID},
		Grant:  func() gateway.Grant { return l.pass.Load().grant },
	}
	way := relay.Config{AnyHost: true, Hooks: func(s *relay.Session) relay.Hooks { return l.guard.Hooks(s) }}
	_, way.MaxSessions = p.room()
	if s := p.exposed; s != nil {
		way.Server, guard.Places = s.upstream(), gateway.NewPlaces(s.Command, g.cfg.Dir, s.Policy)
		way.Server.Client = discreetClient(log.With("server", at.server))
		guard.Policy, err = s.policy()
	} else {
		way.Server, guard.Policy = p.hosted.Upstream, policy.Fixed(policy.Default())
		guard.Node, way.Hooks = g.holdToScan(guard.Node, at.server), g.counting(way.Hooks, at)
	}
	if err != nil {
		return nil, err
	}
	way.Server.Log = log.With("server", at.server)
	l.guard, l.relay = gateway.NewGuard(guard), relay.New(way)
	l.ctx, l.end = context.WithCancelCause(context.Background())
	return l, nil
}

func (g *Gateway) run(l *lane) {
	defer close(l.done)
	g.running.Go(func() { g.review(l) })
	if err := l.guard.Run(l.ctx, l.relay.Run); err != nil {
		g.cfg.Log.Error("a caller's sessions failed", "server", l.server, "cause", err)
	}
	if cause := context.Cause(l.ctx); errors.Is(cause, errIdle) || errors.Is(cause, errClosing) {
		return
	}
	// Only now can the lane open no more requests for approval.
	if err := g.withdrawOrphans(); err != nil {
		g.cfg.Log.Error("could not withdraw the approvals of a caller that was cut off", "cause", err)
	}
}

// review cuts a lane as soon as its caller loses the right to it, whether or not it calls again.
func (g *Gateway) review(l *lane) {
	for l.ctx.Err() == nil {
		p := l.pass.Load()
		select {
		case <-l.ctx.Done():
			return
		case <-p.changed:
		case <-time.After(believeFor):
		}
		_, _ = g.check(l.ctx, l.route, p.caller.KeyID) // a refusal cuts the lane
		g.mu.Lock()
		if l.users == 0 && time.Since(l.lastUsed) > laneIdle {
			g.cutLocked(l, errIdle)
		}
		g.mu.Unlock()
		select {
		case <-l.ctx.Done():
		case <-time.After(reviewGap):
		}
	}
}

func (g *Gateway) cut(l *lane, why *admit.Refusal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cutLocked(l, why)
}

func (g *Gateway) cutLocked(l *lane, why *admit.Refusal) {
	if l.end(why); g.lanes[l.route] == l {
		delete(g.lanes, l.route)
	}
}
