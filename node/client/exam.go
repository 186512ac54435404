package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/surety-network/surety/exchange/exam"
	"github.com/surety-network/surety/exchange/pack"
	"github.com/surety-network/surety/node/api"
)

// AddPack gives the node a pack: as the owner of an agent or, with "", as whoever the token makes the caller.
func (c *Client) AddPack(ctx context.Context, p *pack.Pack, agent string, listed bool) (api.Field, error) {
	query := url.Values{"agent": {agent}}
	if !listed {
		query.Set("private", "true")
	}
	return Call[api.Field](ctx, c, http.MethodPost, "/v1/fields?"+query.Encode(), p.Bytes())
}

// Desk returns an open desk of the node.
func (c *Client) Desk(id string) exam.Desk { return desk{c, "/v1/desks/" + url.PathEscape(id)} }

type desk struct {
	node *Client
	path string
}

func (d desk) Turn(ctx context.Context, reply *exam.Reply) (*exam.Question, error) {
	turn, err := Post[api.Turn](ctx, d.node, d.path, api.Turn{Reply: reply})
	return turn.Question, err
}
