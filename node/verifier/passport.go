package verifier

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/resolve"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/vc"
)

// gatherAll is gather for every issuer whose feed is held, trusted or not.
func (v *Verifier) gatherAll(ctx context.Context, id did.SCID, p trust.Policy) (gathered, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	certifiers, err := v.feeds.Certifiers(id, trust.MaxIssuers)
	if err != nil {
		return gathered{}, err
	}
	g, err := v.gather(ctx, id, p, certifiers...)
	if err == nil && !g.Facts.Listed {
		err = problem.New(http.StatusNotFound, "no feed held here records agent %s", id)
	}
	return g, err
}

// genuine returns a credential if its issuer signed it as it is.
func genuine(e trust.Exhibit) (vc.Verified, bool) {
	c, err := vc.Verify(e.Data, e.Issuer, &e.Index, time.Now())
	return c, err == nil && bytes.Equal(c.JSON(), e.Data)
}

// Credentials returns what any node has certified of an agent and not withdrawn.
// With stock, it returns copies of this node's for verifiers that lack did:webvh.
func (v *Verifier) Credentials(ctx context.Context, id did.SCID, stock bool) (credentials []jsontext.Value, err error) {
	g, err := v.gatherAll(ctx, id, v.Policy)
	if stock {
		g.Credentials = g.exhibits[v.feeds.Self()]
	}
	for _, e := range g.Credentials {
		c, ok := genuine(e)
		if !ok || e.Facts.Revoked != nil || e.Facts.Suspended != nil || e.Facts.Forked || !trust.Same(c.Subject(), string(id)) {
			continue
		}
		if stock && err == nil {
			e.Data, err = v.Issuer.Stock(c, e.Index)
		}
		credentials = append(credentials, e.Data)
	}
	return credentials, err
}

// Export returns an agent's passport, with the introductions and the witnesses'
// word that a policy, or with nil the node's own, would ask for.
func (v *Verifier) Export(ctx context.Context, id did.SCID, policy *trust.Policy) (trust.Passport, error) {
	p := v.or(policy)
	g, err := v.gatherAll(ctx, id, p)
	if err != nil {
		return trust.Passport{}, err
	}
	log, err1 := v.feeds.AgentLog(g.agent)
	order, err2 := v.feeds.Order(g.agent)
	if err := errors.Join(err1, err2); err != nil {
		return trust.Passport{}, err
	}
	passport := trust.Passport{Type: trust.PassportType, AgentLog: string(log.Bytes())}
	if order.Action != feed.Resume {
		passport.Order = order.Text
	}
	ctx, cancel := context.WithTimeout(ctx, 2*fetchTime)
	defer cancel()
	x := export{Verifier: v, policy: p, resolver: v.resolver()}
	room := trust.MaxPassport - len(passport.AgentLog) - feed.MaxOrder - 1<<20 // for escapes and indentation
	for _, issuer := range g.byStanding(p) {
		d, err := x.dossier(ctx, issuer, g.exhibits[issuer])
		data, _ := json.Marshal(d) // what Check passed has a JSON form
		switch {
		case err != nil && issuer == g.agent.Issuer:
			return trust.Passport{}, problem.New(http.StatusServiceUnavailable, "the word of the agent's home node cannot be exported here: %v", err)
		case err == nil && len(data) <= room && len(passport.Issuers) < trust.MaxIssuers:
			passport.Issuers, room = append(passport.Issuers, d), room-len(data)
		}
	}
	return passport, nil
}

// byStanding returns the issuers: the agent's home, those that p relies on, then strangers.
func (g gathered) byStanding(p trust.Policy) []did.SCID {
	known := slices.Concat([]did.SCID{g.agent.Issuer}, p.Named(), g.Circle.Introducers(), g.Circle.Introduced())
	var order []did.SCID
	for _, issuer := range append(known, slices.Sorted(maps.Keys(g.exhibits))...) {
		if (g.exhibits[issuer] != nil || issuer == g.agent.Issuer) && !slices.Contains(order, issuer) {
			order = append(order, issuer)
		}
	}
	return order
}

type export struct {
	*Verifier
	policy   trust.Policy
	resolver *resolve.Resolver
}

func (x export) dossier(ctx context.Context, issuer did.SCID, exhibits []trust.Exhibit) (d trust.Dossier, err error) {
	cosigned := x.cosignatures(ctx, issuer) // first, so that the head extends theirs
	id, err := x.feeds.Identity(issuer)
	head, whole := x.feeds.Head(issuer)
	if err != nil || !whole || x.feeds.Mark(issuer).Fork {
		return d, errors.Join(err, errors.New("its feed is forked, or still arriving"))
	}
	d.Log, d.Head = string(id.Bytes()), head.Note
	for witness, c := range cosigned {
		if path, err := x.feeds.Consistency(issuer, c.Head.Size, head.Size); err == nil {
			d.Witnesses = append(d.Witnesses, trust.Testimony{Log: string(witness.Bytes()), Head: c.Head.Note, Cosignature: c.Note, Path: path})
		}
	}
	lists := map[string]bool{}
	for _, e := range exhibits {
		c, ok := genuine(e)
		if !ok {
			continue
		}
		inclusion, err := x.feeds.Inclusion(issuer, e.Index, head.Size)
		if err != nil {
			return d, err
		}
		d.Credentials = append(d.Credentials, trust.Logged{Credential: e.Data, Inclusion: inclusion})
		for _, entry := range c.Status() {
			if lists[entry.List] {
				continue
			}
			// Without its list a credential's status is unknown, which is the truth.
			if list, err := x.list(ctx, id, e.Index, entry); err == nil {
				d.Lists, lists[entry.List] = append(d.Lists, list), true
			}
		}
	}
	return d, d.Check(time.Now())
}

// list signs a status list, or fetches it from the only one who can.
func (x export) list(ctx context.Context, issuer *did.Identity, index uint64, e vc.StatusEntry) ([]byte, error) {
	if issuer.SCID == x.feeds.Self() {
		return x.Lists.For(ctx, index, e)
	}
	data, err := x.resolver.Fetch(ctx, e.List, vc.MaxList)
	if err == nil {
		_, err = vc.VerifyList(data, issuer, time.Now())
	}
	return data, err
}

// cosignatures asks the policy's witnesses until enough have answered.
func (x export) cosignatures(ctx context.Context, issuer did.SCID) map[*did.Identity]p2p.Cosigned {
	found := map[*did.Identity]p2p.Cosigned{}
	for _, scid := range trust.SCIDs(x.policy.Witnesses.Of) {
		witness, err := x.feeds.Identity(scid)
		if len(found) >= x.policy.Witnesses.Required || err != nil || witness == nil || scid == issuer {
			continue
		}
		var c p2p.Cosigned
		if scid == x.feeds.Self() {
			c.Head, _ = x.feeds.Head(issuer)
			c.Note, err = x.Issuer.Cosign(c.Head)
		} else if err = x.fetches.Wait(ctx); err == nil {
			c, err = x.network.Cosignature(ctx, witness, x.addrs(scid), issuer)
		}
		if err == nil {
			found[witness] = c
		}
	}
	return found
}
