package registry

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/vc"
)

var errRevoked = problem.New(http.StatusConflict, "the agent is revoked, which is final; register a new one")

// turns lets one change at a time read and then write what is known of an agent.
type turns struct {
	mu    sync.Mutex
	taken map[string]chan struct{}
}

// take waits for the turn of a key, and returns the function that ends it.
func (t *turns) take(key string) (end func()) {
	mine := make(chan struct{})
	t.mu.Lock()
	if t.taken == nil {
		t.taken = map[string]chan struct{}{}
	}
	before := t.taken[key]
	t.taken[key] = mine
	t.mu.Unlock()
	if before != nil {
		<-before
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if close(mine); t.taken[key] == mine {
			delete(t.taken, key)
		}
	}
}

// issued is an unexpired credential of this node's.
type issued struct {
	vc.Verified
	cid   canon.CID
	facts trust.Facts
}

// issuedSet is oldest first.
type issuedSet []issued

func (r *Registry) issuedAbout(subject did.SCID) (set issuedSet, err error) {
	now, f := time.Now(), r.Issuer.Feeds
	exhibits, err := f.Exhibits(f.Self(), subject, now)
	for _, e := range exhibits {
		if e.Facts.Revoked != nil {
			continue
		}
		if c, err := vc.Verify(e.Data, e.Issuer, &e.Index, now); err == nil {
			set = append(set, issued{Verified: c, cid: e.CID, facts: e.Facts})
		}
	}
	return set, err
}

// of returns those of some types, suspended or not.
func (s issuedSet) of(types ...string) issuedSet {
	return slices.DeleteFunc(slices.Clone(s), func(c issued) bool { return !slices.Contains(types, c.Type()) })
}

// live returns those of some types that are in force.
func (s issuedSet) live(types ...string) issuedSet {
	return slices.DeleteFunc(s.of(types...), func(c issued) bool { return c.facts.Suspended != nil })
}

// ageing reports whether the newest is into the last third of its life.
func (s issuedSet) ageing(now time.Time) bool {
	if len(s) == 0 {
		return false
	}
	c := s[len(s)-1]
	return c.Until().Sub(now) < c.Until().Sub(c.From())/3
}

// entries returns a change of status for each.
func (s issuedSet) entries(kind feed.Kind, reason string) (entries []feed.Entry) {
	for _, c := range s {
		entries = append(entries, feed.Entry{Kind: kind, Subject: string(c.cid), Reason: reason})
	}
	return entries
}

// newest returns the claims of the newest credential of C's type that is in force.
func newest[C vc.Claims](s issuedSet) (claims C, ok bool) {
	live := s.live(claims.CredentialType())
	if len(live) == 0 {
		return claims, false
	}
	claims, err := vc.Read[C](live[len(live)-1].Verified)
	return claims, err == nil
}

// Replacer is claims that take the place of only some earlier ones of their type.
type Replacer interface {
	Replaces(earlier vc.Verified) bool
}

// Certify issues a credential about an agent of any node, and revokes the
// earlier ones of its type.
func (r *Registry) Certify(ctx context.Context, agent feeds.Agent, claims vc.Claims, validity time.Duration) ([]byte, error) {
	defer r.turns.take(string(agent.ID))()
	if err := r.checkLive(agent.ID); err != nil {
		return nil, err
	}
	return r.replace(ctx, agent.ID, claims, validity, nil)
}

func (r *Registry) checkLive(id did.SCID) error {
	switch _, facts, err := r.Issuer.Feeds.Agent(id); {
	case err != nil:
		return err
	case facts.Revoked != nil:
		return errRevoked
	case !facts.Listed:
		return problem.New(http.StatusNotFound, "no feed held here records agent %s", id)
	}
	return nil
}

// replace is Certify for one who has the subject's turn. Also, if not nil, commits with it.
func (r *Registry) replace(ctx context.Context, subject did.SCID, claims vc.Claims, validity time.Duration, also func(*store.Tx) error) (credential []byte, err error) {
	earlier, err := r.replaced(subject, claims)
	if err != nil {
		return nil, err
	}
	err = r.Issuer.Update(ctx, func(tx *store.Tx) (err error) {
		credential, err = r.Issuer.Issue(tx, subject, claims, validity, earlier.entries(feed.KindRevoke, "replaced by a newer one")...)
		if also != nil {
			err = errors.Join(err, also(tx))
		}
		return err
	})
	return credential, err
}

func (r *Registry) replaced(subject did.SCID, claims vc.Claims) (issuedSet, error) {
	set, err := r.issuedAbout(subject)
	replacer, narrow := claims.(Replacer)
	return slices.DeleteFunc(set.of(claims.CredentialType()), func(c issued) bool { return narrow && !replacer.Replaces(c.Verified) }), err
}

// extend issues a credential again and leaves the earlier one to expire, so
// that passports which are already out stay good.
func (r *Registry) extend(ctx context.Context, subject did.SCID, claims vc.Claims, validity time.Duration) error {
	return r.Issuer.Update(ctx, func(tx *store.Tx) error {
		_, err := r.Issuer.Issue(tx, subject, claims, validity)
		return err
	})
}

// withdraw revokes what claims would replace.
func (r *Registry) withdraw(ctx context.Context, subject did.SCID, claims vc.Claims) error {
	defer r.turns.take(string(subject))()
	earlier, err := r.replaced(subject, claims)
	if err != nil {
		return err
	}
	if len(earlier) == 0 {
		return problem.New(http.StatusNotFound, "there is no %s to withdraw", claims.CredentialType())
	}
	return r.Issuer.Append(ctx, earlier.entries(feed.KindRevoke, "withdrawn")...)
}

// Reregister sees to it that the registration of one of this node's agents names
// its current key and has time left. Offline, that credential stands for the agent.
func (r *Registry) Reregister(ctx context.Context, id did.SCID) error {
	return r.reregister(ctx, id, time.Now())
}

func (r *Registry) reregister(ctx context.Context, id did.SCID, now time.Time) error {
	// A look comes before the turn, which a slow server's scan may be holding.
	if claims, err := r.registrationDue(id, now); claims == nil {
		return err
	}
	defer r.turns.take(string(id))()
	claims, err := r.registrationDue(id, now)
	if claims != nil {
		_, err = r.replace(ctx, id, *claims, registrationValidity, nil)
	}
	return err
}

// registrationDue returns the registration to issue, or nil.
func (r *Registry) registrationDue(id did.SCID, now time.Time) (*trust.Registration, error) {
	agent, facts, err := r.Issuer.Feeds.Agent(id)
	if err != nil || !facts.Listed || facts.Revoked != nil {
		return nil, err
	}
	set, err := r.issuedAbout(id)
	claims := trust.Registration{ID: agent.DID, Name: agent.Name, KeyID: agent.KeyID}
	current := slices.DeleteFunc(set.of(trust.TypeRegistration), func(c issued) bool { return claims.Replaces(c.Verified) })
	if err != nil || len(current) > 0 && !current.ageing(now) {
		return nil, err
	}
	return &claims, nil
}
