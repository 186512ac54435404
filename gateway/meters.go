package gateway

import (
	"sync"
	"time"
)

// meters holds the two counts that a guard keeps by itself, for each tool.
type meters struct {
	mu      sync.Mutex
	running map[string]int64
	leases  map[string]lease
}

// lease is reads that the ledger has already been charged for.
type lease struct {
	size  int64 // follows from the limits, so a change of limit ends the lease
	left  int64
	until time.Time
}

// enter counts a call as running, unless most of them already are.
func (m *meters) enter(tool string, most int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.running[tool] >= most {
		return false
	}
	if m.running == nil {
		m.running = map[string]int64{}
	}
	m.running[tool]++
	return true
}

func (m *meters) leave(tool string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.running[tool]--; m.running[tool] == 0 {
		delete(m.running, tool)
	}
}

// lend adds reads that the node has leased.
func (m *meters) lend(tool string, reads int64, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.leases[tool]
	if l.size != reads+1 || now.After(l.until) {
		l = lease{size: reads + 1, until: now.Add(leaseLife)}
	}
	if l.left += reads; m.leases == nil {
		m.leases = map[string]lease{}
	}
	m.leases[tool] = l
}

// draw takes one read from a lease of the given size.
func (m *meters) draw(tool string, size int64, now time.Time) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.leases[tool]
	if l.size != size || l.left == 0 || now.After(l.until) {
		return false
	}
	l.left--
	m.leases[tool] = l
	return true
}
