package node

import (
	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/stamps"
)

type passportParts struct {
	// Upkeep renews credentials and rechecks agents' servers.
	Upkeep registry.Upkeep
}

func (n *Node) openPassport() {
	lists := issuer.NewLists(n.Issuer)
	stamper := &stamps.Stamper{DB: n.DB, Feeds: n.Feeds, Egress: n.Egress, Log: n.cfg.Log}
	n.Verifier.Egress, n.Verifier.Issuer, n.Verifier.Lists = n.Egress, n.Issuer, lists
	n.Upkeep = registry.Upkeep{Registry: n.Registry, Recheck: registry.DefaultRecheck, Log: n.cfg.Log}
	n.API.MountDocuments(n.Registry, lists)
	n.API.MountStamps(stamper, lists)
	n.parts, n.closers = append(n.parts, lists.Run), append(n.closers, n.Upkeep.Flush)
	if !n.cfg.OnDemand { // such a node lacks the operator's flags, and contacts nobody unasked
		n.parts = append(n.parts, n.Upkeep.Run, stamper.Run)
	}
}
