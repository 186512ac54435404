package node

import (
	"context"

	"github.com/surety-network/surety/exchange/experience"
	"github.com/surety-network/surety/node/learner"
)

func (n *Node) openLearning() error {
	l := &learner.Learner{
		DB: n.DB, Examiner: n.Examiner, Issuer: n.Issuer, Network: n.Network, Directory: n.Directory,
		Journal: n.Keeper.Journal, Log: n.cfg.Log, Announce: n.Listing.Refresh,
	}
	if n.cfg.OnDemand {
		l.Announce = func(context.Context) error { return nil } // it has no peers, and so no card
	} else {
		n.parts = append(n.parts, l.Run)
	}
	n.Learner, n.Examiner.Examined, n.Listing.Amend = l, l.Examined, l.Amend
	n.Directory.Standing, n.Directory.Controlled = l.Standing, l.Promise
	n.Network.Offer(learner.Service, l.Answer)
	n.API.MountLearning(l)
	return experience.Prepare(n.DB)
}
