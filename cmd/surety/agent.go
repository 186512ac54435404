package main

import (
	"context"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/trust/scan"
)

func (a *app) agentCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "agent", Short: "Register agents and earn their credentials"}
	cmd.AddCommand(a.agentRegister(), a.agentList(),
		agentAction("domain-check", "Prove the agent's domain", a.agentDomainCheck),
		agentAction("scan", "Have the agent's MCP server scanned", a.agentScan),
		agentAction("export", "Save the keys that the node keeps for an agent registered by token", a.agentExport))
	return a.withNode(cmd)
}

func agentAction(name, short string, run func(ctx context.Context, agent string) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " AGENT", Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args[0]) },
	}
}

func (a *app) agentRegister() *cobra.Command {
	var req registry.Request
	cmd := &cobra.Command{
		Use: "register NAME", Short: "Make an agent's keys here and register it", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name = args[0]
			r, err := a.owner().Register(cmd.Context(), req)
			if err != nil {
				return err
			}
			return a.show(r, func() {
				a.say("Registered %s.\nid    %s\ndid   %s", r.Name, r.ID, r.DID)
				a.sayFiles(r.Files)
				if r.Challenge != nil {
					a.say("\nTo prove its domain, serve this line at %s\n  %s\nand run: surety agent domain-check %s", r.Challenge.URL, r.Challenge.Content, r.ID)
				}
			})
		},
	}
	cmd.Flags().StringVar(&req.MCPURL, "mcp-url", "", "`URL` of the agent's MCP server, if it has one")
	cmd.Flags().StringVar(&req.Owner.Name, "owner", "", "owner's name; it stays on the node")
	cmd.Flags().StringVar(&req.Owner.Contact, "contact", "", "how to reach the owner; it stays on the node")
	return cmd
}

func (a *app) sayFiles(files client.Files) {
	a.say("agent %s (its signing key)\nowner %s (stops and recovers it: keep it from the agent)", files.AgentFile, files.OwnerFile)
}

func (a *app) agentList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the node's agents", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var all api.AgentPage
			for node, after := a.node(), ""; ; {
				page, err := client.Get[api.AgentPage](cmd.Context(), node, "/v1/agents?limit=1000&after="+url.QueryEscape(after))
				if err != nil {
					return err
				}
				if all.Agents, after = append(all.Agents, page.Agents...), page.Next; after == "" {
					break
				}
			}
			return a.show(all, func() {
				var rows [][]string
				for _, agent := range all.Agents {
					rows = append(rows, []string{agent.Name, string(agent.ID), string(agent.Status)})
				}
				a.table([]string{"name", "id", "status"}, rows)
			})
		},
	}
}

// askHome posts to one of an agent's routes at its home node.
func askHome[Out any](ctx context.Context, a *app, agent, route string) (out Out, err error) {
	home, id, err := a.owner().Home(agent)
	if err != nil {
		return out, err
	}
	return client.Post[Out](ctx, home, client.AgentPath(id, route), nil)
}

func (a *app) agentDomainCheck(ctx context.Context, agent string) error {
	checked, err := askHome[registry.DomainChecked](ctx, a, agent, "domain-check")
	if err != nil {
		return err
	}
	return a.show(checked, func() { a.say("The domain is proven.") })
}

func (a *app) agentScan(ctx context.Context, agent string) error {
	scanned, err := askHome[registry.Scanned](ctx, a, agent, "scan")
	if err != nil {
		return err
	}
	err = a.show(scanned, func() {
		a.say("Scanned %d tools: %s.", scanned.Report.Tools, scanned.Report.Result)
		for _, finding := range scanned.Report.Findings {
			a.say("  %s", finding)
		}
	})
	if err == nil && scanned.Report.Result == scan.Block {
		err = errNo
	}
	return err
}

func (a *app) agentExport(ctx context.Context, agent string) error {
	files, err := a.owner().Export(ctx, agent)
	if err != nil {
		return err
	}
	return a.show(files, func() { a.sayFiles(files) })
}
