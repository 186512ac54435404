package registry

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/surety-network/surety/gateway/mcp"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/agentcard"
	"github.com/surety-network/surety/trust/scan"
)

// attest compares the tools that a card declares with those that its servers list.
func attest(agentDID string, card agentcard.Card, listings []listing) trust.Capabilities {
	c := trust.Capabilities{ID: agentDID, Card: card.ID}
	var all []scan.Tool
	complete := true
	for _, l := range listings {
		check := trust.ServerCheck{Server: fmt.Sprintf("%.200s", cmp.Or(public(l.URL), l.Name)), Attested: l.err == nil}
		switch {
		case l.err == nil:
			check.Fingerprint = scan.Fingerprint(l.tools)
		case l.URL == "":
			check.Reason = l.err.Error()
		default: // the error may quote the server, and this is signed for all to read
			check.Reason = "its host does not serve the agent's challenge, or it did not list its tools"
		}
		c.Servers, all, complete = append(c.Servers, check), append(all, l.tools...), complete && check.Attested
		sortTools(&c, l.Tools, l.tools, check.Attested)
	}
	sortTools(&c, card.Tools, all, complete && len(listings) > 0)
	c.Match = len(c.Differing)+len(c.Missing)+len(c.Unattested) == 0 && slices.ContainsFunc(c.Servers, func(s trust.ServerCheck) bool { return s.Attested })
	for _, names := range []*[]string{&c.Attested, &c.Differing, &c.Missing, &c.Unattested} {
		*names = abridge(*names)
	}
	return c
}

// sortTools files each declared tool. One that is not found is missing only if every place for it was listed.
func sortTools(c *trust.Capabilities, declared []agentcard.Tool, listed []scan.Tool, complete bool) {
	for _, tool := range declared {
		under := &c.Unattested
		switch i := slices.IndexFunc(listed, func(t scan.Tool) bool { return t.Name == tool.Name }); {
		case i >= 0 && matches(tool, listed[i]):
			under = &c.Attested
		case i >= 0:
			under = &c.Differing
		case complete:
			under = &c.Missing
		}
		*under = append(*under, tool.Name)
	}
}

// matches holds a tool to whatever its declaration gives. Order means nothing, as in a pin.
func matches(declared agentcard.Tool, listed scan.Tool) bool {
	if declared.Description != "" && strings.TrimSpace(declared.Description) != strings.TrimSpace(listed.Description) {
		return false
	}
	if declared.InputSchema == nil {
		return true
	}
	asDeclared, err := scan.ParseTool(mcp.Set(listed.Raw, declared.InputSchema, "inputSchema"))
	return err == nil && bytes.Equal(asDeclared.Canonical(), listed.Canonical())
}

// abridge keeps a list of names within a credential's size.
func abridge(names []string) []string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	size := 0
	for i, name := range names {
		if size += len(mcp.Encode(name)) + 1; size > maxNamed {
			return append(names[:i], fmt.Sprintf("(%d more)", len(names)-i))
		}
	}
	return names
}
