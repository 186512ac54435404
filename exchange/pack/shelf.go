package pack

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
	"github.com/surety-network/surety/trust/did"
)

const (
	shelved = store.Table[Shelved]("pack")        // by version
	named   = store.Table[canon.CID]("pack-name") // the newest version under a name
	chunks  = store.Table[[]byte]("pack-chunk")   // by version and number
	pools   = store.Table[int]("pack-pool")       // bytes in use, by Author
)

// The errors of a shelf.
var (
	ErrNotFound = errors.New("no such pack")
	ErrFull     = errors.New("this node has no more room for others' packs")
)

// Author is who brought a pack to the node, and so knows its answers.
type Author string

// The kinds of author.
const (
	Operator  Author = "operator"
	Owner     Author = "owner"
	Anonymous Author = "anonymous"
)

// Summary is what may be shown of a pack: nothing of any task.
type Summary struct {
	ID         canon.CID `json:"id"`
	Version    canon.CID `json:"version" doc:"The same as id."`
	Rules      `json:",inline"`
	Tasks      int      `json:"tasks"`
	Reserve    int      `json:"reserve"`
	Categories []string `json:"categories"`
	MaxLoss    float64  `json:"max_loss"`
}

// Summary describes the pack.
func (p *Pack) Summary() Summary {
	s, categories := Summary{ID: p.Version(), Version: p.Version(), Rules: p.Rules, Tasks: len(p.Tasks), MaxLoss: p.MaxLoss()}, map[string]bool{}
	for i, t := range p.Tasks {
		if categories[t.Category] = true; p.Held(i) {
			s.Reserve++
		}
	}
	delete(categories, "")
	s.Categories, s.Tools = slices.Sorted(maps.Keys(categories)), nil
	return s
}

// Shelved is a pack that a node holds.
type Shelved struct {
	Summary `json:",inline"`
	Author  Author    `json:"author" doc:"Who first brought it."`
	Known   bool      `json:"known" doc:"Someone other than the operator has had its answers."`
	Listed  bool      `json:"listed" doc:"Any owner may have an agent examined on it."`
	Added   time.Time `json:"added"`
	Bytes   int       `json:"bytes"`

	Agents  []did.SCID `json:"agents,omitempty" doc:"Whose owners brought it. Shown to the operator alone."`
	KeyHash []byte     `json:"key_hash,omitempty" hidden:"true"`
}

// Opens reports whether key is the one that the pack's author was given.
func (s Shelved) Opens(key string) bool {
	hash := sha256.Sum256([]byte(key))
	return slices.Equal(hash[:], s.KeyHash)
}

// Deposit says who brings a pack.
type Deposit struct {
	Author Author
	Agent  did.SCID // if the author is its owner
	Listed bool
	Key    string // lets the author remove it
}

// Shelf is the packs of one node. They never leave it, except task by task in an exam.
type Shelf struct {
	db     *store.DB
	writes sync.Mutex // a pack takes several updates
	turn   atomic.Uint64
	cache  *lru.Cache[canon.CID, *Pack]
}

// NewShelf returns the shelf in a store.
func NewShelf(db *store.DB) *Shelf {
	cache, _ := lru.New[canon.CID, *Pack](cachedPacks) // it fails only on a size below 1
	return &Shelf{db: db, cache: cache}
}

// Turn returns a number that rises whenever the shelf may have changed.
func (s *Shelf) Turn() uint64 { return s.turn.Load() }

// Put stores a pack. For one that is already held, it notes who else has it.
func (s *Shelf) Put(p *Pack, by Deposit) (Shelved, error) {
	s.writes.Lock()
	defer s.writes.Unlock()
	defer s.turn.Add(1)
	row, held, err := shelved.Read(s.db, string(p.Version()))
	if err == nil && !held {
		row, err = s.write(p, by)
	}
	if err != nil {
		return row, err
	}
	row.Known = row.Known || by.Author != Operator
	row.Listed = row.Listed || by.Listed && (by.Author == row.Author || by.Author == Operator)
	if by.Agent != "" && !slices.Contains(row.Agents, by.Agent) {
		row.Agents = append(row.Agents, by.Agent)
	}
	s.cache.Add(row.ID, p)
	return row, s.db.Update(func(tx *store.Tx) error {
		err := name(tx, row, by.Author)
		if !held {
			err = errors.Join(err, charge(tx, row, 1))
		}
		return errors.Join(err, shelved.Put(tx, string(row.ID), row))
	})
}

// name points a pack's name at it. Only the operator takes a name from another
// version, and not with a private one from one that is on offer.
func name(tx *store.Tx, row Shelved, by Author) error {
	version, taken, err1 := named.Get(tx, fold(row.Name))
	holder, _, err2 := shelved.Get(tx, string(version))
	ours := holder.Author == Operator && holder.Listed
	if err := errors.Join(err1, err2); err != nil || by == Operator && ours && !row.Listed || by != Operator && (taken || !row.Listed) {
		return err
	}
	return named.Put(tx, fold(row.Name), row.ID)
}

func (s *Shelf) write(p *Pack, by Deposit) (Shelved, error) {
	data, hash := p.Bytes(), sha256.Sum256([]byte(by.Key))
	row := Shelved{Summary: p.Summary(), Author: by.Author, Added: time.Now().UTC().Truncate(time.Second), Bytes: len(data), KeyHash: hash[:]}
	used, _, err := pools.Read(s.db, string(by.Author))
	if room, bounded := map[Author]int{Owner: ownersPool, Anonymous: anonymousPool}[by.Author]; bounded && used+len(data) > room {
		return row, ErrFull
	}
	for number := 0; err == nil && number*chunkBytes < len(data); number++ {
		chunk := data[number*chunkBytes:]
		err = chunks.Write(s.db, fmt.Sprintf("%s/%04d", row.ID, number), chunk[:min(len(chunk), chunkBytes)])
	}
	return row, err
}

// charge counts small packs as larger, which bounds their number too.
func charge(tx *store.Tx, row Shelved, sign int) error {
	used, _, err := pools.Get(tx, string(row.Author))
	return errors.Join(err, pools.Put(tx, string(row.Author), used+sign*max(row.Bytes, leastCharge)))
}

// Find returns the pack with a version or, of those with a name, the newest.
func (s *Shelf) Find(ref string) (row Shelved, err error) {
	found := false
	if len(ref) <= maxName {
		err = s.db.View(func(tx *store.Tx) (err error) {
			version := canon.CID(ref)
			if !version.Valid() {
				version, _, err = named.Get(tx, fold(ref))
			}
			if err == nil {
				row, found, err = shelved.Get(tx, string(version))
			}
			return err
		})
	}
	if err == nil && !found {
		err = fmt.Errorf("%w: %.80q", ErrNotFound, ref)
	}
	return row, err
}

// Get is Find for the pack itself.
func (s *Shelf) Get(ref string) (*Pack, error) {
	row, err := s.Find(ref)
	if p, cached := s.cache.Get(row.ID); err != nil || cached {
		return p, err
	}
	data := make([]byte, 0, row.Bytes)
	if err := s.db.View(func(tx *store.Tx) error {
		return chunks.Scan(tx, string(row.ID)+"/", "", func(_ string, chunk []byte) bool {
			data = append(data, chunk...)
			return true
		})
	}); err != nil {
		return nil, err
	}
	p, _, err := Read(data, "", Options{})
	if err != nil || canon.Sum(data) != row.ID {
		return nil, errors.Join(fmt.Errorf("the stored pack %s is damaged: remove it and add it again", row.ID), err)
	}
	p.version = func() canon.CID { return row.ID }
	s.cache.Add(row.ID, p)
	return p, nil
}

// List returns up to limit packs that pass a test, in order of version from after one.
func (s *Shelf) List(after string, limit int, pass func(Shelved) bool) (list []Shelved, err error) {
	err = s.db.View(func(tx *store.Tx) error {
		return shelved.Scan(tx, "", after, func(_ string, row Shelved) bool {
			if pass(row) {
				list = append(list, row)
			}
			return len(list) < limit
		})
	})
	return list, err
}

// Remove deletes a pack. Credentials that name it stand.
func (s *Shelf) Remove(version canon.CID) error {
	s.writes.Lock()
	defer s.writes.Unlock()
	defer s.turn.Add(1)
	s.cache.Remove(version)
	if err := s.db.Update(func(tx *store.Tx) error {
		row, held, err := shelved.Get(tx, string(version))
		if !held {
			return err
		}
		newest, _, err := named.Get(tx, fold(row.Name))
		if newest == version {
			err = named.Delete(tx, fold(row.Name))
		}
		return errors.Join(err, charge(tx, row, -1), shelved.Delete(tx, string(version)))
	}); err != nil {
		return err
	}
	return chunks.Drop(s.db, string(version)+"/")
}
