package upstream

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
)

// Templates returns the description of every resource template.
func (c *Client) Templates(ctx context.Context) ([]jsontext.Value, error) {
	return c.list(ctx, mcp.MethodListTemplates, "resources")
}
