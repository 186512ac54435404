package node

import (
	"slices"

	"github.com/surety-network/surety/gateway/sends"
	"github.com/surety-network/surety/trust/did"
)

func (n *Node) openPrivacy() error {
	stage, err := sends.Open(sends.Config{DB: n.DB, Journal: n.Keeper.Journal, Pins: n.Keeper.Book, Log: n.cfg.Log, Lineage: n.lineageOf})
	if err != nil {
		return err
	}
	n.Keeper.AddStage(sends.Check, stage)
	n.API.MountPrivacy(stage, n.Registry, n.Issuer.Signer)
	return nil
}

func (n *Node) lineageOf(id did.SCID) ([]did.SCID, error) {
	agent, _, err := n.Feeds.Agent(id)
	lineage := append([]did.SCID{id}, agent.Ancestors...)
	slices.Reverse(lineage)
	return lineage, err
}
