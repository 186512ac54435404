package pins

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/store"
)

const servers = store.Table[*Server]("pins")

// Book holds every server. Each call consults it, so it is kept in memory too.
type Book struct {
	servers atomic.Pointer[map[string]*Server]
}

// Open reads the book.
func Open(db *store.DB) (*Book, error) {
	all := map[string]*Server{}
	err := db.View(func(tx *store.Tx) error {
		return servers.Scan(tx, "", "", func(name string, s *Server) bool {
			s.refingerprint()
			all[name] = s
			return true
		})
	})
	b := &Book{}
	b.servers.Store(&all)
	return b, err
}

func blank(name string, version int64) *Server {
	return &Server{Name: name, Version: version, Tools: map[string]Tool{}, Suspects: map[string]Suspect{}, Alarms: map[string]Alarm{}}
}

// Server returns the server of this name, which is blank if it was never seen.
func (b *Book) Server(name string) *Server {
	if s := (*b.servers.Load())[name]; s != nil {
		return s
	}
	return blank(name, 0)
}

// Servers returns every server that has a tool or a suspect text, by name.
func (b *Book) Servers() []*Server {
	all := slices.SortedFunc(maps.Values(*b.servers.Load()), func(a, b *Server) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(all, func(s *Server) bool { return len(s.Tools)+len(s.Suspects)+len(s.Alarms) == 0 })
}

// Find returns the server with this name or, failing that, the only one whose name begins so.
func (b *Book) Find(name string) (*Server, error) {
	fits := slices.DeleteFunc(b.Servers(), func(s *Server) bool { return !strings.HasPrefix(s.Name, name) })
	switch {
	case len(fits) == 0:
		return nil, fmt.Errorf("server %q %w: `surety tools` lists them", name, ErrNotFound)
	case len(fits) > 1 && fits[0].Name != name:
		return nil, fmt.Errorf("server %q %w: it could be %s or %s", name, ErrNotFound, fits[0].Name, fits[1].Name)
	}
	return fits[0], nil
}

// Alarmed returns a server whose results froze the caller after since, or "".
func (b *Book) Alarmed(caller string, since time.Time) string {
	for name, s := range *b.servers.Load() {
		if s.Alarms[caller].Frozen.After(since) {
			return name
		}
	}
	return ""
}

// Edit changes a copy of a server and, if it then differs, stores it as part of tx.
func (b *Book) Edit(tx *store.Tx, name string, edit func(*Server) error) (changed bool, err error) {
	s, found, err := servers.Get(tx, name)
	if err != nil {
		return false, err
	} else if !found {
		s = blank(name, 0)
	}
	s.refingerprint()
	before, err := json.Marshal(s, json.Deterministic(true))
	if err != nil {
		return false, err
	}
	if err := edit(s); err != nil {
		return false, err
	}
	if after, err := json.Marshal(s, json.Deterministic(true)); err != nil || bytes.Equal(before, after) {
		return false, err
	}
	s.Version++
	tx.OnCommit(func() {
		all := maps.Clone(*b.servers.Load())
		all[name] = s
		b.servers.Store(&all)
	})
	return true, servers.Put(tx, name, s)
}
