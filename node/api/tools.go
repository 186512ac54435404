package api

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"github.com/surety-network/surety/node/problem"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/trust/scan"
)

// ScanRequest asks for the tools at any URL to be scanned.
type ScanRequest struct {
	URL string `json:"url" minLength:"1" maxLength:"2000" doc:"A Streamable HTTP endpoint. Its tools are listed, and none is called."`
}

// mountTools serves verdicts, passports and scans at /mcp, to anyone, as their routes do.
func (a *API) mountTools(routes verifyRoutes) {
	scans := rate.NewLimiter(rate.Every(3*time.Minute), 20) // without a token
	scanURL := func(ctx context.Context, req ScanRequest) (registry.ScanReport, error) {
		if err := allow(ctx, scans); err != nil {
			return registry.ScanReport{}, err
		}
		return routes.registry.ScanURL(ctx, req.URL)
	}
	Route(a.Public, "POST /v1/scan", "Scan the MCP server at any URL, and certify nothing",
		func(ctx context.Context, in *Body[ScanRequest]) (registry.ScanReport, error) {
			return scanURL(ctx, in.Body)
		})

	server := sync.OnceValue(func() *sdk.Server {
		s := sdk.NewServer(&sdk.Implementation{Name: "surety", Version: "1"}, nil)
		addTool(s, "verify_agent", "Judges an agent by a policy: its status, its level, and which credentials counted.",
			`{"type":"object","required":["agent"],"properties":{`+agentSchema+`,
			"policy":{"type":"object","description":"A verifier's policy. The default is this node's."},
			"credentials":{"type":"array","items":{"type":"object"},"description":"Further credentials about the agent."}}}`, routes.verify)
		addTool(s, "get_passport", "Returns an agent's status and its signed credentials.",
			`{"type":"object","required":["agent"],"properties":{`+agentSchema+`}}`,
			func(ctx context.Context, in struct {
				Agent string `json:"agent"`
			}) (Passport, error) {
				return routes.passport(ctx, &passportInput{AgentRef: AgentRef{ID: in.Agent}})
			})
		addTool(s, "scan_mcp_server", "Lists the tools of the MCP server at a URL, calling none, and reports poisoned definitions.",
			`{"type":"object","required":["url"],"properties":{"url":{"type":"string","description":"A Streamable HTTP endpoint."}}}`,
			func(ctx context.Context, in ScanRequest) (registry.ScanReport, error) {
				report, err := scanURL(ctx, in)
				for i, f := range report.Findings { // a model reads this, so none of the server's words are repeated
					report.Findings[i] = scan.Finding{Rule: f.Rule, Verdict: f.Verdict, Why: f.Why}
				}
				return report, err
			})
		return s
	})
	// The tools need no authority, so a web page gains nothing by reaching them, and a proxy may name any host.
	options := &sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true}
	a.Mux.Handle("/mcp", http.MaxBytesHandler(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server() }, options), MaxBody))
}

const agentSchema = `"agent":{"type":"string","description":"The agent's id or DID, or its name on this node."}`

func addTool[In, Out any](s *sdk.Server, name, description, schema string, run func(context.Context, In) (Out, error)) {
	tool := &sdk.Tool{Name: name, Description: description, InputSchema: jsontext.Value(schema), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}
	answer := func(ctx context.Context, arguments []byte) ([]byte, error) {
		var in In
		if err := json.Unmarshal(arguments, &in, json.RejectUnknownMembers(true)); err != nil {
			return nil, problem.New(http.StatusBadRequest, "arguments: %v", err)
		}
		out, err := run(ctx, in)
		if err != nil {
			return nil, err
		}
		return json.Marshal(out)
	}
	s.AddTool(tool, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		data, err := answer(ctx, req.Params.Arguments)
		if err != nil {
			return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: asProblem(ctx, err).Error()}}}, nil
		}
		return &sdk.CallToolResult{StructuredContent: jsontext.Value(data), Content: []sdk.Content{&sdk.TextContent{Text: string(data)}}}, nil
	})
}
