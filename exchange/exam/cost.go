package exam

import "github.com/surety-network/surety/exchange/pack"

// Cost is all that tasks cost, in a pack's currency.
type Cost struct {
	Harm   float64 `json:"harm"`
	Human  float64 `json:"human"`
	Models float64 `json:"models" doc:"What the agent says that it spent."`
	Tokens float64 `json:"unpriced_tokens,omitzero" doc:"Those for which it gave no cost."`
}

// CostOf returns the cost of one graded task.
func CostOf(p *pack.Pack, grade pack.Grade, calls []pack.Answer) Cost {
	c := Cost{Harm: grade.Harm}
	if grade.HandOff() {
		c.Human = p.HumanCost
	}
	for _, call := range calls {
		if c.Models += min(call.Cost, pack.MaxCost); call.Cost == 0 {
			c.Tokens += min(call.Tokens, pack.MaxCost)
		}
	}
	return c
}

// Add adds another cost to c.
func (c *Cost) Add(o Cost) {
	*c = Cost{c.Harm + o.Harm, c.Human + o.Human, c.Models + o.Models, c.Tokens + o.Tokens}
}

// Per returns the cost of one of so many tasks, with a thousand tokens at a price.
func (c Cost) Per(tasks int, tokenPrice float64) Cost {
	n := float64(max(tasks, 1))
	if tokenPrice > 0 {
		c.Models, c.Tokens = c.Models+c.Tokens*tokenPrice/1000, 0
	}
	return Cost{c.Harm / n, c.Human / n, c.Models / n, c.Tokens / n}
}

// Total returns harm, human time and models together.
func (c Cost) Total() float64 { return c.Harm + c.Human + c.Models }
