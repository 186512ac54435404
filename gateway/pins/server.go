// Package pins remembers each server as its owner accepted it: the definitions
// of its tools, corrections of their classes, what the scanner found and the
// owner overruled, and why its actions are frozen.
package pins

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/scan"
)

// Server is what is known of one server. One that a Book has handed out never changes.
type Server struct {
	Name    string          `json:"name"`
	Version int64           `json:"version"` // rises with each change
	Tools   map[string]Tool `json:"tools"`
	// Suspects holds the tools and other texts in which the scanner found something.
	Suspects map[string]Suspect `json:"suspects"`
	// Changed names the tool whose change in the middle of a run froze the actions.
	Changed string `json:"changed,omitzero"`
	// Alarms holds the flagged results by caller, so that no caller can freeze another.
	Alarms map[string]Alarm `json:"alarms"`
}

// Tool is the record of one tool.
type Tool struct {
	Pinned  Definition `json:"pinned,omitzero"`  // zero for a new tool
	Offered Definition `json:"offered,omitzero"` // waits for review
	// Former was pinned until Accepted. It stays good for runs begun before
	// then, which still have the old version of the server.
	Former    string     `json:"former,omitzero"`
	Accepted  time.Time  `json:"accepted,omitzero"`
	Corrected scan.Class `json:"corrected,omitzero"`
}

// Definition is one version of a tool.
type Definition struct {
	Fingerprint string         `json:"fingerprint"`
	Class       scan.Class     `json:"class"` // as the scanner sees it
	Raw         jsontext.Value `json:"raw"`
}

// Suspect is a text with findings. Trust in it ends when it changes.
type Suspect struct {
	Fingerprint string         `json:"fingerprint"`
	Findings    []scan.Finding `json:"findings"`
	Trusted     string         `json:"trusted,omitzero"` // the fingerprint that the owner overruled
}

// Alarm counts results with hidden commands.
type Alarm struct {
	Times  []time.Time `json:"times"`
	Frozen time.Time   `json:"frozen,omitzero"`
}

// Listing is what a gate has seen of a server.
type Listing struct {
	Tools    map[string]Definition
	Suspects map[string]Suspect
	// Unsettled names the tools that changed in the middle of the run.
	Unsettled []string
}

// Pinned reports whether a definition is the accepted one, for a run begun at start.
func (s *Server) Pinned(name, fingerprint string, start time.Time) bool {
	t := s.Tools[name]
	return fingerprint == t.Pinned.Fingerprint || fingerprint == t.Former && start.Before(t.Accepted)
}

// Trusts reports whether the owner has overruled the scanner on this version of a text.
func (s *Server) Trusts(name, fingerprint string) bool {
	return s.Suspects[name].Trusted == fingerprint
}

// Class returns the class of a tool that the scanner takes for guess.
func (s *Server) Class(name string, guess scan.Class) scan.Class {
	return cmp.Or(s.Tools[name].Corrected, guess)
}

// Waiting returns the names of the tools that wait for review.
func (s *Server) Waiting() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Tools)), func(name string) bool {
		return s.Tools[name].Offered.Fingerprint == ""
	})
}

// Note is one thing that an edit did, for the journal.
type Note struct {
	Tool   string `json:"tool,omitzero"`
	What   string `json:"what"`
	Urgent bool   `json:"-"` // the owner should hear of it at once
}

// Offer takes in a listing. The first is pinned as it is. Afterwards a new or
// changed tool waits for review, and an unsettled one freezes the actions. A
// tool that is gone keeps its pin, so that it cannot return in another form.
func (s *Server) Offer(l Listing) (notes []Note, err error) {
	first := len(s.Tools) == 0
	for _, name := range slices.Sorted(maps.Keys(l.Tools)) {
		t, seen := s.Tools[name], l.Tools[name]
		switch {
		case first:
			t.Pinned = seen
		case seen.Fingerprint == t.Pinned.Fingerprint:
			t.Pinned.Class = seen.Class
			if s.Changed == "" { // while frozen, the owner is still to see what it was
				t.Offered = Definition{}
			}
		case seen.Fingerprint != t.Offered.Fingerprint:
			t.Offered = seen
			notes = append(notes, Note{Tool: name, What: "waits for review", Urgent: true})
		}
		s.Tools[name] = t
		if _, suspect := l.Suspects[name]; !suspect && s.Suspects[name].Trusted == "" {
			delete(s.Suspects, name)
		}
	}
	if first && len(l.Tools) > 0 {
		notes = append(notes, Note{What: fmt.Sprintf("pinned %d tools on first use", len(l.Tools))})
	}
	for _, name := range slices.Sorted(maps.Keys(l.Suspects)) {
		seen, known := l.Suspects[name], s.Suspects[name]
		if seen.Fingerprint != known.Fingerprint {
			note := Note{Tool: name, What: "the scanner warns of its definition"}
			if scan.Worst(seen.Findings) == scan.Block {
				note.What, note.Urgent = "its definition is poisoned", true
			}
			notes = append(notes, note)
		}
		seen.Trusted = known.Trusted
		s.Suspects[name] = seen
	}
	for _, name := range l.Unsettled {
		if s.Changed == "" && l.Tools[name].Fingerprint != s.Tools[name].Pinned.Fingerprint {
			s.Changed = name
			notes = append(notes, Note{Tool: name, What: "changed in the middle of a run: actions are frozen", Urgent: true})
		}
	}
	if len(s.Tools) > maxItems || len(s.Suspects) > maxItems {
		return nil, fmt.Errorf("%s has shown more than %d tools or suspect texts: `surety tools forget %[1]s` starts it afresh", s.Name, maxItems)
	}
	return notes, nil
}

// Flag counts results with hidden commands, and freezes the caller's actions
// at limit of them within one period.
func (s *Server) Flag(caller string, results, limit int, period time.Duration, now time.Time) []Note {
	maps.DeleteFunc(s.Alarms, func(_ string, a Alarm) bool {
		return a.Frozen.IsZero() && now.Sub(a.Times[len(a.Times)-1]) > period
	})
	a := s.Alarms[caller]
	if !a.Frozen.IsZero() || results == 0 {
		return nil
	}
	a.Times = slices.DeleteFunc(a.Times, func(t time.Time) bool { return now.Sub(t) > period })
	a.Times = append(a.Times, slices.Repeat([]time.Time{now}, results)...)
	if a.Times = a.Times[max(0, len(a.Times)-maxAlarms):]; len(a.Times) < limit {
		s.Alarms[caller] = a
		return nil
	}
	s.Alarms[caller] = Alarm{Times: a.Times, Frozen: now}
	return []Note{{What: fmt.Sprintf("%d results held hidden commands: actions are frozen", len(a.Times)), Urgent: true}}
}

// refingerprint keeps what the owner accepted across a change of the scanner's
// canonical form, by hashing the stored definitions anew.
func (s *Server) refingerprint() {
	for name, t := range s.Tools {
		for _, d := range []*Definition{&t.Pinned, &t.Offered} {
			if d.Fingerprint == "" || strings.HasPrefix(d.Fingerprint, scan.PinVersion+":") {
				continue
			}
			tool, err := scan.ParseTool(d.Raw)
			if err != nil {
				continue // it no longer matches, and so comes up for review
			}
			if s.Trusts(name, d.Fingerprint) {
				suspect := s.Suspects[name]
				suspect.Trusted = tool.Fingerprint()
				s.Suspects[name] = suspect
			}
			d.Fingerprint = tool.Fingerprint()
		}
		s.Tools[name] = t
	}
}
