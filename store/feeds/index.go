package feeds

import (
	"errors"
	"time"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/merkle"
	"github.com/surety-network/surety/trust/supervision"
)

// entry is a feed entry on its way into the index. One that is malformed or
// badly signed has no Kind: it keeps its place in the log and has no effect.
type entry struct {
	feed.Entry
	index uint64
	data  []byte

	opened bool
	agent  *did.Identity
	order  feed.SignedOrder
}

func parseEntries(start uint64, raw [][]byte) []entry {
	entries := make([]entry, len(raw))
	for i, data := range raw {
		parsed, _ := feed.ParseEntry(data)
		entries[i] = entry{Entry: parsed, index: start + uint64(i), data: data}
	}
	return entries
}

// open verifies what others signed inside the entry. The result depends on
// nothing but the entry, so all nodes build the same index.
func (e *entry) open(issuer did.SCID) {
	if e.opened {
		return
	}
	e.opened = true
	var err error
	switch e.Kind {
	case feed.KindAgent:
		e.agent, err = did.VerifyIdentity([]byte(e.Log), time.Time{})
		if err != nil || string(e.agent.SCID) != e.Subject || e.agent.Home() != issuer {
			e.Kind = ""
		}
	case feed.KindOrder:
		if e.order, err = feed.VerifyOrder(e.Order); err != nil || string(e.order.Agent) != e.Subject {
			e.Kind = ""
		}
	}
}

func (e *entry) notice() trust.Notice {
	return trust.Notice{By: "issuer", Time: time.Unix(e.Time, 0).UTC(), Reason: e.Reason}
}

// appendEntries adds entries to the record's log and index. The caller sets its head.
func appendEntries(tx *store.Tx, rec *record, entries []entry) error {
	raw := make([][]byte, len(entries))
	for i := range entries {
		raw[i] = entries[i].data
		if err := entries[i].apply(tx, rec); err != nil {
			return err
		}
	}
	tree, err := rec.Copy.log().Append(tx, raw...)
	if err != nil {
		return err
	}
	rec.Size, rec.Root = tree.End(), merkle.Root(tree)
	return nil
}

func (e *entry) apply(tx *store.Tx, rec *record) error {
	switch e.open(rec.Issuer); e.Kind {
	case feed.KindRevoke:
		return revocations.Put(tx, rec.Ledger.key(e.Subject), e.notice())
	case feed.KindSuspend, feed.KindReinstate:
		return e.applySuspension(tx, rec.Copy.key(e.Subject))
	case feed.KindWarn:
		notice := e.notice()
		notice.By = string(rec.Issuer)
		return warnings.Put(tx, rec.Copy.key(e.Subject), notice)
	case feed.KindUnwarn:
		return warnings.Delete(tx, rec.Copy.key(e.Subject))
	case feed.KindCredential:
		place := logged{CID: e.CID, Index: e.index, Until: time.Unix(e.Until, 0).UTC()}
		key := rec.Copy.key(e.Subject + "/" + string(e.CID))
		if _, repeated, err := credentials.Get(tx, key); err != nil || repeated {
			return err // the first index is the one that a cut is compared with
		}
		return credentials.Put(tx, key, place)
	case feed.KindCard:
		rec.Card, rec.CardIndex, rec.HasCard = e.CID, e.index, false
	case feed.KindAgent:
		return e.applyAgent(tx, rec)
	case feed.KindSupervise:
		return e.applySupervision(tx, rec)
	case feed.KindOrder:
		return logOrder(tx, rec, e.order)
	}
	return nil
}

// applySuspension compares indexes, since a suspension may have come over a gap.
func (e *entry) applySuspension(tx *store.Tx, key string) error {
	held, found, err := suspensions.Get(tx, key)
	switch {
	case err != nil || found && held.Index >= e.index:
		return err
	case e.Kind == feed.KindReinstate:
		return suspensions.Delete(tx, key)
	}
	return suspensions.Put(tx, key, suspension{Notice: e.notice(), Index: e.index})
}

// applyAgent keeps the first name, the first parent and the first branch of the DID log that it sees.
func (e *entry) applyAgent(tx *store.Tx, rec *record) error {
	key := rec.Copy.key(e.Subject)
	held, found, err := agents.Get(tx, key)
	if err != nil || found && !e.agent.Has(held.VersionID) {
		return err
	}
	keys := e.agent.Current()
	agent := Agent{
		ID: e.agent.SCID, DID: e.agent.DID(), Name: e.Name, Issuer: rec.Issuer,
		KeyID: keys.SigningID, Key: keys.Signing, Control: keys.Control,
		VersionID: e.agent.Latest().ID, Index: e.index,
	}
	if found {
		agent.Name, agent.Ancestors, agent.Supervision = held.Name, held.Ancestors, held.Supervision
	} else if e.Parent != "" {
		parent, listed, err := agents.Get(tx, rec.Copy.key(string(e.Parent)))
		if !listed || len(parent.Ancestors) >= supervision.MaxDepth {
			return err
		}
		agent.Ancestors, agent.Supervision.State = append([]did.SCID{parent.ID}, parent.Ancestors...), supervision.Trusted
		if err := fileKin(tx, rec, agent); err != nil {
			return err
		}
	}
	if found && held.Control != agent.Control {
		err = dropLooseOrder(tx, rec, agent.ID)
	}
	return errors.Join(err, agents.Put(tx, key, agent), homes.Put(tx, e.Subject, home{Issuer: rec.Issuer, Copy: rec.Copy}))
}
