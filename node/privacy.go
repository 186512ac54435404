package node

import (
	"github.com/surety-network/surety/gateway/sends"
	"github.com/surety-network/surety/trust/did"
)

func (n *Node) openPrivacy() error {
	stage, err := sends.Open(sends.Config{DB: n.DB, Journal: n.Keeper.Journal, Log: n.cfg.Log,
		Lineage: func(agent did.SCID) ([]did.SCID, error) { return []did.SCID{agent}, nil }})
	if err != nil {
		return err
	}
	n.Keeper.AddStage(sends.Check, stage)
	n.API.MountPrivacy(stage, n.Registry, n.Issuer.Signer)
	return nil
}
