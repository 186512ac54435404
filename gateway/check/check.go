// Package check scans all that a server offers, or a saved list of its tools,
// and calls none of them.
package check

import (
	"cmp"
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/gateway/upstream"
	"github.com/surety-network/surety/trust/scan"
)

// Report is the judgement of one server.
type Report struct {
	// Verdict is the gravest of all.
	Verdict scan.Verdict  `json:"verdict"`
	Tools   []scan.Report `json:"tools"`
	// Findings are those in the instructions, prompts, resources and templates.
	Findings []scan.Finding `json:"findings"`
	// Fingerprint changes with any tool's definition, and not with their order.
	Fingerprint string `json:"fingerprint"`

	source string // the file that was read, or the server's name
	lines  []int  // where in the file each tool begins
}

// Server connects to a server and scans its instructions, tools, prompts, resources and templates.
func Server(ctx context.Context, server upstream.Server) (Report, error) {
	client, err := upstream.Connect(ctx, server)
	if err != nil {
		return Report{}, err
	}
	defer client.Close()
	r, err := Tools(ctx, client)
	if err != nil {
		return Report{}, err
	}
	for _, kind := range []struct {
		name string
		list func(context.Context) ([]jsontext.Value, error)
	}{{"prompt", client.Prompts}, {"resource", client.Resources}, {"template", client.Templates}} {
		items, err := kind.list(ctx)
		if err != nil {
			return Report{}, fmt.Errorf("list %ss: %w", kind.name, err)
		}
		for _, item := range items {
			where := kind.name + ":" + mcp.Text(mcp.Get(item, "name"))
			findings, err := scan.Definition(where, item)
			if err != nil {
				findings = unreadable(where, err)
			}
			r.add(findings)
		}
	}
	return r, nil
}

// Tools scans a connected server's instructions and tools, with one listing.
func Tools(ctx context.Context, client *upstream.Client) (Report, error) {
	tools, err := client.Tools(ctx)
	if err != nil {
		return Report{}, fmt.Errorf("list tools: %w", err)
	}
	r := judge(tools)
	r.source = cmp.Or(client.Info.Name, "server")
	r.add(scan.Text("instructions", client.Info.Instructions))
	return r, nil
}

// judge reports on each definition in its place. One that cannot be read is
// blocked, since a client might read it in a way that was not scanned.
func judge(definitions []jsontext.Value) Report {
	r := Report{Verdict: scan.OK, Tools: make([]scan.Report, len(definitions))}
	var tools []scan.Tool
	var places []int
	for i, raw := range definitions {
		if tool, err := scan.ParseTool(raw); err != nil {
			name := cmp.Or(mcp.Text(mcp.Get(raw, "name")), fmt.Sprint("#", i+1))
			r.Tools[i] = scan.Report{Name: name, Class: scan.Write, Verdict: scan.Block, Findings: unreadable("definition", err)}
		} else {
			tools, places = append(tools, tool), append(places, i)
		}
	}
	for i, report := range scan.JudgeAll(tools) {
		r.Tools[places[i]] = report
	}
	for _, tool := range r.Tools {
		r.raise(tool.Verdict)
	}
	r.Fingerprint = scan.Fingerprint(tools)
	return r
}

func unreadable(where string, err error) []scan.Finding {
	return []scan.Finding{{Rule: "unreadable", Verdict: scan.Block, Where: where, Why: "cannot be read safely", Quote: err.Error()}}
}

func (r *Report) add(findings []scan.Finding) {
	r.Findings = append(r.Findings, findings...)
	r.raise(scan.Worst(findings))
}

func (r *Report) raise(v scan.Verdict) {
	if v == scan.Block || r.Verdict == scan.OK {
		r.Verdict = v
	}
}
