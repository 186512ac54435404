package admit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
)

// Errors of a change to the rules.
var (
	ErrNoRule  = errors.New("there is no such grant or block")
	ErrTooMany = fmt.Errorf("a node keeps at most %d grants and as many blocks", MaxRules)
)

// Rules are an operator's grants and blocks. A change is durable, and seen by
// every reader, when its method returns.
type Rules struct {
	db     *store.DB
	grants *mirror[Grant] // by server and grantee
	blocks *mirror[Block] // by subject
}

// OpenRules loads the rules.
func OpenRules(db *store.DB) (*Rules, error) {
	r := &Rules{db: db, grants: &mirror[Grant]{table: "grants"}, blocks: &mirror[Block]{table: "blocks"}}
	return r, db.View(func(tx *store.Tx) error { return errors.Join(r.grants.load(tx), r.blocks.load(tx)) })
}

func grantKey(server string, to did.SCID) string { return server + "/" + string(to) }

// Allow stores g in place of any grant of the same server to the same identity.
func (r *Rules) Allow(tx *store.Tx, g Grant) error {
	if err := g.Check(); err != nil {
		return err
	}
	return r.grants.put(tx, grantKey(g.Server, g.To()), g)
}

// Disallow removes a grant.
func (r *Rules) Disallow(server string, to did.SCID) error {
	return r.db.Update(func(tx *store.Tx) error { return r.grants.delete(tx, grantKey(server, to)) })
}

// DisallowAll removes every grant of a server, so that none passes to a later server of its name.
func (r *Rules) DisallowAll(tx *store.Tx, server string) error {
	var failed error
	err := r.grants.table.Scan(tx, grantKey(server, ""), "", func(key string, _ Grant) bool {
		failed = r.grants.delete(tx, key)
		return failed == nil
	})
	return errors.Join(err, failed)
}

// Block stores b.
func (r *Rules) Block(b Block) error {
	if err := b.Check(); err != nil {
		return err
	}
	scid, _ := did.ParseSCID(b.Subject) // checked
	return r.db.Update(func(tx *store.Tx) error { return r.blocks.put(tx, string(scid), b) })
}

// Unblock removes a block.
func (r *Rules) Unblock(subject did.SCID) error {
	return r.db.Update(func(tx *store.Tx) error { return r.blocks.delete(tx, string(subject)) })
}

// Grants returns all grants, by server.
func (r *Rules) Grants() []Grant { return r.grants.all() }

// Blocks returns all blocks.
func (r *Rules) Blocks() []Block { return r.blocks.all() }

// Blocked reports whether the operator has blocked this very identity.
func (r *Rules) Blocked(subject did.SCID) bool {
	_, blocked := r.blocks.get(string(subject))
	return blocked
}

// GrantFor returns the grant that applies to an agent of an issuer.
func (r *Rules) GrantFor(server string, agent, issuer did.SCID) (Grant, bool) {
	if g, ok := r.grants.get(grantKey(server, agent)); ok && g.Agent != "" {
		return g, true
	}
	if g, ok := r.grants.get(grantKey(server, issuer)); ok && g.Issuer != "" {
		return g, true
	}
	return Grant{}, false
}

// mirror is a table with a copy in memory, for the path of every request.
type mirror[T any] struct {
	table store.Table[T]
	mu    sync.RWMutex
	rows  map[string]T
}

func (m *mirror[T]) load(tx *store.Tx) error {
	m.rows = map[string]T{}
	return m.table.Scan(tx, "", "", func(key string, row T) bool {
		m.rows[key] = row
		return true
	})
}

func (m *mirror[T]) get(key string) (T, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	row, ok := m.rows[key]
	return row, ok
}

func (m *mirror[T]) all() []T {
	m.mu.RLock()
	defer m.mu.RUnlock()
	rows := make([]T, 0, len(m.rows))
	for _, key := range slices.Sorted(maps.Keys(m.rows)) {
		rows = append(rows, m.rows[key])
	}
	return rows
}

func (m *mirror[T]) put(tx *store.Tx, key string, row T) error {
	m.mu.RLock()
	_, replaces := m.rows[key]
	full := !replaces && len(m.rows) >= MaxRules
	m.mu.RUnlock()
	if full {
		return ErrTooMany
	}
	m.onCommit(tx, func() { m.rows[key] = row })
	return m.table.Put(tx, key, row)
}

func (m *mirror[T]) delete(tx *store.Tx, key string) error {
	if _, found, err := m.table.Get(tx, key); err != nil {
		return err
	} else if !found {
		return ErrNoRule
	}
	m.onCommit(tx, func() { delete(m.rows, key) })
	return m.table.Delete(tx, key)
}

func (m *mirror[T]) onCommit(tx *store.Tx, change func()) {
	tx.OnCommit(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		change()
	})
}
