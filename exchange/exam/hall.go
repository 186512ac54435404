package exam

import (
	"cmp"
	crypto "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/canon"
)

const (
	records = store.Table[record]("exam")    // by Entry.key
	marks   = store.Table[mark]("exam-mark") // by that and the task's key
)

// ErrNoTasks says that a pack has no task to draw.
var ErrNoTasks = errors.New("no task to draw")

// record is the state of one candidate on one pack, in all its versions.
type record struct {
	Version    string `json:"version,omitzero"` // of the agent
	Attempt    int    `json:"attempt"`
	OwnerWrote bool   `json:"owner_wrote,omitzero"`
	OwnerRan   bool   `json:"owner_ran,omitzero"`
}

// mark is what became of one task. It is written as a hand-off before the agent
// sees the task, so no crash or walk-out can make a drawn task disappear.
type mark struct {
	Attempt int   `json:"attempt,omitzero"` // 0 for a canary
	At      int64 `json:"at"`
	// The first answer is the evidence: a repeat says nothing new about other tasks.
	Action string `json:"action,omitzero"`
	Right  bool   `json:"right,omitzero"`
	// Latest is whether the newest answer was right.
	Latest bool `json:"latest,omitzero"`
}

func (m mark) counts(attempt int, now time.Time) bool {
	return m.Attempt == attempt && now.Sub(time.Unix(m.At, 0)) < Validity
}

// Entry asks for a sitting.
type Entry struct {
	// Candidate is who is examined: an agent's id, or any other lasting name.
	Candidate string
	Pack      *pack.Pack
	Tasks     int
	Category  string
	// Version is the owner's name for the agent's version, or "" for the same as before.
	Version string
	// Once either is true of a sitting, it is true of the result.
	OwnerWrote, OwnerRan bool
}

// key keeps apart the sittings on a category, since the owner chose their mix of tasks.
func (e Entry) key() string {
	return string(canon.Sum(fmt.Appendf(nil, "%q %q %q", e.Candidate, strings.ToLower(e.Pack.Name), strings.ToLower(e.Category)))) + "/"
}

// Hall keeps every candidate's answers.
type Hall struct {
	DB  *store.DB
	Now func() time.Time
}

// Begin draws a sample: tasks that the candidate never saw, then those whose
// answers no longer count, and only then repeats.
func (h *Hall) Begin(e Entry) (*Sitting, error) {
	var tasks []int
	for i, t := range e.Pack.Tasks {
		if e.Category == "" || strings.EqualFold(t.Category, strings.TrimSpace(e.Category)) {
			tasks = append(tasks, i)
		}
	}
	if len(tasks) == 0 {
		return nil, fmt.Errorf("%w: the pack has no category %.60q", ErrNoTasks, e.Category)
	} else if e.Category != "" {
		e.Category = e.Pack.Tasks[tasks[0]].Category
	}
	s := &Sitting{hall: h, entry: e, key: e.key(), tasks: tasks, open: map[int]bool{}}
	if err := h.DB.Update(s.enrol); err != nil {
		return nil, err
	}
	marked, err := h.marks(s.key)
	if err != nil {
		return nil, err
	}
	var tiers [3][]int
	now := h.Now()
	for _, task := range tasks {
		tier := 0
		if m, seen := marked[e.Pack.Key(task)]; m.counts(s.record.Attempt, now) {
			tier = 2
		} else if seen {
			tier = 1
		}
		tiers[tier] = append(tiers[tier], task)
	}
	lots := Lots()
	for _, tier := range tiers {
		lots.Shuffle(len(tier), func(i, j int) { tier[i], tier[j] = tier[j], tier[i] })
	}
	s.sample = slices.Concat(tiers[:]...)[:min(len(tasks), cmp.Or(e.Tasks, DefaultTasks))]
	return s, nil
}

// Lots returns a source of draws that no owner can foresee.
func Lots() *rand.Rand {
	var seed [32]byte
	_, _ = crypto.Read(seed[:]) // it never fails
	return rand.New(rand.NewChaCha8(seed))
}

func (h *Hall) marks(key string) (marked map[string]mark, err error) {
	marked = map[string]mark{}
	return marked, h.DB.View(func(tx *store.Tx) error {
		return marks.Scan(tx, key, "", func(task string, m mark) bool {
			marked[task[len(key):]] = m
			return true
		})
	})
}

// Canary draws one task to put among a candidate's live work: never from the
// reserve, and one that it has not seen unless those are nearly used up.
func (h *Hall) Canary(candidate string, p *pack.Pack) (task *pack.Task, err error) {
	key, lots := Entry{Candidate: candidate, Pack: p}.key(), Lots()
	err = h.DB.Update(func(tx *store.Tx) error {
		for range canaryTries {
			i := lots.IntN(len(p.Tasks))
			if p.Held(i) {
				continue
			}
			task = &p.Tasks[i]
			if _, seen, err := marks.Get(tx, key+p.Key(i)); err != nil {
				return err
			} else if !seen {
				return marks.Put(tx, key+p.Key(i), mark{At: h.Now().Unix()})
			}
		}
		if task == nil {
			return fmt.Errorf("%w: the pack is all reserve", ErrNoTasks)
		}
		return nil
	})
	return task, err
}
