package gateway

// Granted reports whether the caller itself may call a tool. A stage that acts
// on a remote caller's word must look up no others.
func (c *Case) Granted(tool string) bool { return c.q.Grant.covers(tool) }

// Bind says that the stage's objections hold even where the policy only observes.
func (c *Case) Bind() { c.q.observe = false }
