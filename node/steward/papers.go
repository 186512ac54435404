package steward

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/harm"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/vc"
)

// kindMandate marks the next entry of a feed as a mandate's. So any gateway knows
// that an agent has one, even when nobody will hand over the credential.
const kindMandate feed.Kind = "mandate"

// folder keeps an agent's papers until anything that they rest on changes.
type folder struct {
	mu      sync.Mutex
	papers  *govern.Papers
	changed <-chan struct{} // of the feeds
	shelf   uint64
	until   time.Time
	basis   string // the credentials and keys that the papers were made from
}

func (f *folder) current(shelf uint64, now time.Time) bool {
	select {
	case <-f.changed:
		return false
	default:
		return f.shelf == shelf && now.Before(f.until)
	}
}

// papers implements govern.Source.
func (s *Steward) papers(ctx context.Context, id did.SCID) (*govern.Papers, error) {
	f, ok := s.folders.Get(id)
	if !ok {
		f = &folder{}
		if earlier, raced, _ := s.folders.PeekOrAdd(id, f); raced {
			f = earlier
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	now, shelf := time.Now(), s.Examiner.Packs.Turn()
	if f.current(shelf, now) {
		return f.papers, nil
	}
	changed := s.feeds.Changed()
	d, err := s.dossier(id, now)
	if err == nil && d.agent.Parent() != "" {
		d.line, err = s.Line(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	if basis := d.basis(); basis != f.basis || shelf != f.shelf || !now.Before(f.until) {
		papers, until, err := s.gather(ctx, d, now)
		if err != nil {
			return nil, err
		}
		if papers != nil && basis != f.basis {
			s.Keeper.Restage() // the mandate may name other reads
		}
		f.papers, f.until, f.basis, f.shelf = papers, until, basis, shelf
	}
	f.changed = changed
	return f.papers, nil
}

// dossier is the credentials that bear on an agent's mandate, each list oldest first.
type dossier struct {
	agent feeds.Agent
	home  []trust.Exhibit
	here  []trust.Exhibit // this node's, if it is not the home
	line  *Line           // if it is a descendant
}

func (s *Steward) dossier(id did.SCID, now time.Time) (d dossier, err error) {
	if d.agent, _, err = s.feeds.Agent(id); err != nil {
		return d, err
	}
	if d.home, err = s.feeds.Exhibits(d.agent.Issuer, id, now); err == nil && d.agent.Issuer != s.feeds.Self() {
		d.here, err = s.feeds.Exhibits(s.feeds.Self(), id, now)
	}
	return d, err
}

func (d dossier) basis() string {
	var basis strings.Builder
	basis.WriteString(d.agent.VersionID + d.line.basis())
	for _, e := range slices.Concat(d.home, d.here) {
		fmt.Fprint(&basis, e.CID, inForce(e))
	}
	return basis.String()
}

func inForce(e trust.Exhibit) bool { return e.Facts.Revoked == nil && e.Facts.Suspended == nil }

// gather returns an agent's papers, or nil, and until when they hold.
func (s *Steward) gather(ctx context.Context, d dossier, now time.Time) (*govern.Papers, time.Time, error) {
	until := now.Add(time.Hour)
	i, err := s.newestMarked(d.agent.Issuer, d.home, kindMandate)
	if err != nil || i < 0 && d.line == nil {
		return nil, until, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	if err := s.Verifier.Fetch(ctx, d.agent.Issuer, d.home); err != nil {
		return nil, until, err
	}
	if slices.ContainsFunc(d.home, func(e trust.Exhibit) bool { return e.Data == nil && inForce(e) }) {
		until = now.Add(retryAfter)
	}
	self := s.feeds.Self()
	p := &govern.Papers{Turn: s.turn.Add(1), Agent: d.agent.ID, Root: d.agent.Root(), Gateway: self, Home: d.agent.Issuer == self}
	if d.line != nil {
		return s.inherit(p, d, now, until)
	}
	filed, _, err := read[mandate.Filed](d.home[i], now)
	if err == nil {
		p.Mandate, err = mandate.Verify(filed.Signed, d.agent.ID, d.agent.Control, now)
	}
	if err != nil {
		p.Lapse = fmt.Sprintf("%.200s", err)
		return p, until, nil
	}
	p.Share = p.Mandate.Share(self, d.agent.Issuer)
	if p.Mandate.Until.Before(until) {
		until = p.Mandate.Until
	}
	p.Mandate = p.Mandate.Keeping(p.Mandate.Budget.Decimal, p.Mandate.Children)
	return p, until, s.addExam(p, d, now)
}

// addExam adds the exam by which the mandate prices the agent's actions.
func (s *Steward) addExam(p *govern.Papers, d dossier, now time.Time) (err error) {
	if p.Mandate.Pack == "" {
		return nil
	}
	p.Exam = d.exam(p.Mandate.Pack, now)
	if p.Version, err = s.version(p); p.Version != p.Exam.Version || !strings.EqualFold(p.Exam.Currency, p.Mandate.Currency) {
		p.Exam = harm.Sitting{}
	}
	return err
}

// newestMarked returns the last of an issuer's exhibits whose entry follows one of a kind, or -1.
func (s *Steward) newestMarked(issuer did.SCID, exhibits []trust.Exhibit, kind feed.Kind) (int, error) {
	for i, e := range slices.Backward(exhibits) {
		marked := false
		err := s.feeds.Entries(issuer, max(1, e.Index)-1, func(_ uint64, before feed.Entry) bool {
			marked = before.Kind == kind
			return false
		})
		if err != nil {
			return -1, err
		} else if marked {
			return i, nil
		}
	}
	return -1, nil
}

// read returns the claims of a credential that is in force.
func read[C vc.Claims](e trust.Exhibit, now time.Time) (claims C, v vc.Verified, err error) {
	switch {
	case !inForce(e):
		return claims, v, errors.New("its home node has withdrawn it")
	case e.Data == nil:
		return claims, v, errors.New("no node that can be reached has handed it over")
	}
	if v, err = vc.Verify(e.Data, e.Issuer, &e.Index, now); err == nil {
		claims, err = vc.Read[C](v)
	}
	return claims, v, err
}

// exam returns the agent's newest exam on a pack, or on any with "". This node's comes before its home's.
func (d dossier) exam(name string, now time.Time) harm.Sitting {
	for _, e := range slices.Backward(slices.Concat(d.home, d.here)) {
		exam, v, err := read[trust.Exam](e, now)
		if err == nil && exam.Evidence != nil && exam.Evidence.Check() == nil && (name == "" || strings.EqualFold(exam.PackName, name)) {
			return harm.Sitting{Exam: *exam.Evidence, Time: v.From(), Attempt: exam.Attempt, Agent: exam.AgentVersion}
		}
	}
	return harm.Sitting{}
}

// version returns that of the pack in force: the exam's, until the operator or the
// owner shelves a later one. Another node's pack, or a stranger's, may share its name.
func (s *Steward) version(p *govern.Papers) (string, error) {
	newest, err := s.Examiner.Packs.Find(p.Mandate.Pack)
	if errors.Is(err, pack.ErrNotFound) || err == nil && newest.Author != pack.Operator && !slices.Contains(newest.Agents, p.Root) {
		return p.Exam.Version, nil
	} else if err != nil {
		return "", err
	}
	sat, err := s.Examiner.Packs.Find(p.Exam.Version)
	if errors.Is(err, pack.ErrNotFound) && !p.Home || err == nil && newest.Added.Before(sat.Added) {
		return p.Exam.Version, nil
	} else if err != nil && !errors.Is(err, pack.ErrNotFound) {
		return "", err
	}
	return string(newest.ID), nil
}
