package agentcard

const (
	// MaxSize bounds a card.
	MaxSize = 256 << 10
	// MaxServers bounds the MCP servers of a card.
	MaxServers = 16
	// MaxTools bounds the tools that a card declares.
	MaxTools = 500

	maxSignatures = 4
	maxKeys       = 8
	maxText       = 2 << 10 // a URL, or the name of a server or a tool
)
