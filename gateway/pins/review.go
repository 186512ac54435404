package pins

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	udiff "github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/trust/scan"
)

var (
	// ErrNotFound means that no server or tool fits what the owner named.
	ErrNotFound = errors.New("not found")
	// ErrStale means that a server changed between the owner's look and their word.
	ErrStale = errors.New("the server has changed again since it was shown: look at it once more")
	// ErrInvalid means that a review is incomplete.
	ErrInvalid = errors.New("the review cannot be applied")
)

// Review is one decision of the owner's about a server.
type Review struct {
	Action string     `json:"action" enum:"accept,trust,distrust,class,unfreeze,forget"`
	Tools  []string   `json:"tools,omitempty" doc:"For accept, none stands for all."`
	Class  scan.Class `json:"class,omitzero"`
	Shown  string     `json:"shown,omitzero" doc:"From the view that was reviewed. The review fails if the changes are others by now."`
}

// Apply carries the review out.
func (r Review) Apply(s *Server) (notes []Note, err error) {
	switch {
	case r.Shown != "" && r.Shown != s.shown():
		return nil, ErrStale
	case r.Action == "accept":
		return s.accept(r.Tools, time.Now())
	case r.Action == "unfreeze":
		return s.unfreeze(), nil
	case r.Action == "forget":
		return s.forget(), nil
	case len(r.Tools) == 0 || (r.Action == "class") != (r.Class != ""):
		return nil, fmt.Errorf("%w: %s needs tools, and only class takes a class", ErrInvalid, r.Action)
	}
	for _, name := range r.Tools {
		var note Note
		if r.Action == "class" {
			note, err = s.correct(name, r.Class)
		} else {
			note, err = s.trust(name, r.Action == "trust")
		}
		if err != nil {
			return nil, err
		}
		notes = append(notes, note)
	}
	return notes, nil
}

// diff shows how the offered definition differs from the pinned one, in the
// unified format. Changes of order are no difference.
func (t Tool) diff() string {
	return udiff.Unified("pinned", "offered", t.Pinned.indented(), t.Offered.indented())
}

func (d Definition) indented() string {
	tool, err := scan.ParseTool(d.Raw)
	if err != nil {
		return string(d.Raw)
	}
	text := jsontext.Value(tool.Canonical()).Clone()
	_ = text.Indent(jsontext.WithIndent("  ")) // or it stays on one line
	return string(text) + "\n"
}

// shown identifies what waits for the owner, so that their word binds to what they saw.
func (s *Server) shown() string {
	var all strings.Builder
	for _, name := range s.Waiting() {
		all.WriteString(s.Tools[name].Offered.Fingerprint)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(all.String())))[:16]
}

// accept pins the offered definitions of the tools named, or of all. With the
// tool whose change froze the actions, it lifts that freeze.
func (s *Server) accept(names []string, now time.Time) (notes []Note, err error) {
	if len(names) == 0 {
		names = s.Waiting()
	}
	for _, name := range names {
		t := s.Tools[name]
		if t.Offered.Fingerprint == "" {
			return nil, fmt.Errorf("%w: no tool %q of %s waits for review", ErrNotFound, name, s.Name)
		}
		s.Tools[name] = Tool{Pinned: t.Offered, Former: t.Pinned.Fingerprint, Accepted: now, Corrected: t.Corrected}
		notes = append(notes, Note{Tool: name, What: fmt.Sprintf("the owner accepted version %.15s", t.Offered.Fingerprint)})
	}
	if s.Changed != "" && s.Tools[s.Changed].Offered.Fingerprint == "" {
		s.Changed = ""
		notes = append(notes, Note{What: "the change is reviewed: actions resume"})
	}
	return notes, nil
}

// unfreeze lifts every freeze. Tools that wait for review go on waiting.
func (s *Server) unfreeze() []Note {
	s.Changed = ""
	clear(s.Alarms)
	return []Note{{What: "the owner lifted the freeze"}}
}

// trust overrules the scanner on the present version of a text, or takes that back.
func (s *Server) trust(name string, trusted bool) (Note, error) {
	suspect, ok := s.Suspects[name]
	if !ok {
		return Note{}, fmt.Errorf("%w: the scanner has nothing against %q of %s", ErrNotFound, name, s.Name)
	}
	note := Note{Tool: name, What: "the owner no longer overrules the scanner"}
	if suspect.Trusted = ""; trusted {
		suspect.Trusted, note.What = suspect.Fingerprint, "the owner overruled the scanner"
	}
	s.Suspects[name] = suspect
	return note, nil
}

// correct sets the class of a tool.
func (s *Server) correct(name string, class scan.Class) (Note, error) {
	t, ok := s.Tools[name]
	if !ok {
		return Note{}, fmt.Errorf("%w: %s has no tool %q", ErrNotFound, s.Name, name)
	}
	t.Corrected = class
	s.Tools[name] = t
	return Note{Tool: name, What: "the owner set the class to " + string(class)}, nil
}

// forget drops all that is known, so that the next listing is a first use.
func (s *Server) forget() []Note {
	*s = *blank(s.Name, s.Version)
	return []Note{{What: "the owner had the server forgotten"}}
}
