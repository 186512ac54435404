package feeds

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/supervision"
)

// Supervision is a home node's last word on one of its descendants.
type Supervision struct {
	State  supervision.State `json:"state" enum:"trusted,watched,restricted,quarantined,ended,retired"`
	Since  time.Time         `json:"since,omitzero"`
	Reason string            `json:"reason,omitzero"`
}

// Relative is a descendant as its ancestors list it.
type Relative struct {
	ID     did.SCID          `json:"id"`
	Parent did.SCID          `json:"parent"`
	State  supervision.State `json:"state"`
	Hired  uint64            `json:"hired"` // the index of its first entry
}

// Parent returns the agent that hired a, or "".
func (a Agent) Parent() did.SCID {
	if len(a.Ancestors) == 0 {
		return ""
	}
	return a.Ancestors[0]
}

// Root returns a's furthest ancestor, or a itself.
func (a Agent) Root() did.SCID {
	if len(a.Ancestors) == 0 {
		return a.ID
	}
	return a.Ancestors[len(a.Ancestors)-1]
}

// Descendants returns those beneath an agent that have not retired, in order of
// hiring. Beneath the issuer's own SCID are those of all its agents.
func (f *Feeds) Descendants(issuer, ancestor did.SCID) ([]Relative, error) {
	list, err := f.relatives(issuer, ancestor, "", math.MaxInt)
	slices.SortFunc(list, func(a, b Relative) int { return cmp.Compare(a.Hired, b.Hired) })
	return list, err
}

// Serving returns a page of the descendants of all an issuer's agents that have not retired, in order of id.
func (f *Feeds) Serving(issuer, after did.SCID, limit int) ([]Relative, error) {
	return f.relatives(issuer, issuer, after, limit)
}

func (f *Feeds) relatives(issuer, ancestor, after did.SCID, limit int) (list []Relative, err error) {
	err = f.view(issuer, func(tx *store.Tx, rec record) error {
		prefix := rec.Copy.key(kinPrefix(ancestor))
		return kin.Scan(tx, prefix, prefix+string(after), func(_ string, r Relative) bool {
			list = append(list, r)
			return len(list) < limit
		})
	})
	return list, err
}

func kinPrefix(ancestor did.SCID) string { return string(ancestor) + "/serving/" }

// fileKin lists a descendant, in its present state, beneath each ancestor and its issuer, until it retires.
func fileKin(tx *store.Tx, rec *record, a Agent) error {
	key := func(above did.SCID) string { return rec.Copy.key(kinPrefix(above) + string(a.ID)) }
	r, found, err := kin.Get(tx, key(a.Issuer))
	if !found {
		r = Relative{ID: a.ID, Parent: a.Parent(), Hired: a.Index}
	}
	r.State = a.Supervision.State
	for _, above := range append([]did.SCID{a.Issuer}, a.Ancestors...) {
		if r.State == supervision.Retired {
			err = errors.Join(err, kin.Delete(tx, key(above)))
		} else {
			err = errors.Join(err, kin.Put(tx, key(above), r))
		}
	}
	return err
}

// applySupervision lets nothing but retirement follow an ending.
func (e *entry) applySupervision(tx *store.Tx, rec *record) error {
	key := rec.Copy.key(e.Subject)
	agent, _, err := agents.Get(tx, key)
	if was := agent.Supervision.State; agent.Parent() == "" || was == supervision.Retired || was == supervision.Ended && e.State != supervision.Retired {
		return err
	}
	agent.Supervision = Supervision{State: e.State, Since: e.notice().Time, Reason: e.Reason}
	if _, revoked, err := revocations.Get(tx, rec.Ledger.key(e.Subject)); err != nil {
		return err
	} else if e.State.Over() && !revoked { // its place goes to another, so it must never act again
		if err := revocations.Put(tx, rec.Ledger.key(e.Subject), e.notice()); err != nil {
			return err
		}
	}
	return errors.Join(agents.Put(tx, key, agent), fileKin(tx, rec, agent))
}

// inherit passes an ancestor's revocation or suspension down.
func inherit(facts *trust.Facts, ancestor did.SCID, above trust.Facts) {
	from := func(n trust.Notice) *trust.Notice {
		n.By = "ancestor " + string(ancestor) + "'s " + n.By
		return &n
	}
	if above.Revoked != nil {
		facts.Revoked = from(*above.Revoked)
	}
	if above.Suspended != nil {
		facts.Suspended = from(*above.Suspended)
	}
	if !above.Listed || above.AsOf.IsZero() { // the copy was replaced between the two reads
		facts.AsOf = time.Time{}
	}
}
