package trust

import (
	"maps"
	"slices"
	"time"

	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/vc"
)

// Circle is the introductions that lead out from a policy's introducers, by
// the node that made them. It holds only those whose status is good.
type Circle map[did.SCID][]link

type link struct {
	to    did.SCID
	scope []string
	asOf  time.Time
}

// Circle follows p's introducers as far as the deepest of them allows, through
// at most MaxNamed nodes. List gives the introductions that a node has issued.
func (p Policy) Circle(list func(did.SCID) []Exhibit, now time.Time) Circle {
	c, depth := Circle{}, 0
	for _, i := range p.Introducers {
		depth = max(depth, i.Depth, 1)
	}
	for frontier := SCIDs(p.introducerRefs()); depth > 0; depth-- {
		var next []did.SCID
		for _, node := range frontier {
			if _, visited := c[node]; visited || len(c) >= MaxNamed {
				continue
			}
			c[node] = p.links(list(node), now)
			for _, l := range c[node] {
				next = append(next, l.to)
			}
		}
		frontier = next
	}
	return c
}

func (p Policy) links(introductions []Exhibit, now time.Time) (links []link) {
	for _, e := range introductions {
		c, a := p.examine(e, now)
		claims, err := vc.Read[Introduction](c)
		if to, parseErr := did.ParseSCID(claims.ID); a.Valid && err == nil && parseErr == nil {
			links = append(links, link{to: to, scope: claims.Scope, asOf: a.AsOf})
		}
	}
	return links
}

// Introducers returns the nodes whose introductions were read.
func (c Circle) Introducers() []did.SCID { return slices.Sorted(maps.Keys(c)) }

// Introduced returns the nodes that the introductions name, at most MaxNamed.
func (c Circle) Introduced() (nodes []did.SCID) {
	for _, node := range c.Introducers() {
		for _, l := range c[node] {
			if len(nodes) < MaxNamed && !slices.Contains(nodes, l.to) {
				nodes = append(nodes, l.to)
			}
		}
	}
	return nodes
}

// vouches looks for a chain from an introducer to an issuer in which every
// scope has the type. A chain is as fresh as its stalest link.
func (c Circle) vouches(i Introducer, issuer did.SCID, credentialType string) (asOf time.Time, ok bool) {
	covers := func(scope []string) bool {
		return slices.ContainsFunc(scope, func(spelt string) bool { return spelt == AnyType || sameType(spelt, credentialType) })
	}
	start, err := did.ParseSCID(i.ID)
	if err != nil || !covers(i.Scope) {
		return time.Time{}, false
	}
	reached := map[did.SCID]time.Time{start: {}}
	for range max(i.Depth, 1) {
		next := map[did.SCID]time.Time{}
		for node, asOf := range reached {
			for _, l := range c[node] {
				if fresh := earlier(asOf, l.asOf); covers(l.scope) && fresh.After(next[l.to]) {
					next[l.to] = fresh
				}
			}
		}
		if asOf, ok = next[issuer]; ok {
			return asOf, true
		}
		reached = next
	}
	return time.Time{}, false
}

// earlier takes the zero time for no time at all.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
