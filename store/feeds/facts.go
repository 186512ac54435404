package feeds

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/supervision"
)

// Agent is an agent as its home node's feed records it. Its own DID log names
// that home for good, so no other node can claim it.
type Agent struct {
	ID        did.SCID        `json:"id"`
	DID       string          `json:"did"`
	Name      string          `json:"name"`
	Issuer    did.SCID        `json:"issuer"`
	KeyID     string          `json:"key_id"`
	Key       proof.PublicKey `json:"key"`
	Control   proof.PublicKey `json:"control"`
	VersionID string          `json:"version_id"`
	Index     uint64          `json:"index"` // of the entry with its newest DID log
	// Ancestors, nearest first, and Supervision are set for an agent that another hired.
	Ancestors   []did.SCID  `json:"ancestors,omitempty"`
	Supervision Supervision `json:"supervision,omitzero"`
}

// logged is a credential's place in its issuer's feed.
type logged struct {
	CID   canon.CID `json:"cid"`
	Index uint64    `json:"index"`
	Until time.Time `json:"until"`
}

// Agent returns an agent of any issuer with the facts on its status. Unless
// those say Listed, only ID is sure to be set. It reads local state alone.
// Whatever revokes or suspends an agent does the same to its descendants.
func (f *Feeds) Agent(id did.SCID) (Agent, trust.Facts, error) {
	agent, facts, err := f.alone(id)
	for _, ancestor := range agent.Ancestors {
		if err != nil || facts.Revoked != nil {
			break
		}
		var above trust.Facts
		_, above, err = f.alone(ancestor)
		inherit(&facts, ancestor, above)
	}
	return agent, facts, err
}

// alone is Agent, whatever has become of its ancestors.
func (f *Feeds) alone(id did.SCID) (Agent, trust.Facts, error) {
	agent := Agent{ID: id}
	at, found, err := homes.Read(f.db, string(id))
	if !found {
		return agent, trust.Facts{}, err
	}
	agent.Issuer = at.Issuer
	facts, err := f.facts(at.Issuer, string(id), func(tx *store.Tx, rec record, facts *trust.Facts) error {
		held, found, err := agents.Get(tx, rec.Copy.key(string(id)))
		if err != nil {
			return err
		}
		if facts.Listed = found; found {
			agent = held
		}
		if s := agent.Supervision; s.State == supervision.Quarantined {
			facts.Suspended = &trust.Notice{By: "issuer", Time: s.Since, Reason: "quarantined: " + s.Reason}
		}
		order, _, err := currentOrder(tx, rec, id)
		if order.Action == feed.End && facts.Revoked == nil {
			facts.Revoked = orderNotice(order)
		} else if order.Action == feed.Suspend {
			facts.Suspended = orderNotice(order)
		}
		return err
	})
	return agent, facts, err
}

// Facts returns an issuer's word on one of its credentials, which its feed records.
func (f *Feeds) Facts(issuer did.SCID, credential canon.CID) (trust.Facts, error) {
	return f.facts(issuer, string(credential), func(_ *store.Tx, _ record, facts *trust.Facts) error {
		facts.Listed = true
		return nil
	})
}

// Freshness returns the facts on an issuer's feed as a whole.
func (f *Feeds) Freshness(issuer did.SCID) trust.Facts {
	rec, held := f.record(issuer)
	return trust.Facts{Listed: held, Forked: rec.Forked, AsOf: rec.AsOf}
}

// facts reads memory before the disk. A revocation leaves memory only once it is
// durable, so it is never missed, and AsOf is never newer than the index.
func (f *Feeds) facts(issuer did.SCID, subject string, more func(*store.Tx, record, *trust.Facts) error) (facts trust.Facts, err error) {
	f.mu.RLock()
	rec, held := f.held[issuer]
	for c := range f.pending {
		if notice, ok := c.revoked[subject]; ok && c.Issuer == issuer {
			facts.Revoked = &notice
		}
	}
	f.mu.RUnlock()
	if !held {
		return facts, nil
	}
	facts.Forked, facts.AsOf = rec.Forked, rec.AsOf
	err = f.db.View(func(tx *store.Tx) error {
		revocation, revoked, err1 := revocations.Get(tx, rec.Ledger.key(subject))
		if revoked {
			facts.Revoked = &revocation
		}
		suspension, suspended, err2 := suspensions.Get(tx, rec.Copy.key(subject))
		if suspended {
			facts.Suspended = &suspension.Notice
		}
		return errors.Join(err1, err2, more(tx, rec, &facts))
	})
	// If the copy was replaced meanwhile, the sweeper may have been at what was read.
	if now, _ := f.record(issuer); now.Copy != rec.Copy {
		facts.AsOf = time.Time{}
	}
	return facts, err
}

// Warnings returns what the authors have published about any of the subjects.
func (f *Feeds) Warnings(authors []did.SCID, subjects ...did.SCID) (list []trust.Notice, err error) {
	for _, author := range authors {
		rec, held := f.record(author)
		for _, subject := range subjects {
			if notice, found, err := warnings.Read(f.db, rec.Copy.key(string(subject))); err != nil {
				return nil, err
			} else if found && held {
				list = append(list, notice)
			}
		}
	}
	return list, nil
}

// AgentLog returns an agent's DID log.
func (f *Feeds) AgentLog(agent Agent) (*did.Identity, error) {
	var log string
	err := f.Entries(agent.Issuer, agent.Index, func(_ uint64, e feed.Entry) bool {
		log = e.Log
		return false
	})
	if err != nil {
		return nil, err
	}
	return did.VerifyIdentity([]byte(log), time.Time{})
}

// Entries visits an issuer's entries from an index until fn returns false. A
// malformed entry is passed as a zero one.
func (f *Feeds) Entries(issuer did.SCID, from uint64, fn func(uint64, feed.Entry) bool) error {
	return f.view(issuer, func(tx *store.Tx, rec record) error {
		return rec.Copy.log().Scan(tx, from, func(index uint64, _, data []byte) bool {
			e, _ := feed.ParseEntry(data)
			return fn(index, e)
		})
	})
}

// Exhibits returns the unexpired credentials about an agent in an issuer's
// feed, oldest first. Those whose bytes are not held have no Data.
func (f *Feeds) Exhibits(issuer, agent did.SCID, now time.Time) (list []trust.Exhibit, err error) {
	err = f.view(issuer, func(tx *store.Tx, rec record) error {
		id, failed := f.identity(tx, rec)
		err := credentials.Scan(tx, rec.Copy.key(string(agent)+"/"), "", func(_ string, c logged) bool {
			if failed == nil && now.Before(c.Until) {
				e := trust.Exhibit{CID: c.CID, Issuer: id, Index: c.Index}
				e.Data, failed = rec.Rank.records().Get(tx, c.CID)
				list = append(list, e)
			}
			return failed == nil
		})
		return errors.Join(err, failed)
	})
	slices.SortFunc(list, func(a, b trust.Exhibit) int { return cmp.Compare(a.Index, b.Index) })
	for i := 0; i < len(list) && err == nil; i++ {
		list[i].Facts, err = f.Facts(issuer, list[i].CID)
	}
	return list, err
}

// Card returns an issuer's card, unverified, and its index in the feed; or nil.
func (f *Feeds) Card(issuer did.SCID) (card []byte, index uint64, err error) {
	err = f.view(issuer, func(tx *store.Tx, rec record) error {
		if !rec.HasCard {
			return nil
		}
		text, _, err := cards.Get(tx, string(issuer))
		card, index = []byte(text), rec.CardIndex
		return err
	})
	return card, index, err
}

// Record returns the bytes of one of an issuer's credentials, or nil.
func (f *Feeds) Record(issuer did.SCID, id canon.CID) (data []byte, err error) {
	rec, held := f.record(issuer)
	if !held {
		return nil, nil
	}
	err = f.db.View(func(tx *store.Tx) error {
		data, err = rec.Rank.records().Get(tx, id)
		return err
	})
	return data, err
}

// PutRecord stores the bytes of a credential that an issuer's feed records.
func (f *Feeds) PutRecord(tx *store.Tx, issuer did.SCID, data []byte) error {
	rec, held, err := records.Get(tx, string(issuer))
	if !held {
		return errors.Join(err, ErrUnknown)
	}
	if _, err := rec.Rank.records().Put(tx, data); err != nil {
		return err
	}
	return errors.Join(f.charge(tx, &rec, int64(len(data))), f.save(tx, rec))
}
