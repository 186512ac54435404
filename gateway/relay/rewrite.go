package relay

import "github.com/surety-network/surety/gateway/mcp"

// Rewrite puts a request with the same id and method in place of the client's.
// It is for a hook that is about to pass the call.
func (c *Call) Rewrite(request *mcp.Message) {
	c.Session.mu.Lock()
	defer c.Session.mu.Unlock()
	c.Request = request
}
