package node

import (
	"time"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/node/examiner"
	"github.com/surety-network/surety/node/learner"
)

type examParts struct {
	Packs    *pack.Shelf
	Hall     *exam.Hall
	Examiner *examiner.Examiner
	Learner  *learner.Learner
}

func (n *Node) openExam() error {
	n.Packs, n.Hall = pack.NewShelf(n.DB), &exam.Hall{DB: n.DB, Now: time.Now}
	n.Examiner = &examiner.Examiner{Registry: n.Registry, Packs: n.Packs, Hall: n.Hall}
	n.busy = append(n.busy, n.Examiner.Desks.Busy)
	n.API.MountExams(n.Examiner)
	return n.openLearning()
}
