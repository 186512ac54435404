// Package expose lets other operators' agents call tool servers through a node:
// the operator's own, and those of the node's agents. A request must be signed,
// new, from an agent in good standing, and within a grant. It then takes the
// same relay and checks as a call through the local gate.
package expose

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/httpsig"
	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Pattern is where a Gateway is mounted.
const Pattern = "/gw/{server}/mcp"

// Agents is what a gateway asks of its node about callers.
type Agents interface {
	// Changed returns a channel that closes when any answer may have changed.
	Changed() <-chan struct{}
	// Find reads local state alone. It fails with admit.ErrUnknown.
	Find(id did.SCID) (admit.Agent, error)
	// Judge applies the node's policy to a caller that a grant covers.
	Judge(ctx context.Context, a admit.Agent, g admit.Grant) (trust.Verdict, error)
	// Granted is told all grants, at the start and after each change.
	Granted(grants []admit.Grant) error
}

// Config is what a gateway needs of its node.
type Config struct {
	DB     *store.DB
	Keeper *gateway.Keeper
	Agents Agents
	Host   Host
	Self   httpsig.Origin
	// Strict says that the node's policy requires more of a caller than a good status.
	Strict bool
	Dir    string // the data folder, which no call may name
	Log    *slog.Logger
}

// Gateway serves the exposed servers of one node.
type Gateway struct {
	cfg   Config
	rules *admit.Rules
	door  admit.Door

	edition atomic.Uint64 // rises with each change of servers, grants or blocks
	editing sync.Mutex
	agents  *lru.Cache[did.SCID, sighting]
	// Refusals that may still be journalled, of callers with and without a grant.
	granted, strangers *rate.Limiter

	mu      sync.Mutex
	servers map[string]*exposed
	lanes   map[route]*lane
	closed  bool
	running sync.WaitGroup
}

// Open loads the servers, grants and blocks.
func Open(cfg Config) (*Gateway, error) {
	g := &Gateway{
		cfg: cfg, servers: map[string]*exposed{}, lanes: map[route]*lane{},
		granted: rate.NewLimiter(refusalRate, refusalBurst), strangers: rate.NewLimiter(refusalRate, refusalBurst),
	}
	g.agents, _ = lru.New[did.SCID, sighting](cachedAgents) // fails only for a size below 1
	rules, err1 := admit.OpenRules(cfg.DB)
	replays, err2 := httpsig.OpenReplays(cfg.DB)
	g.rules, g.door = rules, admit.Door{Find: g.find, Self: cfg.Self, Replays: replays}
	err := errors.Join(err1, err2, cfg.DB.View(func(tx *store.Tx) error {
		return servers.Scan(tx, "", "", func(name string, s *exposed) bool {
			g.servers[name] = s
			return true
		})
	}))
	if err != nil {
		return nil, err
	}
	return g, cfg.Agents.Granted(rules.Grants())
}

// Run serves until ctx ends, and then ends every session and process.
func (g *Gateway) Run(ctx context.Context) error {
	err := g.door.Replays.Run(ctx)
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	for _, l := range g.openLanes() {
		g.cut(l, errClosing)
	}
	g.running.Wait()
	return err
}

var errClosing = admit.Refuse(admit.Unavailable, "the gateway is shutting down")

// ServeHTTP serves MCP at Pattern.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	server := r.PathValue("server")
	if !g.serves(server) {
		noServer(server).Write(w)
		return
	}
	caller, refusal := g.door.Identify(r)
	var l *lane
	if refusal == nil {
		l, refusal = g.enter(w, r, route{server: server, agent: caller.ID}, caller)
	}
	if refusal != nil {
		g.turnAway(server, caller, refusal)
		refusal.Write(w)
		return
	}
	defer g.release(l)
	l.serve(w, r)
}

func noServer(name string) *admit.Refusal {
	return admit.Refuse(admit.NoServer, "this node exposes no server named %.100q", name)
}

// enter returns the caller's lane, marked as in use.
func (g *Gateway) enter(w http.ResponseWriter, r *http.Request, at route, caller admit.Caller) (*lane, *admit.Refusal) {
	p, refusal := g.check(r.Context(), at, caller.KeyID)
	if refusal != nil {
		return nil, refusal
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // a writer without deadlines is its owner's to bound
	if refusal := g.door.Enter(r, caller, mcp.MaxMessage); refusal != nil {
		return nil, refusal
	}
	_ = control.SetReadDeadline(time.Time{})
	l, refusal := g.acquire(at, p)
	if refusal != nil {
		return nil, refusal
	}
	// A change that came meanwhile did not find this lane to cut.
	if _, refusal := g.check(r.Context(), at, caller.KeyID); refusal != nil {
		g.release(l)
		return nil, refusal
	}
	return l, nil
}

func (g *Gateway) turnAway(server string, caller admit.Caller, refusal *admit.Refusal) {
	allowance := g.strangers
	if _, granted := g.rules.GrantFor(server, caller.ID, caller.Issuer); granted {
		g.door.TurnAway(caller)
		allowance = g.granted
	}
	if !allowance.Allow() {
		return
	}
	if refusal.Err != nil {
		g.cfg.Log.Error("turned a caller away", "server", server, "cause", refusal.Err)
	}
	g.cfg.Keeper.Refused(server, gateway.Caller{ID: string(caller.ID), DID: caller.DID}, refusal.Reason)
}
