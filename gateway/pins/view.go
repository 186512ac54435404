package pins

import (
	"cmp"
	"maps"
	"slices"

	"github.com/surety-network/surety/trust/scan"
)

// The states of an Item.
const (
	StatePinned  = "pinned"
	StateNew     = "new"     // waits for review
	StateChanged = "changed" // waits for review
	StateHidden  = "hidden"  // the scanner blocks it
	StateTrusted = "trusted" // the owner has overruled the scanner
)

// Summary is one server in a list.
type Summary struct {
	Name    string `json:"name"`
	Pinned  int    `json:"pinned"`
	Waiting int    `json:"waiting"`
	Hidden  int    `json:"hidden"`
	Frozen  string `json:"frozen,omitzero" doc:"Why its actions are frozen."`
}

// View is a server as its owner reviews it.
type View struct {
	Summary
	Items []Item `json:"tools"`
	Shown string `json:"shown" doc:"Names the changes in this view, so that a review can be bound to them."`
}

// Item is a tool, or another text in which the scanner found something.
type Item struct {
	Name      string         `json:"name"`
	Class     scan.Class     `json:"class,omitzero"`
	Corrected bool           `json:"corrected,omitzero"`
	State     string         `json:"state" enum:"pinned,new,changed,hidden,trusted"`
	Findings  []scan.Finding `json:"findings,omitempty"`
	Diff      string         `json:"diff,omitzero"`
}

// Summary counts what the server has.
func (s *Server) Summary() Summary {
	sum := Summary{Name: s.Name, Waiting: len(s.Waiting())}
	for _, t := range s.Tools {
		if t.Pinned.Fingerprint != "" {
			sum.Pinned++
		}
	}
	for name := range s.Suspects {
		if s.state(name) == StateHidden {
			sum.Hidden++
		}
	}
	for _, a := range s.Alarms {
		if !a.Frozen.IsZero() {
			sum.Frozen = "its results kept holding hidden commands"
		}
	}
	if s.Changed != "" {
		sum.Frozen = s.Changed + " changed in the middle of a run"
	}
	return sum
}

// View lists the server's tools and suspect texts, by name.
func (s *Server) View() View {
	v := View{Summary: s.Summary(), Shown: s.shown()}
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.Tools)), maps.Keys(s.Suspects))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		t := s.Tools[name]
		item := Item{Name: name, Class: cmp.Or(t.Corrected, t.Offered.Class, t.Pinned.Class), Corrected: t.Corrected != "",
			State: s.state(name), Findings: s.Suspects[name].Findings}
		if t.Offered.Fingerprint != "" {
			item.Diff = t.diff()
		}
		v.Items = append(v.Items, item)
	}
	return v
}

func (s *Server) state(name string) string {
	t, suspect := s.Tools[name], s.Suspects[name]
	blocked := scan.Worst(suspect.Findings) == scan.Block
	switch {
	case blocked && suspect.Trusted != suspect.Fingerprint:
		return StateHidden
	case t.Offered.Fingerprint != "" && t.Pinned.Fingerprint == "":
		return StateNew
	case t.Offered.Fingerprint != "":
		return StateChanged
	case blocked:
		return StateTrusted
	}
	return StatePinned
}
