package console

import (
	"context"
	"errors"

	"github.com/shopspring/decimal"

	"github.com/surety-network/surety/gateway/govern"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/did"
)

// Budget is an agent's harm budget at this gateway, in the current period.
type Budget struct {
	Currency string          `json:"currency"`
	Total    decimal.Decimal `json:"total"`
	Left     decimal.Decimal `json:"left"`
	Harm     decimal.Decimal `json:"harm"`
}

// Row is an agent in a list.
type Row struct {
	Caller         `json:",inline"`
	trust.Standing `json:",inline"`
	Budget         *Budget `json:"budget,omitzero" doc:"Left out without a mandate in force."`
	Alarm          string  `json:"alarm,omitzero"`
}

// Rows is a page of agents.
type Rows struct {
	Agents []Row  `json:"agents"`
	Next   string `json:"next,omitzero" doc:"Pass as after for the next page."`
}

type rowsInput struct {
	Name   string `query:"name" maxLength:"1024" doc:"The start of a name, or a whole id or DID."`
	Alarms bool   `query:"alarms" doc:"In place of that: the agents, of any node, whose alarms stand here."`
	After  string `query:"after" maxLength:"1024"`
}

func (v *views) agents(ctx context.Context, in *rowsInput) (page Rows, err error) {
	ids, err := v.choose(in)
	if err != nil {
		return page, err
	}
	for _, id := range ids[:min(len(ids), agentsPage)] {
		row, _, err := v.row(ctx, id)
		if err != nil {
			return page, err
		}
		page.Agents = append(page.Agents, row)
	}
	if len(ids) > agentsPage {
		last := page.Agents[agentsPage-1]
		if page.Next = last.Name; in.Alarms {
			page.Next = string(last.ID)
		}
	}
	return page, nil
}

// choose returns the agents of a page, and at least one more if another page follows.
func (v *views) choose(in *rowsInput) ([]did.SCID, error) {
	if in.Alarms {
		return v.Governor.Alarms(did.SCID(in.After), agentsPage+1)
	}
	if id, err := did.ParseSCID(in.Name); err == nil {
		if _, facts, err := v.feeds.Agent(id); err != nil || facts.Listed {
			return []did.SCID{id}, err
		}
	}
	return v.Registry.Named(in.Name, in.After, agentsPage+1)
}

// row also returns the agent's standing under its mandate, if one is in force.
func (v *views) row(ctx context.Context, id did.SCID) (Row, *govern.Status, error) {
	agent, standing, err := v.Verifier.Standing(id)
	if err != nil {
		return Row{}, nil, err
	}
	row := Row{Caller: v.caller(agent), Standing: standing}
	status, err := v.Governor.Status(ctx, id)
	if errors.Is(err, govern.ErrNoMandate) {
		return row, nil, nil
	} else if err != nil {
		return row, nil, err
	}
	now := status.Periods[0]
	row.Budget = &Budget{Currency: status.Terms.Currency, Total: status.Budget, Left: decimal.Max(status.Budget.Sub(now.Booked), decimal.Zero), Harm: now.Harm}
	if status.Alarm != nil {
		row.Alarm = status.Alarm.String()
	}
	return row, &status, nil
}

// Agent is all that an agent's screen shows but its lists.
type Agent struct {
	Row      `json:",inline"`
	Passport Sheet          `json:"passport"`
	Mandate  *govern.Status `json:"mandate,omitzero"`
}

func (v *views) agent(ctx context.Context, in *api.AgentRef) (a Agent, err error) {
	if a.Passport, err = v.sheet(ctx, in.ID); err == nil {
		a.Row, a.Mandate, err = v.row(ctx, did.SCID(a.Passport.Agent.ID))
	}
	return a, err
}
