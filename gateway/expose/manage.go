package expose

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/scan"
)

const servers = store.Table[*exposed]("exposed")

// exposed is a server with the tools that it listed when it was exposed.
type exposed struct {
	Server
	Tools []string `json:"tools"`
}

var (
	// ErrInvalid marks a change that was refused for what it says.
	ErrInvalid = errors.New("nothing was changed")
	// ErrNoServer means that nothing is exposed under a name.
	ErrNoServer = errors.New("no server is exposed under that name, and no agent of this node has it")
)

func invalid(err error) error { return fmt.Errorf("%w: %w", ErrInvalid, err) }

// State is all that the operator has set.
type State struct {
	Servers []Listing     `json:"servers"`
	Grants  []admit.Grant `json:"grants"`
	Blocks  []admit.Block `json:"blocks"`
}

// State returns the servers without their credentials, the grants and the blocks.
func (g *Gateway) State() State {
	state := State{Grants: g.rules.Grants(), Blocks: g.rules.Blocks()}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(g.servers)) {
		state.Servers = append(state.Servers, g.servers[name].Listing())
	}
	return state
}

// Exposes reports whether the operator has a server of this name.
func (g *Gateway) Exposes(name string) bool { return g.exposed(name) != nil }

func (g *Gateway) exposed(name string) *exposed {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.servers[name]
}

// Expose puts a server that answers under its name, and returns the scanner's
// report on its tools. A server that it replaces leaves its grants, and not its pins.
func (g *Gateway) Expose(ctx context.Context, s Server) ([]scan.Report, error) {
	if err := s.check(); err != nil {
		return nil, invalid(err)
	}
	reports, err := s.probe(ctx)
	if err != nil {
		return nil, invalid(fmt.Errorf("the server did not list its tools: %w", err))
	}
	next := &exposed{Server: s}
	for _, report := range reports {
		next.Tools = append(next.Tools, report.Name)
	}
	return reports, g.edit(ctx, func() error {
		if g.exposed(s.Name) == nil && len(g.State().Servers) >= MaxServers {
			return invalid(fmt.Errorf("a node exposes at most %d servers", MaxServers))
		}
		return g.setServer(s.Name, next)
	})
}

// Remove takes a server away, with its credentials and grants.
func (g *Gateway) Remove(ctx context.Context, name string) error {
	err := g.edit(ctx, func() error {
		if g.exposed(name) == nil {
			return ErrNoServer
		}
		return g.setServer(name, nil)
	})
	if err != nil {
		return err
	}
	return g.withdrawOrphans(name)
}

func (g *Gateway) setServer(name string, s *exposed) error {
	err := g.cfg.DB.Update(func(tx *store.Tx) error {
		if s == nil {
			return errors.Join(servers.Delete(tx, name), g.rules.DisallowAll(tx, name))
		}
		return servers.Put(tx, name, s)
	})
	if err != nil {
		return err
	}
	g.mu.Lock()
	if g.servers[name] = s; s == nil {
		delete(g.servers, name)
	}
	g.mu.Unlock()
	return g.repin(name, pins.Review{Action: "forget"}.Apply)
}

// Allow stores a grant in place of any of the same server to the same identity.
// It returns the granted tools that the server is not known to have.
func (g *Gateway) Allow(ctx context.Context, grant admit.Grant) (unlisted []string, err error) {
	if err := grant.Check(); err != nil {
		return nil, invalid(err)
	}
	if _, err := g.find(grant.To()); err == nil && grant.Issuer != "" {
		return nil, invalid(errors.New("that is an agent, not an issuer"))
	}
	err = g.edit(ctx, func() error {
		if !g.serves(grant.Server) {
			return ErrNoServer
		}
		return g.cfg.DB.Update(func(tx *store.Tx) error { return g.rules.Allow(tx, grant) })
	})
	if s := g.exposed(grant.Server); s != nil && !grant.All() {
		unlisted = slices.DeleteFunc(slices.Clone(grant.Tools), func(tool string) bool { return slices.Contains(s.Tools, tool) })
	}
	return unlisted, err
}

// Disallow removes a grant.
func (g *Gateway) Disallow(ctx context.Context, server string, to did.SCID) error {
	return g.edit(ctx, func() error { return g.rules.Disallow(server, to) })
}

// Block keeps an agent, or all of an issuer's, out of every server.
func (g *Gateway) Block(ctx context.Context, b admit.Block) error {
	if err := b.Check(); err != nil {
		return invalid(err)
	}
	return g.edit(ctx, func() error { return g.rules.Block(b) })
}

// Unblock lifts a block.
func (g *Gateway) Unblock(ctx context.Context, subject did.SCID) error {
	return g.edit(ctx, func() error { return g.rules.Unblock(subject) })
}

// edit makes a change, and returns once whoever it shuts out has no stream,
// process, waiting approval or allowance left.
func (g *Gateway) edit(ctx context.Context, change func() error) error {
	g.editing.Lock()
	err := change()
	g.edition.Add(1)
	if err == nil {
		err = g.cfg.Agents.Granted(g.rules.Grants())
	}
	g.editing.Unlock()

	var reviews sync.WaitGroup
	for _, l := range g.openLanes() {
		reviews.Go(func() {
			_, _ = g.check(l.ctx, l.route, l.pass.Load().caller.KeyID) // a refusal cuts the lane
			if l.ctx.Err() != nil {
				select {
				case <-l.done:
				case <-ctx.Done():
				}
			}
		})
	}
	reviews.Wait()
	return errors.Join(err, g.withdrawOrphans())
}

// withdrawOrphans closes the requests for approval of callers that are shut out
// of a server, which is one that is served or one that was just removed. It also
// ends their allowances, so that none comes back to life with a later grant.
func (g *Gateway) withdrawOrphans(removed ...string) error {
	queue, err := g.cfg.Keeper.Queue()
	decide := func(id string, verdict gateway.Verdict) {
		failed := g.cfg.Keeper.Decide(gateway.Word{ID: id, Verdict: verdict, Via: "the caller was cut off"})
		if !errors.Is(failed, approvals.ErrNotFound) {
			err = errors.Join(err, failed)
		}
	}
	for _, r := range queue.Requests {
		if g.shutOut(r.Subject, removed) != "" {
			decide(r.ID, gateway.Withdraw)
		}
	}
	for _, a := range queue.Allowances {
		// A status that may pass, such as stale, leaves the operator's word as it was.
		if cause := g.shutOut(a.Subject, removed); cause == admit.Blocked || cause == admit.NotTrusted || cause == admit.Cause(trust.Revoked) {
			decide(a.ID, gateway.Deny)
		}
	}
	return err
}

// shutOut says why a remote caller may not use a tool, or returns "".
func (g *Gateway) shutOut(s approvals.Subject, removed []string) admit.Cause {
	caller, unknown := g.find(did.SCID(s.Caller))
	if unknown != nil || !g.serves(s.Server) && !slices.Contains(removed, s.Server) {
		return "" // a local gate's
	}
	grant, refusal := g.entitled(s.Server, caller)
	switch {
	case refusal != nil:
		return refusal.Cause
	case !grant.All() && !slices.Contains(grant.Tools, s.Tool):
		return admit.NotTrusted
	}
	return ""
}
