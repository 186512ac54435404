package learner

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/exchange/advice"
	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/gateway/journal"
	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

func notExamined() error { return problem.New(http.StatusConflict, "%v", advice.ErrNotExamined) }

// Examined takes in an exam's result.
func (l *Learner) Examined(ctx context.Context, agent feeds.Agent, p pack.Shelved, r exam.Result) error {
	return l.Issuer.Update(ctx, func(tx *store.Tx) error {
		return advice.Advisor{Ledger: l.ledger()}.Examined(tx, agent.ID, r, p.HumanCost, p.Author == pack.Operator, time.Now().UTC())
	})
}

// Advise returns what an agent's owner should change in a field, or with "" in that of its last exam.
func (l *Learner) Advise(ctx context.Context, agent feeds.Agent, field string) (sheet advice.Sheet, err error) {
	if err := l.followWithdrawals(ctx); err != nil {
		return sheet, err
	}
	err = l.Issuer.Update(ctx, func(tx *store.Tx) error {
		sheet, err = advice.Advisor{Ledger: l.ledger()}.Advise(tx, agent.ID, field, exam.Lots(), time.Now().UTC())
		return err
	})
	if errors.Is(err, advice.ErrNotExamined) {
		err = notExamined()
	}
	return sheet, err
}

// Consent sets what an agent's owner agrees to, in place of what was left.
func (l *Learner) Consent(_ context.Context, agent feeds.Agent, terms advice.Terms) (advice.Terms, error) {
	return terms, l.DB.Update(func(tx *store.Tx) error {
		return advice.Change(tx, agent.ID, func(f *advice.File) error {
			f.Terms, f.Consented = terms, time.Now()
			return nil
		})
	})
}

// File returns what the node keeps on an agent.
func (l *Learner) File(agent feeds.Agent) (f advice.File, err error) {
	err = l.DB.View(func(tx *store.Tx) error {
		f, err = advice.Read(tx, agent.ID)
		return err
	})
	return f, err
}

func (l *Learner) profile(agent feeds.Agent, field string) (*advice.Profile, error) {
	f, err := l.File(agent)
	if err == nil && f.In(field) == nil {
		err = notExamined()
	}
	return f.In(field), err
}

// Staffing says who should do each category of an agent's work.
type Staffing struct {
	Field      string            `json:"field"`
	Currency   string            `json:"currency"`
	Categories []advice.Staffing `json:"categories"`
}

// Staff advises on an agent's descendants.
func (l *Learner) Staff(_ context.Context, agent feeds.Agent, field string) (s Staffing, err error) {
	var children []advice.Child
	p, err := l.profile(agent, field)
	if err == nil && l.Children != nil {
		children, err = l.Children(agent.ID)
	}
	if err != nil {
		return s, err
	}
	s = Staffing{Field: p.Exam.PackName, Currency: p.Exam.Currency}
	err = l.DB.View(func(tx *store.Tx) error {
		s.Categories, err = advice.Staff(tx, agent.ID, p, children, time.Now())
		return err
	})
	return s, err
}

// Referrals says which other nodes an agent's owner might turn to.
type Referrals struct {
	Field  string        `json:"field"`
	Weak   []trust.Score `json:"weak_categories"`
	Better []Referral    `json:"better" doc:"Peers with audited, controlled proof in weak categories for which this node has none."`
	Second []Examining   `json:"second_opinions" doc:"Nodes that offer the same version of the pack."`
}

// Referral is a peer, and the weak categories that it may help with.
type Referral struct {
	Peer       `json:",inline"`
	Categories []string `json:"categories"`
}

// Examining is a node that can give a second credential.
type Examining struct {
	ID               did.SCID `json:"id"`
	Name             string   `json:"name,omitzero"`
	URL              string   `json:"url,omitzero"`
	OpenRegistration bool     `json:"open_registration"`
	Standing         float64  `json:"standing"`
}

// Refer advises on other nodes.
func (l *Learner) Refer(ctx context.Context, agent feeds.Agent, field string) (r Referrals, err error) {
	p, err := l.profile(agent, field)
	if err != nil {
		return r, err
	}
	r = Referrals{Field: p.Exam.PackName, Weak: p.Weak()}
	if r.Better, err = l.better(ctx, r.Field, r.Weak); err != nil {
		return r, err
	}
	listings, err := l.Directory.List(directory.Filter{Pack: string(p.Exam.Pack)}, time.Now())
	for _, n := range listings {
		if !n.Self && n.Verified.Standing >= 0 && len(r.Second) < auditBatch {
			r.Second = append(r.Second, Examining{n.ID, n.Claimed.Name, n.Claimed.URL, n.Claimed.OpenRegistration, n.Verified.Standing})
		}
	}
	return r, err
}

// better names a peer for its experience only after an audit.
func (l *Learner) better(ctx context.Context, field string, weak []trust.Score) (list []Referral, err error) {
	lessons, err := l.Lessons(ctx, field)
	if err != nil {
		return nil, err
	}
	var own []experience.Topic
	for _, lesson := range lessons {
		if lesson.Status == experience.Proven {
			own = append(own, lesson.Topic)
		}
	}
	helps := func(peer Peer) (categories []string) {
		for _, s := range weak {
			if covers(peer.Claimed.Proven, field, s.Name) && !covers(own, field, s.Name) {
				categories = append(categories, s.Name)
			}
		}
		return categories
	}
	peers, err := l.Peers()
	if err == nil {
		err = l.auditSome(ctx, slices.DeleteFunc(peers, func(peer Peer) bool { return helps(peer) == nil }))
	}
	if err != nil {
		return nil, err
	}
	peers, err = l.Peers()
	for _, peer := range peers {
		if categories := helps(peer); categories != nil && peer.Standing >= 0 && peer.Verified.Controlled > 0 && len(list) < auditBatch {
			list = append(list, Referral{peer, categories})
		}
	}
	return list, err
}

func covers(topics []experience.Topic, field, category string) bool {
	return slices.ContainsFunc(topics, func(t experience.Topic) bool {
		return strings.EqualFold(t.Category, category) || t.Category == "" && strings.EqualFold(t.Field, field)
	})
}

// Signals is what an agent's recent traffic suggests.
type Signals struct {
	Calls   int             `json:"calls"`
	Signals []advice.Signal `json:"signals"`
}

// Signals reads the calls that an agent has made or served, among the journal's newest entries.
func (l *Learner) Signals(_ context.Context, agent feeds.Agent, _ string) (Signals, error) {
	entries, err := l.Journal.Latest(signalCalls)
	var calls []advice.Call
	places := map[string]int{}
	for _, e := range entries {
		i, known := places[e.Call]
		if e.Event == journal.Call && e.Decision == journal.Allowed && (trust.Same(e.Caller, agent.DID) || strings.Contains(e.Server, string(agent.ID))) {
			i, known, places[e.Call] = len(calls), true, len(calls)
			calls = append(calls, advice.Call{Time: e.Time, Caller: e.Caller, Tool: e.Tool})
		}
		if known && e.Outcome != "" {
			calls[i].Took, calls[i].Failed = time.Duration(e.Took)*time.Millisecond, e.Outcome != journal.OK
		}
	}
	return Signals{len(calls), advice.Signals(calls, time.Now())}, err
}
