package mcp

// The newest revision of each era. A legacy session opens with an initialize
// handshake. In the modern era each request names its revision and the client's
// capabilities in _meta.
const (
	Legacy = "2025-11-25"
	Modern = "2026-07-28"
)

// Methods that the relay or a check acts on.
const (
	MethodInitialize    = "initialize"
	MethodDiscover      = "server/discover"
	MethodPing          = "ping"
	MethodCallTool      = "tools/call"
	MethodListTools     = "tools/list"
	MethodGetPrompt     = "prompts/get"
	MethodListPrompts   = "prompts/list"
	MethodReadResource  = "resources/read"
	MethodListResources = "resources/list"
	MethodListTemplates = "resources/templates/list"
	MethodListen        = "subscriptions/listen"
	MethodElicit        = "elicitation/create"
	MethodSample        = "sampling/createMessage"

	MethodInitialized  = "notifications/initialized"
	MethodCancelled    = "notifications/cancelled"
	MethodProgress     = "notifications/progress"
	MethodSubscribed   = "notifications/subscriptions/acknowledged"
	MethodToolsChanged = "notifications/tools/list_changed"
)

// Keys of _meta.
const (
	MetaVersion      = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClientInfo   = "io.modelcontextprotocol/clientInfo"
	MetaServerInfo   = "io.modelcontextprotocol/serverInfo"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaProgress     = "progressToken"
)

// Values of resultType. An absent one means complete.
const (
	ResultComplete      = "complete"
	ResultInputRequired = "input_required"
)

// Error codes.
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
)
