package registry

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/agentcard"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/scan"
)

const cards = store.Table[heldCard]("agent-card")

// heldCard is an agent's own card.
type heldCard struct {
	Card     agentcard.Card `json:"card"`
	Received []byte         `json:"received"` // as it came, since encoding it again could break its signature
	Former   []canon.CID    `json:"former,omitempty"`
}

// registerCard adds the agent of a signed card, or takes a newer card of a known one.
func (r *Registry) registerCard(ctx context.Context, req Request) (Registered, error) {
	card, err := verifyCard(req)
	if err != nil {
		return Registered{}, err
	}
	name, held := strings.TrimSpace(card.Name), heldCard{Card: card, Received: req.Card}
	row := Registration{Owner: req.Owner}
	if err := cmp.Or(checkName(name), r.locate(&row, card)); err != nil {
		return Registered{}, err
	}
	id, known, err := names.Read(r.DB, fold(name))
	if err != nil {
		return Registered{}, err
	}
	if !known {
		return r.enrol(ctx, name, req.DIDLog, row, &held)
	}
	agent, _, err := r.Own(string(id))
	if err != nil {
		return Registered{}, err
	}
	return r.replaceCard(ctx, agent, held, row)
}

func verifyCard(req Request) (agentcard.Card, error) {
	var keys []agentcard.Key
	if req.PublicKey != nil {
		var err error
		if keys, err = agentcard.ParseKeys(req.PublicKey); err != nil {
			return agentcard.Card{}, problem.Invalid("public_key", "%v", err)
		}
	}
	card, err := agentcard.Verify(req.Card, keys...)
	switch {
	case err != nil:
		return card, problem.Invalid("card", "%v", err)
	case req.MCPURL != "" || req.Alias != "" || req.Name != "" && fold(req.Name) != fold(card.Name):
		return card, problem.Invalid("card", "it gives the agent's name and servers: leave out name, mcp_url and did")
	}
	return card, nil
}

// locate sets the server that goes behind the gateway, which is the card's
// first with a URL, and the site that its owner is to prove.
func (r *Registry) locate(row *Registration, card agentcard.Card) error {
	for _, server := range card.Servers {
		if err := r.Egress.Check(server.URL); err != nil && server.URL != "" {
			return problem.Invalid("card", "its server %.200q: %v", server.URL, err)
		}
		row.MCPURL = cmp.Or(row.MCPURL, server.URL)
	}
	if row.Site = row.MCPURL; r.Egress.Check(card.URL) == nil {
		row.Site = card.URL
	}
	if max(len(row.Site), len(row.MCPURL)) > maxURL {
		return problem.Invalid("card", "a URL has at most %d bytes", maxURL)
	}
	return nil
}

// replaceCard revokes what was certified of the old card and does not hold of the new.
func (r *Registry) replaceCard(ctx context.Context, agent feeds.Agent, next heldCard, at Registration) (Registered, error) {
	defer r.turns.take(string(agent.ID))()
	held, _, err := cards.Read(r.DB, string(agent.ID))
	if err != nil {
		return Registered{}, err
	}
	switch {
	case held.Card.Key != next.Card.Key:
		return Registered{}, problem.Field(http.StatusConflict, "card", "refused as a hijack: the name %q is bound to another key here, for good", agent.Name)
	case next.Card.Before(held.Card) || slices.Contains(held.Former, next.Card.ID):
		return Registered{}, problem.Field(http.StatusConflict, "card", "a newer card has replaced this one: sign one with a higher version")
	}
	p, err := r.profile(agent)
	if err != nil || held.Card.ID == next.Card.ID {
		return r.registered(p.row, agent.DID, agent.Name), err
	}
	void := []string{trust.TypeCapabilities}
	moved := at.Site != p.row.Site
	if moved {
		void = append(void, trust.TypeDomainControl)
	}
	if moved || !slices.EqualFunc(held.Card.Servers, next.Card.Servers, func(a, b agentcard.Server) bool { return a.URL == b.URL }) {
		void = append(void, trust.TypeScan, trust.TypeEvaluation)
	}
	next.Former = append(slices.Clone(held.Former[max(0, len(held.Former)-maxFormerCards):]), held.Card.ID)
	var row Registration
	err = r.Issuer.Update(ctx, func(tx *store.Tx) (err error) {
		row, _, err = registrations.Get(tx, string(agent.ID))
		row.Site, row.MCPURL = at.Site, at.MCPURL
		return errors.Join(err, registrations.Put(tx, string(agent.ID), row), cards.Put(tx, string(agent.ID), next),
			r.Issuer.Author.Append(tx, time.Now(), p.issued.of(void...).entries(feed.KindRevoke, "the agent has a new card")...))
	})
	return r.registered(row, agent.DID, agent.Name), err
}

// ReceivedCard returns the card by which an agent registered, byte for byte.
func (r *Registry) ReceivedCard(agent feeds.Agent) ([]byte, error) {
	held, found, err := cards.Read(r.DB, string(agent.ID))
	if err == nil && !found {
		err = problem.New(http.StatusNotFound, "the agent was not registered by a card")
	}
	return held.Received, err
}

// SignedCard returns this node's A2A card for one of its agents. It repeats none
// of the owner's prose, and names tools only while a clean scan is in force.
func (r *Registry) SignedCard(agent feeds.Agent, keySet string) ([]byte, error) {
	p, err := r.profile(agent)
	if err != nil {
		return nil, err
	}
	id, signer, err1 := r.Issuer.Signer()
	last, _, err2 := scans.Read(r.DB, string(agent.ID))
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	passport, asJSON := r.Issuer.URL("v1", "agents", string(agent.ID), "passport"), []string{"application/json"}
	card := agentcard.A2A{
		Name: agent.Name, Version: "1", DocumentationURL: passport, InputModes: asJSON, OutputModes: asJSON,
		Description: "Agent " + agent.DID + " of node " + id.DID() + ". Its passport shows what was checked and when.",
		Interfaces:  []agentcard.Interface{{URL: passport, Binding: trust.PassportType, Version: "1"}},
	}
	if p.row.MCPURL != "" {
		card.Interfaces[0] = agentcard.Interface{URL: r.Gateway(agent.ID), Binding: agentcard.BindingMCP, Version: mcp.Legacy}
	}
	if len(p.issued.live(trust.TypeScan)) > 0 && last.Result != scan.Block {
		names := slices.Sorted(maps.Keys(last.Tools))
		for _, name := range names[:min(len(names), agentcard.MaxTools)] {
			card.Skills = append(card.Skills, agentcard.Skill{ID: name, Name: name, Description: "A scanned MCP tool.", Tags: []string{"mcp"}})
		}
	}
	if card.Skills == nil { // verifiers disagree on how to sign an empty list
		card.Skills = []agentcard.Skill{{ID: "passport", Name: "passport", Description: "No tool of this agent has been certified.", Tags: []string{"surety"}}}
	}
	return card.Sign(signer.Key, signer.Method, keySet)
}
