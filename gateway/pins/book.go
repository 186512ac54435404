package pins

import (
	"bytes"
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/surety-network/surety/store"
)

const servers = store.Table[*Server]("pins")

// Book holds every server. Each call consults it, so those in use are kept in memory too.
type Book struct {
	db      *store.DB
	filling sync.Mutex // so that a server read before a commit cannot replace the one after it
	inUse   *lru.Cache[string, *Server]
	urgent  atomic.Pointer[map[string]row] // by name
}

// Open reads which servers need their owner.
func Open(db *store.DB) (*Book, error) {
	inUse, _ := lru.New[string, *Server](maxCached) // it fails only on a size below 1
	b, urgent := &Book{db: db, inUse: inUse}, map[string]row{}
	b.urgent.Store(&urgent)
	if err := servers.Derive(db, string(rows), func(tx *store.Tx, s *Server) error { return s.row().put(tx) }); err != nil {
		return nil, err
	}
	return b, db.View(func(tx *store.Tx) error {
		return rows.Scan(tx, urgentMark, "", func(_ string, r row) bool {
			urgent[r.Name] = r
			return true
		})
	})
}

func blank(name string, version int64) *Server {
	return &Server{Name: name, Version: version, Tools: map[string]Tool{}, Suspects: map[string]Suspect{}, Alarms: map[string]Alarm{}}
}

func read(tx *store.Tx, name string) (*Server, error) {
	s, _, err := servers.Get(tx, name)
	if err != nil {
		return nil, err
	}
	s = cmp.Or(s, blank(name, 0))
	s.refingerprint()
	return s, nil
}

// Server returns the server of this name, which is blank if it was never seen, and frozen if the store cannot tell.
func (b *Book) Server(name string) *Server {
	s, err := b.load(name)
	if err != nil {
		s = blank(name, -1)
		s.Changed = "a tool whose pin cannot be read"
	}
	return s
}

func (b *Book) load(name string) (s *Server, err error) {
	if s, cached := b.inUse.Get(name); cached {
		return s, nil
	}
	b.filling.Lock()
	defer b.filling.Unlock()
	err = b.db.View(func(tx *store.Tx) error {
		if s, err = read(tx, name); err == nil {
			b.inUse.Add(name, s)
		}
		return err
	})
	return s, err
}

// Edit changes a copy of a server and, if it then differs, stores it as part of tx.
func (b *Book) Edit(tx *store.Tx, name string, edit func(*Server) error) (changed bool, err error) {
	s, err := read(tx, name)
	if err != nil {
		return false, err
	}
	before, err := json.Marshal(s, json.Deterministic(true))
	if err != nil {
		return false, err
	}
	place := s.row().place()
	if err := edit(s); err != nil {
		return false, err
	}
	if after, err := json.Marshal(s, json.Deterministic(true)); err != nil || bytes.Equal(before, after) {
		return false, err
	}
	s.Version++
	r := s.row()
	tx.OnCommit(func() {
		b.filling.Lock()
		defer b.filling.Unlock()
		b.inUse.Add(name, s)
		b.note(r)
	})
	return true, errors.Join(servers.Put(tx, name, s), rows.Delete(tx, place), r.put(tx))
}
