package registry

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// traffics holds, for each agent, its calls by day within the window.
const traffics = store.Table[map[int64]traffic]("agent-traffic")

// bandsPerDoubling sets the width of a latency band: a figure is at most 19% high.
const bandsPerDoubling = 4

type traffic struct {
	Calls     int64         `json:"calls"`
	Errors    int64         `json:"errors"`
	Uncounted int64         `json:"uncounted"`
	Latencies map[int]int64 `json:"latencies"` // by band
}

func (t traffic) plus(more traffic) traffic {
	t.Calls, t.Errors, t.Uncounted = t.Calls+more.Calls, t.Errors+more.Errors, t.Uncounted+more.Uncounted
	if t.Latencies == nil {
		t.Latencies = map[int]int64{}
	}
	for band, calls := range more.Latencies {
		t.Latencies[band] += calls
	}
	return t
}

// quantile returns the upper edge, in milliseconds, of the band that holds it.
func (t traffic) quantile(q float64) float64 {
	left := int64(math.Ceil(q * float64(t.Calls)))
	for _, band := range slices.Sorted(maps.Keys(t.Latencies)) {
		if left -= t.Latencies[band]; left <= 0 {
			return math.Ceil(math.Exp2(float64(band)/bandsPerDoubling)) / 1000
		}
	}
	return 0
}

// tally gathers calls in memory, so that none waits for the disk.
type tally struct {
	flushing sync.Mutex
	mu       sync.Mutex
	recent   map[did.SCID]traffic
}

// Call is one call of an agent's tool through the gateway.
type Call struct {
	Latency time.Duration
	Failed  bool
	// Counts is false for a caller that is Related.
	Counts bool
}

// Count adds a call to an agent's traffic.
func (r *Registry) Count(agent did.SCID, c Call) {
	one := traffic{Uncounted: 1}
	if c.Counts {
		band := int(math.Ceil(bandsPerDoubling * math.Log2(float64(max(c.Latency.Microseconds(), 1)))))
		if one = (traffic{Calls: 1, Latencies: map[int]int64{band: 1}}); c.Failed {
			one.Errors = 1
		}
	}
	r.tally.mu.Lock()
	defer r.tally.mu.Unlock()
	if r.tally.recent == nil {
		r.tally.recent = map[did.SCID]traffic{}
	}
	r.tally.recent[agent] = r.tally.recent[agent].plus(one)
}

func (r *Registry) flush(now time.Time) (err error) {
	r.tally.flushing.Lock()
	defer r.tally.flushing.Unlock()
	r.tally.mu.Lock()
	recent := r.tally.recent
	r.tally.recent = nil
	r.tally.mu.Unlock()
	for agents := range slices.Chunk(slices.Collect(maps.Keys(recent)), 100) {
		err = errors.Join(err, r.DB.Update(func(tx *store.Tx) (err error) {
			for _, agent := range agents {
				days, readErr := readTraffic(tx, agent, now)
				days[dayOf(now)] = days[dayOf(now)].plus(recent[agent])
				err = errors.Join(err, readErr, traffics.Put(tx, string(agent), days))
			}
			return err
		}))
	}
	return err
}

func dayOf(t time.Time) int64 { return t.Unix() / int64(day/time.Second) }

func readTraffic(tx *store.Tx, agent did.SCID, now time.Time) (map[int64]traffic, error) {
	days, _, err := traffics.Get(tx, string(agent))
	if days == nil {
		days = map[int64]traffic{}
	}
	maps.DeleteFunc(days, func(d int64, _ traffic) bool { return d <= dayOf(now.Add(-trafficWindow)) })
	return days, err
}

// Related reports whether a caller is the tester or, as far as this node can
// tell, of the same owner as one of its agents.
func (r *Registry) Related(agentID, callerID did.SCID) (bool, error) {
	agent, err1 := r.ownerMarks(agentID)
	caller, err2 := r.ownerMarks(callerID)
	tester, _, err3 := names.Read(r.DB, TesterName)
	shared := slices.ContainsFunc(agent, func(mark string) bool { return slices.Contains(caller, mark) })
	return shared || callerID == tester, errors.Join(err1, err2, err3)
}

// ownerMarks returns the things by which two agents can be seen to have one owner.
func (r *Registry) ownerMarks(id did.SCID) (marks []string, err error) {
	agent, _, err1 := r.Issuer.Feeds.Agent(id)
	row, err2 := r.Registration(id)
	set, err3 := r.issuedAbout(id)
	card, _, err4 := cards.Read(r.DB, string(id))
	owner, _ := newest[trust.OwnerVerified](set)
	for kind, value := range map[string]string{
		"family": string(agent.Root()), "control": agent.Control.String(), "card": string(card.Card.Key), "site": origin(row.Site),
		"name": fold(row.Owner.Name), "contact": fold(row.Owner.Contact), "verified": owner.HMAC,
	} {
		if value != "" {
			marks = append(marks, kind+":"+value)
		}
	}
	return marks, errors.Join(err1, err2, err3, err4)
}

// Reputed is the answer to a request for a reputation.
type Reputed struct {
	Reputation trust.Reputation `json:"reputation"`
	Credential jsontext.Value   `json:"credential"`
}

// Reputation certifies an agent's recent traffic.
func (r *Registry) Reputation(ctx context.Context, agent feeds.Agent) (out Reputed, err error) {
	if out.Reputation, err = r.sumTraffic(agent, time.Now()); err == nil {
		out.Credential, err = r.Certify(ctx, agent, out.Reputation, reputationValidity)
	}
	return out, err
}

func (r *Registry) sumTraffic(agent feeds.Agent, now time.Time) (trust.Reputation, error) {
	var all traffic
	row, err := r.Registration(agent.ID)
	err = errors.Join(err, r.flush(now), r.DB.View(func(tx *store.Tx) error {
		days, err := readTraffic(tx, agent.ID, now)
		for _, t := range days {
			all = all.plus(t)
		}
		return err
	}))
	return trust.Reputation{
		ID: agent.DID, Registered: row.Registered.Truncate(time.Second),
		Calls: all.Calls, Errors: all.Errors, Uncounted: all.Uncounted, P50: all.quantile(0.5), P95: all.quantile(0.95),
	}, err
}

// renewReputation follows the traffic daily, so that an owner cannot keep a good
// credential while the agent turns bad.
func (r *Registry) renewReputation(ctx context.Context, p profile, now time.Time) error {
	held := p.issued.of(trust.TypeReputation)
	claims, err := r.sumTraffic(p.Agent, now)
	before, _ := newest[trust.Reputation](held)
	changed := claims.Calls != before.Calls || claims.Errors != before.Errors
	if err != nil || !changed && !held.ageing(now) || len(held) > 0 && now.Sub(held[len(held)-1].From()) < day {
		return err
	}
	_, err = r.Certify(ctx, p.Agent, claims, reputationValidity)
	return err
}
