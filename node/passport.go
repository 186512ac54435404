package node

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/surety-network/surety/gateway/egress"
	"github.com/surety-network/surety/node/issuer"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/node/stamps"
)

type passportParts struct {
	// Upkeep renews credentials and rechecks agents' servers.
	Upkeep registry.Upkeep
}

func (n *Node) openPassport() error {
	recheck := cmp.Or(n.cfg.Recheck, registry.DefaultRecheck)
	if recheck < time.Second {
		return errors.New("--recheck must be at least 1s")
	}
	for _, calendar := range n.cfg.Calendars {
		if err := egress.New(true).Check(calendar); err != nil {
			return fmt.Errorf("--calendar: %w", err)
		}
	}
	lists := issuer.NewLists(n.Issuer)
	stamper := &stamps.Stamper{DB: n.DB, Feeds: n.Feeds, Calendars: n.cfg.Calendars, Egress: n.Egress, Log: n.cfg.Log}
	n.Verifier.Egress, n.Verifier.Issuer, n.Verifier.Lists = n.Egress, n.Issuer, lists
	n.Upkeep = registry.Upkeep{Registry: n.Registry, Recheck: recheck, Log: n.cfg.Log}
	n.API.MountAgents(n.Registry, n.Verifier)
	n.API.MountVerify(n.Registry, n.Verifier)
	n.API.MountDocuments(n.Registry, lists)
	n.API.MountStamps(stamper, lists)
	n.parts, n.closers = append(n.parts, lists.Run), append(n.closers, n.Upkeep.Flush)
	if !n.cfg.OnDemand { // such a node lacks the operator's flags, and contacts nobody unasked
		n.parts = append(n.parts, n.Upkeep.Run, stamper.Run)
	}
	return nil
}
