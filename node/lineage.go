package node

import (
	"github.com/surety-network/surety/node/family"
	"github.com/surety-network/surety/node/lab"
)

type lineageParts struct {
	Family *family.Family
}

// openLineage comes before the mandate's stage, which would otherwise refuse a call out of scope unseen.
func (n *Node) openLineage() {
	n.Family = &family.Family{Steward: n.Steward}
	n.Keeper.AddStage(family.StageName, n.Family)
	n.Keeper.Flagged = n.Family.Flagged
	n.Learner.Children = n.Family.Staff
	n.API.MountFamilies(n.Family)
	n.API.MountProposals(lab.Lab{Steward: n.Steward})
	n.parts = append(n.parts, n.Family.Run)
}
