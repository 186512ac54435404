// Package verifier gathers the evidence on an agent of any node, from the feeds
// held here and from peers, and has a policy judge it.
package verifier

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/p2p"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/vc"
)

// Anyone may ask for a verdict, so what that makes the node fetch is bounded.
const (
	fetchTime   = 5 * time.Second
	fetchRate   = 50
	fetchBurst  = 200
	maxExhibits = 64 // the newest, of each issuer
)

// Verifier judges agents.
type Verifier struct {
	// Policy is the node's own, and the default.
	Policy trust.Policy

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
		v.Policy.TrustedIssuers = map[string][]string{"*": {string(f.Self())}}
	}
	return v
}

// Standing returns an agent's status by the node's policy, from local state alone.
func (v *Verifier) Standing(id did.SCID) (feeds.Agent, trust.Standing, error) {
	agent, facts, err := v.feeds.Agent(id)
	if err == nil {
		err = v.complete(&facts, v.Policy, agent.Issuer, id)
	}
	return agent, v.Policy.Standing(facts, time.Now()), err
}

// complete adds to an issuer's word what the policy's warners and witnesses say.
func (v *Verifier) complete(facts *trust.Facts, p trust.Policy, issuer, agent did.SCID) (err error) {
	if p.Witnesses.Required > 0 {
		facts.Witnessed = v.witnessTimes(p, issuer)
	}
	facts.Warnings, err = v.feeds.Warnings(trust.SCIDs(p.WarningsFrom), agent, issuer)
	return err
}

// Verify judges an agent by a policy, or with nil by the node's own.
func (v *Verifier) Verify(ctx context.Context, id did.SCID, policy *trust.Policy) (feeds.Agent, trust.Verdict, error) {
	p := v.Policy
	if policy != nil {
		if p = *policy; p.TrustedIssuers == nil {
			p.TrustedIssuers = v.Policy.TrustedIssuers
		}
	}
	agent, evidence, err := v.Gather(ctx, id, p)
	return agent, p.Judge(evidence, time.Now()), err
}

// Gather collects what an agent's home node and the policy's issuers say of it.
func (v *Verifier) Gather(ctx context.Context, id did.SCID, p trust.Policy) (feeds.Agent, trust.Evidence, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	e := trust.Evidence{Agent: id}
	agent, facts, err := v.feeds.Agent(id)
	if err != nil || agent.Issuer == "" {
		return agent, e, err
	}
	others := slices.DeleteFunc(p.Issuers(), func(issuer did.SCID) bool { return issuer == agent.Issuer })
	for _, issuer := range append(others, agent.Issuer) {
		exhibits, err := v.feeds.Exhibits(issuer, id, time.Now())
		if err != nil {
			return agent, e, err
		}
		exhibits = exhibits[max(0, len(exhibits)-maxExhibits):]
		// Nothing that a peer could add changes a revocation, so it is reported at once.
		if facts.Revoked == nil && (len(exhibits) > 0 || issuer == agent.Issuer) {
			v.askWitnesses(ctx, p, issuer)
			err = v.fetch(ctx, issuer, exhibits)
		}
		for i := range exhibits {
			err = errors.Join(err, v.complete(&exhibits[i].Facts, p, issuer, id))
		}
		if e.Credentials = append(e.Credentials, exhibits...); err != nil {
			return agent, e, err
		}
	}
	// Read last: peers may have brought a revocation or a fork meanwhile.
	if agent, e.Facts, err = v.feeds.Agent(id); err == nil {
		err = v.complete(&e.Facts, p, agent.Issuer, id)
	}
	return agent, e, err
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
