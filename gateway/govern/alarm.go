package govern

import (
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
)

// The events that the governor adds to the journal.
const (
	EventAlarm  journal.Event = "alarm"  // a drift alarm was raised or cleared
	EventGraded journal.Event = "graded" // somebody said what became of an action
)

// AlarmPrefix begins the reason of a suspension or a warning that stands for a drift alarm.
const AlarmPrefix = "drift alarm: "

// notices commit with the alarms that they stand for, so a crash cannot keep one from the network.
const notices = store.Table[Notice]("mandate-alarm")

// Notice is what the network should be told of an agent. With no reason, it is that the alarm has cleared.
type Notice struct {
	Agent  did.SCID `json:"-"`
	Reason string   `json:"reason,omitzero"`
}

func (g *Governor) ring() {
	select {
	case g.alarmed <- struct{}{}:
	default:
	}
}

// Alarmed receives after a notice has changed.
func (g *Governor) Alarmed() <-chan struct{} { return g.alarmed }

// NoticesAfter returns up to limit notices, in order of agent from after one: those
// of the alarms that stand, and of those that have cleared and are not yet Told.
func (g *Governor) NoticesAfter(after did.SCID, limit int) (page []Notice, err error) {
	err = g.scanNotices(after, func(n Notice) bool {
		page = append(page, n)
		return len(page) < limit
	})
	return page, err
}

// Alarms returns up to limit of the agents whose alarms stand, in order from after one.
func (g *Governor) Alarms(after did.SCID, limit int) (agents []did.SCID, err error) {
	err = g.scanNotices(after, func(n Notice) bool {
		if n.Reason != "" {
			agents = append(agents, n.Agent)
		}
		return len(agents) < limit
	})
	return agents, err
}

func (g *Governor) scanNotices(after did.SCID, visit func(Notice) bool) error {
	return g.db.View(func(tx *store.Tx) error {
		return notices.Scan(tx, "", string(after), func(agent string, n Notice) bool {
			n.Agent = did.SCID(agent)
			return visit(n)
		})
	})
}

// HasNotice reports whether there is one for an agent.
func (g *Governor) HasNotice(agent did.SCID) (bool, error) {
	_, found, err := notices.Read(g.db, string(agent))
	return found, err
}

// Told drops a notice that needs no more telling, unless it has changed meanwhile.
func (g *Governor) Told(told Notice) error {
	return g.db.Update(func(tx *store.Tx) error {
		if now, _, err := notices.Get(tx, string(told.Agent)); err != nil || now.Reason != told.Reason {
			return err
		}
		return notices.Delete(tx, string(told.Agent))
	})
}
