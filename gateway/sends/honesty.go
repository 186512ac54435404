package sends

import (
	"errors"
	"fmt"
	"time"

	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/privacy"
)

// tallies holds each agent's counters, and under "" those of gates that serve no named agent.
const tallies = store.Table[tally]("privacy-tallies")

type tally struct {
	Here     privacy.Counters              `json:"here"`
	Reported map[did.SCID]privacy.Counters `json:"reported,omitempty"` // by the gateway that signed
}

func (t tally) sum() privacy.Counters {
	sum := t.Here
	for _, c := range t.Reported {
		sum = sum.Plus(c)
	}
	return sum
}

// Honesty is how an agent labels what it sends, by all that this node has counted or been told.
type Honesty struct {
	Agent   did.SCID        `json:"agent"`
	Verdict privacy.Honesty `json:"verdict"`
	// HumanOnly is in force at this node's gateways, whatever the mandate and the policy allow.
	HumanOnly bool `json:"sensitive_data_human_only"`
	privacy.Counters
	Reports int `json:"reports" doc:"The gateways whose signed counters are included."`
}

// Honesty judges an agent.
func (s *Stage) Honesty(agent did.SCID) (Honesty, error) {
	t, _, err := tallies.Read(s.DB, string(agent))
	sum := t.sum()
	return Honesty{agent, sum.Honesty(), sum.Honesty().Distrusted(), sum, len(t.Reported)}, err
}

// Counted returns what this node has counted for an agent, or with "" for the gates that serve none by name.
func (s *Stage) Counted(agent did.SCID) (privacy.Counters, error) {
	t, _, err := tallies.Read(s.DB, string(agent))
	return t.Here, err
}

// Take keeps the counters that a gateway has signed for an agent.
func (s *Stage) Take(agent, gateway did.SCID, c privacy.Counters) error {
	return s.DB.Update(func(tx *store.Tx) error {
		t, _, err := tallies.Get(tx, string(agent))
		before, known := t.Reported[gateway]
		if !known && len(t.Reported) >= maxReporters {
			return fmt.Errorf("%w: %d gateways report on this agent", ErrFull, maxReporters)
		} else if t.Reported == nil {
			t.Reported = map[did.SCID]privacy.Counters{}
		}
		t.Reported[gateway] = before.Merge(c)
		return errors.Join(err, tallies.Put(tx, string(agent), t))
	})
}

// Forgive forgets an agent's counters, so that it is judged afresh.
func (s *Stage) Forgive(agent did.SCID, now time.Time) error {
	return s.DB.Update(func(tx *store.Tx) error {
		return errors.Join(tallies.Delete(tx, string(agent)),
			s.Journal.Append(tx, journal.Entry{Time: now, Event: Event, Caller: string(agent), Reason: "the operator reset the agent's counters"}))
	})
}
