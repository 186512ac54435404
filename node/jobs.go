package node

import (
	"slices"

	"github.com/surety-network/surety/node/jobs"
	"github.com/surety-network/surety/node/spend"
	"github.com/surety-network/surety/trust/did"
)

func (n *Node) openJobs() error {
	desk, err := jobs.Open(jobs.Config{Registry: n.Registry, Keeper: n.Keeper, Line: n.line, Log: n.cfg.Log})
	if err != nil {
		return err
	}
	n.Keeper.AddStage("job", desk)
	n.API.MountJobs(desk, n.Gateway)
	n.API.MountSpend(&spend.Books{Registry: n.Registry, Line: n.line, Terms: n.Steward.LastTerms, Log: n.cfg.Log}, n.Gateway)
	return nil
}

// line returns an agent's root, and so on down to the agent itself.
func (n *Node) line(id did.SCID) ([]did.SCID, error) {
	agent, _, err := n.Feeds.Agent(id)
	line := append([]did.SCID{id}, agent.Ancestors...)
	slices.Reverse(line)
	return line, err
}
