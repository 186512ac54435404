package govern

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/store"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/mandate"
)

// Report says what became of an action. It names the action by number, or by its key.
type Report struct {
	Number uint64   `json:"number,omitzero"`
	Key    string   `json:"key,omitzero" maxLength:"200" doc:"Such as an order number."`
	Tool   string   `json:"tool,omitzero" maxLength:"200" doc:"Narrows a key that has several actions."`
	Right  *bool    `json:"right,omitzero" doc:"Whether the agent's choice was right, carried out or not."`
	Harm   *float64 `json:"harm,omitzero" minimum:"0" maximum:"1e15" doc:"In the mandate's currency. A wrong action without it loses its whole exposure."`
}

// Check refuses a report that says nothing, or two things.
func (r Report) Check() error {
	switch {
	case (r.Number == 0) == (r.Key == ""):
		return errors.New("name the action by either its key or its number")
	case max(len(r.Key), len(r.Tool)) > 200:
		return errors.New("a key or a tool has at most 200 bytes")
	case r.Right == nil && r.Harm == nil:
		return errors.New("say whether the action was right, or what harm it did")
	case r.Harm != nil && !(*r.Harm >= 0 && *r.Harm <= 1e15):
		return errors.New("harm is a sum from 0 up")
	case r.Right != nil && *r.Right && r.Harm != nil && *r.Harm > 0:
		return errors.New("an action that was right did no harm")
	}
	return nil
}

func (r Report) loss(d Decision) decimal.Decimal {
	switch {
	case r.Harm != nil:
		return decimal.NewFromFloat(*r.Harm)
	case *r.Right:
		return decimal.Zero
	}
	return decimal.NewFromFloat(d.Action.Exposure)
}

// matcher finds the harm of each action that some reports are about.
type matcher struct {
	agent did.SCID
	harm  map[uint64]decimal.Decimal // by the decision's number
	out   *Recorded
}

func (m *matcher) match(tx *store.Tx, reports []Report) error {
	type subject struct {
		number    uint64
		key, tool string
	}
	var order []subject
	groups := map[subject][]Report{}
	for _, r := range reports {
		s := subject{r.Number, mandate.Key(r.Key), r.Tool}
		if groups[s] = append(groups[s], r); len(groups[s]) == 1 {
			order = append(order, s)
		}
	}
	for _, s := range order {
		actions, err := m.candidates(tx, s.key, groups[s])
		if err != nil {
			return err
		}
		m.share(groups[s], actions)
	}
	return nil
}

// candidates returns, oldest first, the actions that reports on one subject can be about.
func (m *matcher) candidates(tx *store.Tx, key string, reports []Report) (list []Decision, err error) {
	first := reports[0]
	if first.Number != 0 {
		list = make([]Decision, 1)
		list[0], _, err = getDecision(tx, m.agent, first.Number)
	} else {
		list, err = indexed(tx, byKey, m.agent, keyPrefix(m.agent, key), 0, maxPerKey)
	}
	// That an order came to no harm says nothing of a call that a person stopped.
	judged := first.Number != 0 || slices.ContainsFunc(reports, func(r Report) bool { return r.Right != nil })
	list = slices.DeleteFunc(list, func(d Decision) bool {
		return d.Action == nil || d.Verdict == Canary || !judged && !d.carriedOut() || first.Tool != "" && !strings.EqualFold(d.Tool, first.Tool)
	})
	slices.Reverse(list)
	return list, err
}

// share pairs reports with actions, in order, if there are as many of each.
// Otherwise their harm falls on the action that could lose most, of those that
// were carried out if any were, and the others that were carried out count as right.
func (m *matcher) share(reports []Report, actions []Decision) {
	add := func(d Decision, loss decimal.Decimal) { m.harm[d.Number] = decimal.Max(m.harm[d.Number], loss) }
	switch len(actions) {
	case 0:
		if m.out.Unmatched += len(reports); len(m.out.Examples) < maxNamed {
			m.out.Examples = append(m.out.Examples, cmp.Or(reports[0].Key, fmt.Sprint("number ", reports[0].Number)))
		}
	case len(reports):
		for i, d := range actions {
			add(d, reports[i].loss(d))
		}
	default:
		if slices.ContainsFunc(actions, func(d Decision) bool { return d.carriedOut() }) {
			actions = slices.DeleteFunc(actions, func(d Decision) bool { return !d.carriedOut() })
		}
		largest := slices.MaxFunc(actions, func(a, b Decision) int { return cmp.Compare(a.Action.Exposure, b.Action.Exposure) })
		total := decimal.Zero
		for _, r := range reports {
			total = total.Add(r.loss(largest))
		}
		for _, d := range actions {
			add(d, decimal.Zero)
		}
		add(largest, total)
	}
}
