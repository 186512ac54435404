package gateway

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/relay"
)

// An agent gives a call its privacy label in _meta or, if it cannot set that, as an argument.
const (
	labelKey      = "xonta"
	labelArgument = "_" + labelKey
)

// Label returns the call's privacy label, or nil, and its arguments without it.
func (c *Case) Label() (label, arguments jsontext.Value) {
	arguments = unlabelled(c.Arguments)
	if label = mcp.Get(c.Meta, labelKey); label == nil && len(arguments) < len(c.Arguments) {
		label = mcp.Get(c.Arguments, labelArgument)
	}
	return label, arguments
}

func unlabelled(arguments jsontext.Value) jsontext.Value {
	if !bytes.Contains(arguments, []byte(labelArgument)) || mcp.Get(arguments, labelArgument) == nil {
		return arguments
	}
	return mcp.Set(arguments, nil, labelArgument)
}

// forward passes a call on without its label, which names people and is no business of the server's.
func forward(c *relay.Call) relay.Decision {
	m, bare := c.Request, c.Request
	if arguments := unlabelled(m.Arguments); len(arguments) < len(m.Arguments) {
		bare = bare.With(arguments, "params", "arguments")
	}
	if m.Meta != nil && mcp.Get(m.Meta, labelKey) != nil {
		bare = bare.With(nil, "params", "_meta", labelKey)
	}
	if bare != m {
		bare.Arguments = m.Arguments // only Raw is sent, and by these the relay knows the call's next round
		c.Rewrite(bare)
	}
	return relay.Pass()
}
