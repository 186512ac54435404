package govern

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/gateway/limits"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/harm"
)

const checkpoints = store.Table[*checkpoint]("mandate-book")

// checkpoint is an agent's book as of one decision. An action writes only its own
// decision, and those after the checkpoint are replayed on loading.
type checkpoint struct {
	Decided uint64     `json:"decided"`
	Terms   harm.Terms `json:"terms"`
	Book    harm.Book  `json:"book"`
}

// account is one agent's state in memory. It changes inside an update, ahead of
// the commit, since the next update must see it. If one fails, it is dropped and read again.
type account struct {
	checkpoint
	*Governor
	agent    did.SCID
	turn     uint64 // of the papers that it has taken in
	saved    uint64
	alarm    *harm.Alarm // as last saved
	restored time.Time
}

// newestFirst returns a key for a number, under which higher numbers sort first.
func newestFirst(prefix string, number uint64) string {
	return prefix + "/" + hex.EncodeToString(binary.BigEndian.AppendUint64(nil, ^number))
}

// account returns an agent's account, with its papers taken in.
func (g *Governor) account(tx *store.Tx, p *Papers) (*account, error) {
	a, err := g.load(tx, p.Agent)
	if err != nil || p.Turn <= a.turn {
		return a, err
	}
	now := time.Now()
	a.turn, a.Terms = p.Turn, p.Mandate.Pricing(p.Share)
	a.Book.Govern(now, a.Terms)
	a.Book.Rules(now, p.Version)
	a.Book.Examine(now, p.Exam)
	return a, a.save(tx)
}

func (g *Governor) load(tx *store.Tx, agent did.SCID) (*account, error) {
	tx.OnAbort(func() { g.accounts.Remove(agent) })
	if a, ok := g.accounts.Get(agent); ok {
		return a, nil
	}
	a := &account{Governor: g, agent: agent}
	stored, found, err := checkpoints.Get(tx, string(agent))
	if err != nil {
		return nil, err
	} else if found {
		a.checkpoint = *stored
		a.Book.Govern(time.Now(), a.Terms)
	}
	a.saved, a.alarm = a.Decided, a.Book.Alarm
	var later []Decision
	err = decisions.Scan(tx, string(agent)+"/", "", func(_ string, d Decision) bool {
		if d.Number > a.saved {
			later = append(later, d)
		}
		return d.Number > a.saved
	})
	for _, d := range slices.Backward(later) {
		if a.Decided = d.Number; d.Action != nil {
			a.Book.Record(*d.Action)
		}
	}
	restored, restoredErr := limits.RestoredAt(tx)
	if err = errors.Join(err, restoredErr); err == nil {
		a.restored = restored
		g.accounts.Add(agent, a)
	}
	return a, err
}

// keep saves the account if it is due, or if its alarm has changed.
func (a *account) keep(tx *store.Tx) error {
	if a.Decided-a.saved < checkpointEvery && a.alarm == a.Book.Alarm {
		return nil
	}
	return a.save(tx)
}

func (a *account) save(tx *store.Tx) error {
	err := checkpoints.Put(tx, string(a.agent), &a.checkpoint)
	changed := a.alarm != a.Book.Alarm
	if a.saved, a.alarm = a.Decided, a.Book.Alarm; err != nil || !changed {
		return err
	}
	notice, entry := Notice{}, journal.Entry{Time: time.Now(), Event: EventAlarm, Caller: string(a.agent), Decision: "cleared"}
	if a.alarm != nil {
		notice.Reason = AlarmPrefix + a.alarm.String()
		entry.Decision, entry.Reason = "raised", a.alarm.String()
	}
	tx.OnCommit(a.ring)
	return errors.Join(notices.Put(tx, string(a.agent), notice), a.journal.Append(tx, entry))
}
