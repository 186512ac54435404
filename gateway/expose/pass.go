package expose

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/admit"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/proof"
)

// route is one caller's way to one server.
type route struct {
	server string
	agent  did.SCID
}

// moment is taken before something is read, and tells whether that still holds.
type moment struct {
	changed <-chan struct{}
	at      time.Time
}

func (g *Gateway) now() moment { return moment{changed: g.cfg.Agents.Changed(), at: time.Now()} }

func (m moment) lasts() bool {
	select {
	case <-m.changed:
		return false
	default:
		return time.Since(m.at) < believeFor
	}
}

type sighting struct {
	moment
	agent admit.Agent
}

// find keeps an agent's prepared key for as long as that is its key.
func (g *Gateway) find(id did.SCID) (admit.Agent, error) {
	last, seen := g.agents.Get(id)
	if seen && last.lasts() {
		return last.agent, nil
	}
	now := g.now()
	agent, err := g.cfg.Agents.Find(id)
	if err != nil {
		return agent, err
	}
	if key, ok := agent.Key.(proof.PublicKey); seen && last.agent.KeyID == agent.KeyID {
		agent.Key = last.agent.Key
	} else if ok {
		agent.Key = key.Prepare()
	}
	g.agents.Add(id, sighting{moment: now, agent: agent})
	return agent, nil
}

// pass is what a caller may do on a route, as of a moment.
type pass struct {
	moment
	edition uint64
	caller  admit.Agent
	grant   gateway.Grant

	// One of these is the server.
	exposed *exposed
	hosted  Hosted
}

// fits reports whether a lane that was opened under p can serve next.
func (p *pass) fits(next *pass) bool {
	return p.caller.KeyID == next.caller.KeyID && p.exposed == next.exposed && p.hosted.Upstream.URL == next.hosted.Upstream.URL
}

// check returns the pass that holds now, and cuts a lane that has lost its right.
func (g *Gateway) check(ctx context.Context, at route, keyID string) (*pass, *admit.Refusal) {
	l := g.lane(at)
	if l != nil {
		if p := l.pass.Load(); p.caller.KeyID == keyID && p.edition == g.edition.Load() && p.lasts() {
			return p, nil
		}
	}
	p, refusal := g.judge(ctx, at, keyID)
	switch {
	case l == nil || ctx.Err() != nil:
	case refusal == nil && l.pass.Load().fits(p):
		l.renew(p)
	case refusal == nil:
		g.cut(l, admit.Refuse(admit.Unavailable, "the server or the caller's key has changed: connect again"))
	case l.pass.Load().caller.KeyID == keyID:
		g.cut(l, refusal)
	}
	return p, refusal
}

func (g *Gateway) judge(ctx context.Context, at route, keyID string) (*pass, *admit.Refusal) {
	p := &pass{edition: g.edition.Load(), moment: g.now()}
	var refusal *admit.Refusal
	if p.caller, refusal = g.door.Holder(at.agent, keyID); refusal != nil {
		return nil, refusal
	}
	grant, refusal := g.entitled(at.server, p.caller)
	if refusal != nil {
		return nil, refusal
	}
	p.grant = gateway.Grant{Tools: grant.Tools, All: grant.All()}
	if p.exposed = g.exposed(at.server); p.exposed == nil {
		if p.hosted, refusal = g.hosted(at.server); refusal != nil {
			return nil, refusal
		}
		// Only what was scanned is served.
		p.grant = gateway.Grant{Tools: slices.DeleteFunc(slices.Collect(maps.Keys(p.hosted.Tools)), func(tool string) bool {
			return !grant.All() && !slices.Contains(grant.Tools, tool)
		})}
		if g.cfg.Host.IsTester(at.agent) {
			return p, nil
		}
		grant = grant.WithDefaultQuotas()
	}
	level, refusal := g.level(ctx, p.caller, grant)
	p.grant.Quotas = quotas(at, grant, level)
	return p, refusal
}

// entitled is Rules.Admit, but that the node's tester needs no grant to call the node's agents.
func (g *Gateway) entitled(server string, caller admit.Agent) (admit.Grant, *admit.Refusal) {
	grant, refusal := g.rules.Admit(server, caller)
	if refusal != nil && refusal.Cause == admit.NotTrusted && did.SCID(server).Valid() && g.cfg.Host.IsTester(caller.ID) {
		return admit.Grant{Tools: []string{admit.Everything}}, caller.CheckStatus()
	}
	return grant, refusal
}

// level judges the caller's credentials, if anything depends on them.
func (g *Gateway) level(ctx context.Context, caller admit.Agent, grant admit.Grant) (int, *admit.Refusal) {
	if !g.cfg.Strict && grant.Level == 0 && grant.ByLevel == nil {
		return 0, nil
	}
	verdict, err := g.cfg.Agents.Judge(ctx, caller, grant)
	if err != nil {
		return 0, unavailable(err)
	}
	caller.Standing = verdict.Standing
	switch refusal := caller.CheckStatus(); {
	case refusal != nil:
		return 0, refusal
	case g.cfg.Strict && !verdict.Accepted:
		return 0, admit.Refuse(admit.Unqualified, "this gateway's policy does not accept the agent: %s", strings.Join(verdict.Unmet, "; "))
	case verdict.Level < grant.Level:
		return 0, admit.Refuse(admit.Unqualified, "the agent has level %d here and its grant requires %d: for the next it lacks %s",
			verdict.Level, grant.Level, strings.Join(verdict.Missing, " and "))
	}
	return verdict.Level, nil
}

func unavailable(err error) *admit.Refusal {
	if refusal, ok := errors.AsType[*admit.Refusal](err); ok {
		return refusal
	}
	return &admit.Refusal{Cause: admit.Unavailable, Reason: "the gateway cannot decide at present; its log has the cause", Err: err}
}

func quotas(at route, grant admit.Grant, level int) (list []limits.Limit) {
	add := func(account string, q admit.Quota) {
		if q.Calls > 0 {
			list = append(list, limits.Count("quota/"+at.server+"/"+account, q.Calls, q.Period))
		}
	}
	add(string(at.agent), grant.QuotaAt(level))
	add("all/"+string(grant.To()), grant.Total)
	return list
}
