package console

import (
	"context"
	"slices"

	"github.com/surety-network/surety/store/feeds"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Member is an agent in a family tree.
type Member struct {
	Caller      `json:",inline"`
	Parent      did.SCID          `json:"parent,omitzero"`
	Status      trust.Status      `json:"status"`
	Supervision feeds.Supervision `json:"supervision,omitzero"`
}

// Family is an agent's line from its root, and a page of its serving descendants.
type Family struct {
	Line        []Member `json:"line" doc:"The root first, and the agent itself last."`
	Descendants []Member `json:"descendants" doc:"In order of hiring."`
	Total       int      `json:"total"`
}

type familyInput struct {
	ID   did.SCID `path:"id" maxLength:"100"`
	From int      `query:"from" minimum:"0" doc:"How many descendants to skip."`
}

func (v *views) family(_ context.Context, in *familyInput) (f Family, err error) {
	agent, _, err := v.feeds.Agent(in.ID)
	if err != nil {
		return f, err
	}
	relatives, err := v.feeds.Descendants(agent.Issuer, in.ID)
	if err != nil {
		return f, err
	}
	line := append([]did.SCID{in.ID}, agent.Ancestors...)
	slices.Reverse(line)
	if f.Line, err = v.members(line); err != nil {
		return f, err
	}
	var below []did.SCID
	for _, r := range window(relatives, in.From, agentsPage) {
		below = append(below, r.ID)
	}
	f.Total = len(relatives)
	f.Descendants, err = v.members(below)
	return f, err
}

func (v *views) members(ids []did.SCID) (list []Member, err error) {
	for _, id := range ids {
		agent, standing, err := v.Verifier.Standing(id)
		if err != nil {
			return nil, err
		}
		list = append(list, Member{Caller: v.caller(agent), Parent: agent.Parent(), Status: standing.Status, Supervision: agent.Supervision})
	}
	return list, nil
}
