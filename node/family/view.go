package family

import (
	"context"
	"errors"
	"slices"

	"github.com/surety-network/surety/exchange/advice"
	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/supervision"
)

// Member is one agent of a family.
type Member struct {
	ID   did.SCID `json:"id"`
	Name string   `json:"name"`
	trust.Standing
	Supervision feeds.Supervision `json:"supervision,omitzero" doc:"Left out for a root."`
	Grant       mandate.Grant     `json:"grant" doc:"What it may do and hand down now. A root has only the latter."`
	Lapse       string            `json:"lapse,omitzero" doc:"Why its chain does not hold."`
	Children    int               `json:"children"`
}

// View is an agent with those directly above and beneath it.
type View struct {
	Ancestors []Member `json:"ancestors" doc:"The root first."`
	Agent     Member   `json:"agent"`
	Children  []Member `json:"children" doc:"Those that have not retired, in order of hiring."`
	File      *File    `json:"file,omitzero" doc:"Only at a descendant's home."`
}

// View returns an agent of any node in its family.
func (f *Family) View(ctx context.Context, agent feeds.Agent) (v View, err error) {
	line, err := f.Line(ctx, agent.ID)
	if err != nil {
		return v, err
	}
	all, err := f.members(ctx, slices.Concat(agent.Ancestors, []did.SCID{agent.ID}, line.Children()))
	if err != nil {
		return v, err
	}
	above := len(agent.Ancestors)
	v.Ancestors, v.Agent, v.Children = all[:above], all[above], all[above+1:]
	slices.Reverse(v.Ancestors)
	file, found, err := files.Read(f.Registry.DB, string(agent.ID))
	if found {
		v.File = &file
	}
	return v, err
}

func (f *Family) members(ctx context.Context, ids []did.SCID) ([]Member, error) {
	members := make([]Member, len(ids))
	for i, id := range ids {
		agent, standing, err1 := f.Verifier.Standing(id)
		line, err2 := f.Line(ctx, id)
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		members[i] = Member{ID: id, Name: agent.Name, Standing: standing, Supervision: agent.Supervision,
			Grant: line.Grant, Lapse: line.Lapse, Children: len(line.Children())}
	}
	return members, nil
}

// Unfit says why a descendant should be given no work, or "".
func (m Member) Unfit() string {
	switch {
	case m.Status != trust.Good:
		return m.Name + " is " + string(m.Status)
	case m.Supervision.State.Suspect():
		return m.Name + " is " + string(m.Supervision.State) + ": " + m.Supervision.Reason
	}
	return m.Lapse
}

// Worker is who should do some work.
type Worker struct {
	ID      did.SCID `json:"id"`
	Name    string   `json:"name"`
	Gateway string   `json:"gateway" doc:"Where its server is, if it has one."`
	Reason  string   `json:"reason,omitzero" doc:"Why the agent, or a child of that scope, was passed over."`
}

// Route returns the trusted child with the narrowest scope for a category of an agent's
// work, or else the agent itself. The work of one that is in doubt goes back up its line.
func (f *Family) Route(ctx context.Context, agent feeds.Agent, category string) (Worker, error) {
	if w, back, err := f.sendBack(ctx, agent.ID); back || err != nil {
		return w, err
	}
	v, err := f.View(ctx, agent)
	w, narrowest := Worker{ID: agent.ID, Name: agent.Name}, -1
	for _, child := range v.Children {
		switch scope := child.Grant.Scope; {
		case !scope.Covers(category):
		case child.Unfit() != "":
			w.Reason = child.Unfit()
		case len(scope.Category) > narrowest:
			w.ID, w.Name, narrowest = child.ID, child.Name, len(scope.Category)
		}
	}
	w.Gateway = f.Registry.Gateway(w.ID)
	return w, err
}

// sendBack returns the nearest ancestor that is in no doubt, if an agent is suspect,
// beneath a suspect, or no longer hired.
func (f *Family) sendBack(ctx context.Context, id did.SCID) (w Worker, back bool, err error) {
	l, err := f.Line(ctx, id)
	for err == nil && l.Agent.Parent() != "" && (l.Doubt.Above(supervision.Trusted) || l.Lapse != "") {
		if back, w.Reason = true, l.Agent.Name+" is "+string(l.Doubt); l.Lapse != "" {
			w.Reason = l.Agent.Name + " is no longer hired"
		}
		l, err = f.Line(ctx, l.Agent.Parent())
	}
	if err != nil || !back {
		return w, false, err
	}
	w.ID, w.Name, w.Gateway = l.Agent.ID, l.Agent.Name, f.Registry.Gateway(l.Agent.ID)
	return w, true, nil
}

// Staff returns an agent's children, for advice on which to keep.
func (f *Family) Staff(parent did.SCID) (staff []advice.Child, err error) {
	v, err := f.View(context.Background(), feeds.Agent{ID: parent})
	for _, child := range v.Children {
		if child.Status != trust.Revoked {
			staff = append(staff, advice.Child{ID: child.ID, Category: child.Grant.Scope.Category, Suspect: child.Unfit()})
		}
	}
	return staff, err
}
