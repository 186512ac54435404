package console

import (
	"context"
	"strings"

	"github.com/surety-network/surety/gateway/journal"
)

// Entries is one stretch of a search of the journal.
type Entries struct {
	journal.Found `json:",inline"`
	Callers       callers `json:"callers"`
}

type searchInput struct {
	Words  string `query:"q" maxLength:"400" doc:"Words that must all occur, in any letter case. A date is in UTC, like 2027-01-31."`
	Agent  string `query:"agent" maxLength:"1024" doc:"An agent's id or DID, or its name on this node."`
	After  uint64 `query:"after" doc:"Only entries with a higher number."`
	Before uint64 `query:"before" doc:"Only entries with a lower number."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"50"`
}

func (v *views) search(_ context.Context, in *searchInput) (Entries, error) {
	q := journal.Query{Words: strings.Fields(in.Words), After: in.After, Before: in.Before, Limit: in.Limit}
	if in.Agent != "" {
		agent, _, err := v.Registry.Find(in.Agent)
		if err != nil {
			return Entries{}, err
		}
		q.Words = append(q.Words, string(agent.ID))
	}
	found, err := v.Keeper.Journal.Search(q)
	page := Entries{Found: found, Callers: callers{}}
	for _, e := range found.Entries {
		v.name(page.Callers, e.Caller)
	}
	return page, err
}
