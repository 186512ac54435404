package steward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/feed"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/proof"
	"github.com/surety-network/surety/trust/supervision"
)

// KindLineage marks the next entry of a feed as the credential by which an agent was hired.
const KindLineage feed.Kind = "lineage"

// Line is an agent's place in its family, checked from the owner's mandate down. It never changes.
type Line struct {
	Agent feeds.Agent
	// Root is the papers of its furthest ancestor, or its own; nil if that never had a mandate.
	Root *govern.Papers
	// Grant is what it may do and hand down. Of a root's, only Children is set.
	Grant mandate.Grant
	// Lapse says why the chain does not hold, if so.
	Lapse string
	// Doubt is the highest state of supervision among the agent and its ancestors.
	Doubt supervision.State
	// Descendants are those that have not retired, in order of hiring.
	Descendants []feeds.Relative

	changed <-chan struct{} // of the feeds
	until   time.Time
}

// link is a parent's credential whose signatures hold.
type link struct {
	grant mandate.Grant
	filed canon.CID
	until time.Time
}

// Line returns an agent's line. It is quick when no feed has changed.
func (s *Steward) Line(ctx context.Context, id did.SCID) (*Line, error) {
	now := time.Now()
	if l, ok := s.lines.Get(id); ok && now.Before(l.until) {
		select {
		case <-l.changed:
		default:
			return l, nil
		}
	}
	l := &Line{changed: s.feeds.Changed(), until: now.Add(retryAfter)}
	agent, facts, err := s.feeds.Agent(id)
	if l.Agent = agent; err != nil || !facts.Listed {
		return l, err
	}
	if l.Descendants, err = s.feeds.Descendants(agent.Issuer, id); err != nil {
		return nil, err
	}
	if agent.Parent() == "" {
		err = s.head(ctx, l)
	} else {
		err = s.descend(ctx, l, now)
	}
	if err != nil {
		return nil, err
	}
	s.lines.Add(id, l)
	return l, nil
}

// head completes the line of an agent that nobody hired.
func (s *Steward) head(ctx context.Context, l *Line) (err error) {
	switch l.Root, err = s.papers(ctx, l.Agent.ID); {
	case l.Root == nil:
		l.Grant.Children = mandate.Unmandated()
	case l.Root.Mandate == nil:
		l.Lapse = "the owner's mandate is no longer in force: " + l.Root.Lapse
	default:
		l.Grant.Children = l.Root.Mandate.Children
		l.endBy(l.Root.Mandate.Until)
	}
	return err
}

func (l *Line) endBy(t time.Time) {
	if t.Before(l.until) {
		l.until = t
	}
}

// descend completes a line from the parent's.
func (s *Steward) descend(ctx context.Context, l *Line, now time.Time) error {
	parent, err := s.Line(ctx, l.Agent.Parent())
	if err != nil {
		return err
	}
	if l.Doubt = l.Agent.Supervision.State; parent.Doubt.Above(l.Doubt) {
		l.Doubt = parent.Doubt
	}
	if l.endBy(parent.until); parent.Lapse != "" {
		l.Lapse = parent.Lapse
		return nil
	}
	l.Root = parent.Root
	children := parent.Children()
	children = children[:slices.Index(children, l.Agent.ID)+1]
	links, err := s.readLinks(ctx, parent.Agent, children)
	if err == nil {
		err = s.fit(l, parent, links, now)
	}
	if err != nil {
		l.Lapse = fmt.Sprintf("%.300s", err)
	}
	return ctx.Err()
}

// fit takes the last of the links for the agent's own.
func (s *Steward) fit(l, parent *Line, links []link, now time.Time) error {
	if len(links) == 0 {
		return errors.New("it has retired")
	}
	own := links[len(links)-1]
	facts, err := s.feeds.Facts(l.Agent.Issuer, own.filed)
	switch {
	case err != nil:
		return err
	case facts.Revoked != nil || facts.Suspended != nil:
		return errors.New("its home node has withdrawn the credential by which it was hired")
	case !now.Before(own.until):
		return fmt.Errorf("it was hired until %s", own.until.Format(time.RFC3339))
	}
	fitted, err := parent.Grant.Children.Fit(grants(links))
	l.Grant = fitted.Grant
	l.endBy(own.until)
	return err
}

// Children returns those that hold a place directly beneath the agent, in order of hiring.
func (l *Line) Children() (ids []did.SCID) {
	for _, r := range l.Descendants {
		if r.Parent == l.Agent.ID {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// FitAnother fits one more child beneath an agent.
func (s *Steward) FitAnother(ctx context.Context, parent *Line, g mandate.Grant) (mandate.Fitted, error) {
	links, err := s.readLinks(ctx, parent.Agent, parent.Children())
	if err != nil {
		return mandate.Fitted{}, err
	}
	return parent.Grant.Children.Fit(append(grants(links), g))
}

func grants(links []link) (list []mandate.Grant) {
	for _, l := range links {
		list = append(list, l.grant)
	}
	return list
}

// readLinks returns the credentials by which a parent hired some children, even
// those that have run out: a child holds its part of the budget until it retires.
func (s *Steward) readLinks(ctx context.Context, parent feeds.Agent, children []did.SCID) ([]link, error) {
	links := make([]link, len(children))
	var exhibits []trust.Exhibit
	var places []int
	for i, child := range children {
		var known bool
		if links[i], known = s.links.Get(child); known {
			continue
		}
		all, err := s.feeds.Exhibits(parent.Issuer, child, time.Now())
		if err != nil {
			return nil, err
		}
		at, err := s.newestMarked(parent.Issuer, all, KindLineage)
		if at < 0 {
			return nil, cmp.Or(err, fmt.Errorf("its home's feed does not record how %s was hired", child))
		}
		all[at].Facts = trust.Facts{} // or a withdrawn one would not be fetched
		exhibits, places = append(exhibits, all[at]), append(places, i)
	}
	if exhibits == nil {
		return links, nil
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	keys, err := s.signingKeys(parent)
	if err = errors.Join(err, s.Verifier.Fetch(ctx, parent.Issuer, exhibits)); err != nil {
		return nil, err
	}
	for n, i := range places {
		if links[i], err = readLink(exhibits[n], children[i], parent.ID, keys); err != nil {
			return nil, fmt.Errorf("the credential by which %s was hired: %w", children[i], err)
		}
		s.links.Add(children[i], links[i])
	}
	return links, nil
}

// signingKeys returns all that an agent has had. Its home files only what the
// current one signs, so a rotation leaves its children be and a retired key hires nobody.
func (s *Steward) signingKeys(agent feeds.Agent) (keys []proof.PublicKey, err error) {
	log, err := s.feeds.AgentLog(agent)
	if err != nil {
		return nil, err
	}
	for _, k := range log.Keys {
		keys = append(keys, k.Signing)
	}
	return keys, nil
}

func readLink(e trust.Exhibit, child, parent did.SCID, keys []proof.PublicKey) (l link, err error) {
	filed, v, err := read[mandate.FiledLineage](e, time.Now())
	if err == nil {
		l.grant, l.until, err = mandate.VerifyLineage(filed.Signed, child, parent, keys, v.From())
	}
	l.filed = e.CID
	return l, err
}

// basis changes whenever the papers that follow from the line do.
func (l *Line) basis() string {
	if l == nil {
		return ""
	} else if l.Lapse != "" || l.Root == nil {
		return l.Lapse
	}
	return fmt.Sprint(l.Root.Turn, l.Grant.Budget, l.Grant.Children)
}

// inherit completes a descendant's papers: its root's mandate with its own budget, priced by its own exam.
func (s *Steward) inherit(p *govern.Papers, d dossier, now, until time.Time) (*govern.Papers, time.Time, error) {
	l := d.line
	if p.Lapse = l.Lapse; p.Lapse != "" {
		return p, l.until, nil
	} else if l.Root == nil {
		return nil, until, nil
	}
	p.Mandate, p.Share = l.Root.Mandate.Keeping(l.Grant.Budget.Decimal, l.Grant.Children), l.Root.Share
	return p, until, s.addExam(p, d, now)
}
