// Package verifier gathers the evidence on an agent of any node, from the feeds
// held here and from peers, and has a policy judge it.
package verifier

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/time/rate"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/gateway/egress"
	"github.com/surety-network/surety/gateway/resolve"
	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/vc"
)

// Verifier judges agents.
type Verifier struct {
	// Policy is the node's own, and the default.
	Policy trust.Policy
	// Egress fetches others' documents and status lists.
	Egress *egress.Client
	// Issuer and Lists sign this node's part of an exported passport.
	Issuer *issuer.Issuer
	Lists  *issuer.Lists

	db        *store.DB
	feeds     *feeds.Feeds
	network   *p2p.Network
	cards     *directory.Directory
	fetches   *rate.Limiter
	witnessed *witnessed
}

// New returns a verifier. A policy that names no issuer trusts this node alone.
func New(policy trust.Policy, db *store.DB, f *feeds.Feeds, network *p2p.Network, cards *directory.Directory) *Verifier {
	v := &Verifier{db: db, feeds: f, network: network, cards: cards, fetches: rate.NewLimiter(fetchRate, fetchBurst), witnessed: newWitnessed()}
	if v.Policy = policy; policy.TrustedIssuers == nil {
		v.Policy.TrustedIssuers = trust.Trusting(string(f.Self())).TrustedIssuers
	}
	return v
}

// Standing returns an agent's status by the node's policy, from local state alone.
func (v *Verifier) Standing(id did.SCID) (feeds.Agent, trust.Standing, error) {
	agent, facts, err := v.feeds.Agent(id)
	if err == nil {
		err = v.complete(&facts, v.Policy, agent.Issuer, append([]did.SCID{id}, agent.Ancestors...)...)
	}
	return agent, v.Policy.Standing(facts, time.Now()), err
}

// Subject names an agent with its issuer.
func (v *Verifier) Subject(agent feeds.Agent) trust.Subject {
	s := trust.Subject{ID: string(agent.ID), DID: agent.DID, Name: agent.Name, KeyID: agent.KeyID, Key: agent.Key}
	if home, _ := v.feeds.Identity(agent.Issuer); home != nil { // without it, the status is unknown
		s.Issuer = home.DID()
	}
	return s
}

// complete adds to an issuer's word what the policy's warners and witnesses say.
func (v *Verifier) complete(facts *trust.Facts, p trust.Policy, issuer did.SCID, agents ...did.SCID) (err error) {
	if p.Witnesses.Required > 0 {
		facts.Witnessed = v.witnessTimes(p, issuer)
	}
	facts.Warnings, err = v.feeds.Warnings(trust.SCIDs(p.WarningsFrom), append(agents, issuer)...)
	return err
}

// or returns a request's policy, completed by the node's own.
func (v *Verifier) or(policy *trust.Policy) trust.Policy {
	if policy == nil {
		return v.Policy
	}
	p := *policy
	if p.TrustedIssuers == nil {
		p.TrustedIssuers = v.Policy.TrustedIssuers
	}
	return p
}

// Verify judges an agent by a policy, or with nil by the node's own. Agent is
// an SCID, or the DID of an agent of no node. Presented are
// credentials that the feeds may not record.
func (v *Verifier) Verify(ctx context.Context, agent string, policy *trust.Policy, presented ...jsontext.Value) (trust.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	p := v.or(policy)
	// These come first, so that the feeds' word is the last thing read.
	foreign, others := v.resolver().Presented(ctx, p, presented)
	g := gathered{Evidence: trust.Evidence{Foreign: agent}}
	subject := trust.Subject{ID: agent, DID: agent}
	if did.SCID(agent).Valid() {
		var err error
		if g, err = v.gather(ctx, did.SCID(agent), p); err != nil {
			return trust.Report{}, err
		}
		subject = v.Subject(g.agent)
	}
	g.Credentials = append(adopt(g.Credentials, others), foreign...)
	return trust.Report{Agent: subject, Verdict: p.Judge(g.Evidence, time.Now())}, nil
}

func (v *Verifier) resolver() *resolve.Resolver {
	return resolve.New(v.Egress, func(ctx context.Context) error {
		if v.fetches.Wait(ctx) != nil {
			return errors.New("this node is fetching too much at present")
		}
		return nil
	})
}

// adopt adds presented credentials to those that the feeds record.
func adopt(recorded, presented []trust.Exhibit) []trust.Exhibit {
	for _, e := range presented {
		if i := slices.IndexFunc(recorded, func(r trust.Exhibit) bool { return r.CID == e.CID }); i >= 0 {
			recorded[i].Data = e.Data
		} else {
			recorded = append(recorded, e)
		}
	}
	return recorded
}

// gathered is the evidence on an agent, with all that it rests on by issuer.
type gathered struct {
	trust.Evidence
	agent    feeds.Agent
	exhibits map[did.SCID][]trust.Exhibit // about the agent, and introductions
}

// gather collects what an agent's home node, the policy's issuers and any others say of it.
func (v *Verifier) gather(ctx context.Context, id did.SCID, p trust.Policy, others ...did.SCID) (gathered, error) {
	g := gathered{Evidence: trust.Evidence{Agent: id}, exhibits: map[did.SCID][]trust.Exhibit{}}
	agent, facts, err := v.feeds.Agent(id)
	if g.agent = agent; err != nil || agent.Issuer == "" {
		return g, err
	}
	read := func(issuer, about did.SCID) []trust.Exhibit {
		// Nothing that a peer could add changes a revocation, so it is reported at once.
		exhibits, readErr := v.exhibits(ctx, p, issuer, about, facts.Revoked == nil)
		if err = errors.Join(err, readErr); len(exhibits) > 0 {
			g.exhibits[issuer] = append(g.exhibits[issuer], exhibits...)
		}
		return exhibits
	}
	g.Circle = p.Circle(func(node did.SCID) []trust.Exhibit { return read(node, node) }, time.Now())
	issuers := slices.Concat([]did.SCID{agent.Issuer}, p.Issuers(), g.Circle.Introduced(), others)
	for i, issuer := range issuers {
		if !slices.Contains(issuers[:i], issuer) {
			g.Credentials = append(g.Credentials, read(issuer, id)...)
		}
	}
	if err != nil {
		return g, err
	}
	if facts.Revoked == nil {
		v.askWitnesses(ctx, p, agent.Issuer)
	}
	// Read last: peers may have brought a revocation or a fork meanwhile.
	if g.agent, g.Facts, err = v.feeds.Agent(id); err == nil {
		err = v.complete(&g.Facts, p, agent.Issuer, append([]did.SCID{id}, agent.Ancestors...)...)
	}
	return g, err
}

// exhibits returns an issuer's credentials about a subject. With ask, peers supply what is lacking.
func (v *Verifier) exhibits(ctx context.Context, p trust.Policy, issuer, about did.SCID, ask bool) ([]trust.Exhibit, error) {
	exhibits, err := v.feeds.Exhibits(issuer, about, time.Now())
	if exhibits = newest(exhibits); err != nil || len(exhibits) == 0 {
		return nil, err
	}
	if ask {
		v.askWitnesses(ctx, p, issuer)
		err = v.fetch(ctx, issuer, exhibits)
	}
	for i := range exhibits {
		err = errors.Join(err, v.complete(&exhibits[i].Facts, p, issuer, about))
	}
	return exhibits, err
}

// newest keeps so few revoked credentials that replacements never crowd out one in force.
func newest(exhibits []trust.Exhibit) (kept []trust.Exhibit) {
	revoked := 0
	for _, e := range slices.Backward(exhibits) {
		if e.Facts.Revoked != nil {
			revoked++
		}
		if len(kept) < trust.MaxCredentials && (e.Facts.Revoked == nil || revoked <= maxRevoked) {
			kept = append(kept, e)
		}
	}
	slices.Reverse(kept)
	return kept
}

// fetch fills in the credentials that are not held, and keeps them for when their issuer is away.
func (v *Verifier) fetch(ctx context.Context, issuer did.SCID, exhibits []trust.Exhibit) error {
	var missing []canon.CID
	for _, e := range exhibits {
		if e.Data == nil && e.Facts.Revoked == nil {
			missing = append(missing, e.CID)
		}
	}
	if len(missing) == 0 || v.fetches.Wait(ctx) != nil {
		return nil //nolint:nilerr // over the rate, the verdict says that the credential could not be had
	}
	found := v.network.Records(ctx, issuer, v.addrs(issuer), missing)
	for i, e := range exhibits {
		if data := found[e.CID]; data != nil && len(data) <= vc.MaxSize {
			exhibits[i].Data = data
			err := v.db.Update(func(tx *store.Tx) error { return v.feeds.PutRecord(tx, issuer, data) })
			if err != nil && !errors.Is(err, feeds.ErrFull) && !errors.Is(err, store.ErrDiskFull) {
				return err
			}
		}
	}
	return nil
}

// addrs returns the addresses on a node's card, if it has one.
func (v *Verifier) addrs(node did.SCID) []string {
	listing, _, _ := v.cards.Get(node, time.Now()) // without a card, peers are asked instead
	return listing.Claimed.Addrs
}
