package relay

import (
	"context"

	"github.com/surety-network/surety/gateway/mcp"
)

// A Call is one request of the client, from its arrival to its answer.
type Call struct {
	// Request is the client's message. It stays valid for good.
	Request *mcp.Message
	// Origin is the earlier call of this session that this one continues, or nil.
	// For a tasks/ request, it is the call that started the task. Otherwise the
	// server answered Origin with input_required and this is the client's one
	// next round, with the same name and arguments: charge it once.
	Origin *Call
	// State is the hooks' own, to carry from Request to Response and Done.
	State any

	ctx context.Context
}

// Context has the values of the HTTP request that brought the call, such as
// its caller, or those of the context given to ServeStdio.
func (c *Call) Context() context.Context { return c.ctx }
