package node

import "github.com/surety-network/surety/node/steward"

type governParts struct {
	Steward *steward.Steward
	lineageParts
}

func (n *Node) openGovern() error {
	n.Steward = steward.New(steward.Config{
		Registry: n.Registry, Verifier: n.Verifier, Lifecycle: n.Lifecycle, Examiner: n.Examiner, Keeper: n.Keeper, Log: n.cfg.Log,
	})
	n.openLineage()
	n.Keeper.AddStage("mandate", n.Steward.Governor)
	n.Keeper.Denied, n.Keeper.Prune = n.Steward.Governor.Denied, n.Steward.Governor.Prune
	n.API.MountMandates(n.Steward)
	n.parts, n.busy = append(n.parts, n.Steward.Run), append(n.busy, n.Steward.Busy)
	return nil
}
