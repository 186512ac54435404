package governed

import (
	"maps"
	"slices"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/testnet/demo"
	"github.com/surety-network/surety/testnet/shop"
	"github.com/surety-network/surety/trust/evidence"
)

// truth returns, for each profile, an exam so large that it leaves nothing
// uncertain: both answers to many tickets, each weighted by its true chance.
func truth(profiles []demo.Profile) []evidence.Exam {
	const tickets, scale = 10_000, 1e4
	s := shop.New(0)
	p := s.Pack(examTasks)
	cells := make([]map[evidence.Kind]evidence.Cell, len(profiles))
	for i := range cells {
		cells[i] = map[evidence.Kind]evidence.Cell{}
	}
	for range tickets {
		t := s.Next()
		task := t.Task()
		for _, wrong := range []bool{false, true} {
			g := p.Grade(&task, demo.Act(t.Case, t.Kind, t.Topic, wrong))
			for i := 0; i < len(profiles) && !g.HandOff(); i++ {
				weight := scale * profiles[i].Errors[t.Kind]
				if !wrong {
					weight = scale - weight
				}
				c := cells[i][evidence.KindOf(g.Action, g.Amount)]
				c.Kind, c.Amount = evidence.KindOf(g.Action, g.Amount), c.Amount+weight*g.Amount
				c.Loss.Merge(evidence.Stream{{Value: g.Harm, Count: weight}})
				cells[i][c.Kind] = c
			}
		}
	}
	exams := make([]evidence.Exam, len(profiles))
	for i := range exams {
		exams[i] = exam.Evidence(p)
		exams[i].Cells = slices.Collect(maps.Values(cells[i]))
	}
	return exams
}

// trueHarm returns the harm per action that a true exam shows.
func trueHarm(e evidence.Exam) float64 {
	var all evidence.Stream
	for _, c := range e.Cells {
		all.Merge(c.Loss)
	}
	return all.Mean()
}
