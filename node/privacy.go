package node

import (
	"github.com/surety-network/surety/gateway/sends"
)

func (n *Node) openPrivacy() error {
	stage, err := sends.Open(sends.Config{DB: n.DB, Journal: n.Keeper.Journal, Pins: n.Keeper.Book, Log: n.cfg.Log, Lineage: n.line})
	if err != nil {
		return err
	}
	n.Keeper.AddStage(sends.Check, stage)
	n.API.MountPrivacy(stage, n.Registry, n.Issuer.Signer)
	return nil
}
