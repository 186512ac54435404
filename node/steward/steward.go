// Package steward looks after mandates at a node: it files those of the node's
// own agents, gathers any agent's papers for the gateway, puts canaries, and
// tells the network of drift alarms.
package steward

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/verifier"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/mandate"
)

// filings holds the newest mandate of each of this node's agents.
const filings = store.Table[filing]("mandate")

type filing struct {
	Number int64     `json:"number"`
	Filed  canon.CID `json:"filed"`
	// CanariesPerSecond lets the node draw canaries without reading the mandate.
	CanariesPerSecond float64 `json:"canaries_per_second,omitzero"`
}

// Config is the parts of a node that a steward uses.
type Config struct {
	Registry  *registry.Registry
	Verifier  *verifier.Verifier
	Lifecycle *lifecycle.Lifecycle
	Examiner  *examiner.Examiner
	Keeper    *gateway.Keeper
	Log       *slog.Logger
}

// Steward looks after the mandates of one node.
type Steward struct {
	Config
	Governor *govern.Governor

	feeds   *feeds.Feeds
	folders *lru.Cache[did.SCID, *folder]
	lines   *lru.Cache[did.SCID, *Line]
	links   *lru.Cache[did.SCID, link]
	turn    atomic.Uint64
	telling atomic.Bool
	rates   sync.Map // each agent's canaries per second
}

// New returns a steward, whose Governor is yet to be put on the call path.
func New(cfg Config) *Steward {
	s := &Steward{Config: cfg, feeds: cfg.Registry.Issuer.Feeds}
	s.folders, _ = lru.New[did.SCID, *folder](cachedPapers) // it fails only on a size below 1
	s.lines, _ = lru.New[did.SCID, *Line](cachedPapers)
	s.links, _ = lru.New[did.SCID, link](cachedPapers)
	s.Governor = govern.New(cfg.Registry.DB, cfg.Keeper.Journal, s.papers)
	return s
}

// Run tells the network of alarms and puts canaries, until ctx ends.
func (s *Steward) Run(ctx context.Context) error {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { s.tell(ctx) })
	return s.putCanaries(ctx)
}

// Request brings a mandate to an agent's home node.
type Request struct {
	Signed jsontext.Value `json:"signed,omitzero" doc:"The owner's credential."`
	Terms  jsontext.Value `json:"terms,omitzero" doc:"In its place, for an agent whose keys this node keeps: the terms to sign."`
	Days   float64        `json:"days,omitzero" minimum:"0" doc:"With terms: how long the mandate lasts. Default 365."`
}

// Filed is a mandate that has come into force.
type Filed struct {
	ID         canon.CID      `json:"id" doc:"The node's credential. To revoke it stops the agent until it has another."`
	Until      time.Time      `json:"until"`
	Credential jsontext.Value `json:"credential"`
}

// File puts a mandate in force for one of this node's agents, in place of any earlier one.
func (s *Steward) File(ctx context.Context, agent feeds.Agent, req Request) (out Filed, err error) {
	if agent.Parent() != "" {
		return out, problem.New(http.StatusConflict, "a descendant acts under the mandate of its root, %s", agent.Root())
	}
	if (req.Signed == nil) == (req.Terms == nil) {
		return out, problem.Invalid("signed", "give either the signed mandate or its terms")
	}
	if req.Terms != nil {
		if req.Signed, err = s.sign(agent, req); err != nil {
			return out, err
		}
	}
	m, err := mandate.Verify(req.Signed, agent.ID, agent.Control, time.Now())
	if err != nil {
		return out, problem.Invalid("signed", "%v", err)
	}
	if _, facts, err := s.feeds.Agent(agent.ID); err != nil || facts.Revoked != nil {
		return out, cmp.Or(err, problem.New(http.StatusConflict, "the agent is revoked, which is final"))
	}
	rate := float64(m.Canaries) / m.Period.Duration().Seconds()
	err = s.Registry.Issuer.Update(ctx, func(tx *store.Tx) error {
		earlier, replaces, err := filings.Get(tx, string(agent.ID))
		if err != nil {
			return err
		} else if m.Number <= earlier.Number {
			return problem.Field(http.StatusConflict, "signed", "this mandate or a newer one has been filed already")
		}
		var entries []feed.Entry
		if replaces {
			entries = append(entries, feed.Entry{Kind: feed.KindRevoke, Subject: string(earlier.Filed), Reason: "replaced by a newer one"})
		}
		// It outlasts the mandate, so that a gateway can tell one that has run out from none.
		out.Credential, err = s.Registry.Issuer.Issue(tx, agent.ID, mandate.Filed{ID: agent.DID, Signed: req.Signed}, 2*mandate.MaxValidity,
			append(entries, feed.Entry{Kind: kindMandate, Subject: string(agent.ID)})...)
		out.ID, out.Until = canon.Sum(out.Credential), m.Until
		return errors.Join(err, filings.Put(tx, string(agent.ID), filing{m.Number, out.ID, rate}))
	})
	if err != nil {
		return Filed{}, err
	}
	s.setRate(agent.ID, rate)
	s.Keeper.Restage()
	return out, nil
}

// sign signs for an owner who holds only a token.
func (s *Steward) sign(agent feeds.Agent, req Request) ([]byte, error) {
	rules, err := mandate.Parse(req.Terms)
	if err != nil {
		return nil, problem.Invalid("terms", "%v", err)
	}
	_, owner, err := s.Lifecycle.Secrets(agent)
	if err != nil {
		return nil, err
	}
	signed, err := rules.Sign(agent.DID, owner.Control, time.Now(), mandate.Days(req.Days))
	if err != nil {
		return nil, problem.Invalid("terms", "%v", err)
	}
	return signed, nil
}
