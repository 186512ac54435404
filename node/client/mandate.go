package client

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/steward"
	"github.com/surety-network/surety/trust/did"
	"github.com/surety-network/surety/trust/mandate"
)

// Mandate signs terms and files them at the agent's home node. Without the
// owner's file, that node is asked to sign with the key that it keeps.
func (o Owner) Mandate(ctx context.Context, ref string, rules *mandate.Rules, days float64) (filed steward.Filed, err error) {
	home, id, err := o.Home(ref)
	if err != nil {
		return filed, err
	}
	var req steward.Request
	owner, err := keys.LoadOwner(o.Dir, ref)
	if errors.Is(err, keys.ErrNoFile) {
		req.Days = days
		req.Terms, err = json.Marshal(rules.Terms)
	} else if err == nil {
		var agent *did.Identity
		if agent, err = home.identity(ctx, owner.ID); err == nil {
			req.Signed, err = rules.Sign(agent.DID(), owner.Control, time.Now(), mandate.Days(days))
		}
	}
	if err != nil {
		return filed, err
	}
	return Post[steward.Filed](ctx, home, AgentPath(id, "mandate"), req)
}

// identity returns the DID log of one of the node's agents.
func (c *Client) identity(ctx context.Context, id did.SCID) (*did.Identity, error) {
	log, err := c.Raw(ctx, http.MethodGet, "/agents/"+string(id)+"/did.jsonl", nil)
	if err != nil {
		return nil, err
	}
	agent, err := did.VerifyIdentity(log, time.Now())
	if err == nil && agent.SCID != id {
		return nil, errors.New("the node answered with the DID log of another agent")
	}
	return agent, err
}
