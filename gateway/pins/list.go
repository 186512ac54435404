package pins

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/surety-network/surety/store"
)

// rows lists the servers without their tools: first those that need their owner, and each sort by name.
const (
	rows                 = store.Table[row]("pin-rows")
	urgentMark, calmMark = "0", "1"
)

type row struct {
	Summary `json:",inline"`
	Alarmed map[string]time.Time `json:"alarmed,omitempty"` // when it froze each caller
	blank   bool
}

func (s *Server) row() row {
	r := row{Summary: s.Summary(), Alarmed: map[string]time.Time{}, blank: len(s.Tools)+len(s.Suspects)+len(s.Alarms) == 0}
	for caller, a := range s.Alarms {
		if !a.Frozen.IsZero() {
			r.Alarmed[caller] = a.Frozen
		}
	}
	return r
}

func (r row) isUrgent() bool { return r.Waiting > 0 || r.Frozen != "" }

func (r row) place() string {
	if r.isUrgent() {
		return urgentMark + r.Name
	}
	return calmMark + r.Name
}

func (r row) put(tx *store.Tx) error {
	if r.blank {
		return nil
	}
	return rows.Put(tx, r.place(), r)
}

// note keeps the urgent rows in memory as they are in the store.
func (b *Book) note(r row) {
	urgent := *b.urgent.Load()
	if _, was := urgent[r.Name]; !was && !r.isUrgent() {
		return
	}
	urgent = maps.Clone(urgent)
	if urgent[r.Name] = r; !r.isUrgent() {
		delete(urgent, r.Name)
	}
	b.urgent.Store(&urgent)
}

// Page returns up to limit servers that follow the one named after, those that
// wait for review or are frozen first. Next, if others follow, is the after of their page.
func (b *Book) Page(after string, limit int) (page []Summary, next string, err error) {
	if r, urgent := (*b.urgent.Load())[after]; urgent {
		after = r.place()
	} else if after != "" {
		after = calmMark + after
	}
	err = b.db.View(func(tx *store.Tx) error {
		return rows.Scan(tx, "", after, func(_ string, r row) bool {
			if len(page) == limit {
				next = page[limit-1].Name
			} else {
				page = append(page, r.Summary)
			}
			return next == ""
		})
	})
	return page, next, err
}

// Find returns the server with this name or, failing that, the only one whose name begins so.
func (b *Book) Find(name string) (*Server, error) {
	var fits []string
	for _, mark := range []string{urgentMark, calmMark} {
		enough := len(fits) + 2
		err := b.db.View(func(tx *store.Tx) error {
			return rows.Scan(tx, mark+name, "", func(_ string, r row) bool {
				fits = append(fits, r.Name)
				return len(fits) < enough
			})
		})
		if err != nil {
			return nil, err
		}
	}
	switch slices.Sort(fits); {
	case len(fits) == 0:
		return nil, fmt.Errorf("server %q %w: `surety tools` lists them", name, ErrNotFound)
	case len(fits) > 1 && fits[0] != name:
		return nil, fmt.Errorf("server %q %w: it could be %s or %s", name, ErrNotFound, fits[0], fits[1])
	}
	return b.load(fits[0])
}

// Waiting returns how many tools, of all servers, wait for review.
func (b *Book) Waiting() (tools int) {
	for _, r := range *b.urgent.Load() {
		tools += r.Waiting
	}
	return tools
}

// Alarmed returns a server whose results froze the caller after since, or "".
func (b *Book) Alarmed(caller string, since time.Time) string {
	for name, r := range *b.urgent.Load() {
		if r.Alarmed[caller].After(since) {
			return name
		}
	}
	return ""
}
