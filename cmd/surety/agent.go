package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/trust/agentcard"
)

func (a *app) agentCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "agent", Short: "Register agents and earn their credentials"}
	cmd.AddCommand(a.agentRegister(), a.agentList(), a.agentTest(), a.agentVerifyOwner(), a.agentDeprecate(),
		agentAction("reputation", "Have the agent's traffic at the gateway certified", a.agentReputation),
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
	var card, key string
	cmd := &cobra.Command{
		Use: "register (NAME | --card FILE)", Short: "Make an agent's keys here and register it", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if req.Name = strings.Join(args, ""); card == "" && req.Name == "" {
				return errors.New("give the agent's NAME, or --card FILE")
			}
			if req.Card, req.PublicKey, err = readCard(card, key); err != nil {
				return err
			}
			r, err := a.owner().Enrol(cmd.Context(), req)
			if err != nil {
				return err
			}
			return a.show(r, func() {
				a.say("Registered %s.\nid    %s\ndid   %s", r.Name, r.ID, r.DID)
				if r.AgentFile != "" {
					a.sayFiles(r.Files)
				}
				if r.Challenge != nil {
					a.say("\nTo prove its domain, serve this line at %s\n  %s\nand run: surety agent domain-check %s", r.Challenge.URL, r.Challenge.Content, r.ID)
				}
			})
		},
	}
	cmd.Flags().StringVar(&req.MCPURL, "mcp-url", "", "`URL` of the agent's MCP server, if it has one")
	cmd.Flags().StringVar(&req.Owner.Name, "owner", "", "owner's name; it stays on the node")
	cmd.Flags().StringVar(&req.Owner.Contact, "contact", "", "how to reach the owner; it stays on the node")
	cmd.Flags().StringVar(&card, "card", "", "`FILE` with the agent's signed card, or a newer one of a known agent")
	cmd.Flags().StringVar(&key, "card-key", "", "`FILE` with the public key of an A2A card that does not carry it")
	return cmd
}

// readCard returns a card and its key, either of which may be left out, as JSON.
func readCard(cardFile, keyFile string) (card, key jsontext.Value, err error) {
	if cardFile != "" {
		if card, err = readFile(cardFile, agentcard.MaxSize); err == nil && !card.IsValid() {
			err = fmt.Errorf("%s is not JSON", cardFile)
		}
	}
	if keyFile != "" && err == nil {
		if key, err = readFile(keyFile, agentcard.MaxSize); err == nil && key.Kind() != '{' {
			key, err = json.Marshal(string(key))
		}
	}
	return card, key, err
}

func (a *app) sayFiles(files client.Files) {
	a.say("agent %s (its signing key)\nowner %s (stops and recovers it: keep it from the agent)", files.AgentFile, files.OwnerFile)
}

func (a *app) agentList() *cobra.Command {
	var after string
	cmd := &cobra.Command{
		Use: "list", Short: "List the node's agents, 200 at a time", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			page, err := client.Get[api.AgentPage](cmd.Context(), a.node(), "/v1/agents?after="+url.QueryEscape(after))
			if err != nil {
				return err
			}
			return a.show(page, func() {
				var rows [][]string
				for _, agent := range page.Agents {
					rows = append(rows, []string{agent.Name, string(agent.ID), string(agent.Status)})
				}
				if a.table([]string{"name", "id", "status"}, rows); page.Next != "" {
					a.say("More: surety agent list --after %s%s", shellWord(page.Next), a.nodeFlags())
				}
			})
		},
	}
	cmd.Flags().StringVar(&after, "after", "", "begin after the agent of this `NAME`")
	return cmd
}

// askHome posts to one of an agent's routes at its home node.
func askHome[Out any](ctx context.Context, a *app, agent, route string, body any) (out Out, err error) {
	home, id, err := a.owner().Home(agent)
	if err != nil {
		return out, err
	}
	return client.Post[Out](ctx, home, client.AgentPath(id, route), body)
}

func (a *app) agentExport(ctx context.Context, agent string) error {
	files, err := a.owner().Export(ctx, agent)
	if err != nil {
		return err
	}
	return a.show(files, func() { a.sayFiles(files) })
}
