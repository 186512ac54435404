package main

import (
	"context"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/hosting"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/node/registry"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/scan"
)

// verdict ends a command that has shown its result.
func verdict(shown error, yes bool) error {
	if shown == nil && !yes {
		return errNo
	}
	return shown
}

func (a *app) agentDomainCheck(ctx context.Context, agent string) error {
	checked, err := askHome[registry.DomainChecked](ctx, a, agent, "domain-check", nil)
	if err != nil {
		return err
	}
	return a.show(checked, func() { a.say("The domain is proven.") })
}

func (a *app) agentScan(ctx context.Context, agent string) error {
	scanned, err := askHome[registry.Scanned](ctx, a, agent, "scan", nil)
	if err != nil {
		return err
	}
	var attested struct {
		Claims *trust.Capabilities `json:"credentialSubject"`
	}
	if scanned.Capabilities != nil {
		if err := json.Unmarshal(scanned.Capabilities, &attested); err != nil {
			return err
		}
	}
	report, card := scanned.Report, attested.Claims
	return verdict(a.show(scanned, func() {
		if report != nil {
			a.say("Tools scanned: %d. Result: %s.", report.Tools, report.Result)
			for _, finding := range report.Findings {
				a.say("  %s", finding)
			}
		}
		if card != nil {
			a.sayCapabilities(*card)
		}
	}), (report == nil || report.Result != scan.Block) && (card == nil || card.Match))
}

func (a *app) sayCapabilities(c trust.Capabilities) {
	a.say("Of the tools on its card, %d are attested.", len(c.Attested))
	for i, names := range [][]string{c.Differing, c.Missing, c.Unattested} {
		if len(names) > 0 {
			a.say("  %s: %s", [...]string{"differing", "missing", "unattested"}[i], strings.Join(names, ", "))
		}
	}
	for _, server := range c.Servers {
		if !server.Attested {
			a.say("  server %s is unattested: %s", server.Server, server.Reason)
		}
	}
}

func (a *app) agentReputation(ctx context.Context, agent string) error {
	reputed, err := askHome[registry.Reputed](ctx, a, agent, "reputation", nil)
	if err != nil {
		return err
	}
	r := reputed.Reputation
	return a.show(reputed, func() {
		a.say("Certified %d calls by others, with %d errors; median %g ms, p95 %g ms.", r.Calls, r.Errors, r.P50, r.P95)
		a.say("%d calls by its owner's agents and the tester do not count.", r.Uncounted)
	})
}

func (a *app) agentTest() *cobra.Command {
	var test hosting.Test
	cmd := agentAction("test", "Have the node's tester call the agent's reads through the gateway", func(ctx context.Context, agent string) error {
		tested, err := askHome[hosting.Tested](ctx, a, agent, "test", test)
		if err != nil {
			return err
		}
		r := tested.Result
		return verdict(a.show(tested, func() {
			a.say("Passed %d of %d tasks; median %g ms.", r.Passed, r.Tasks, r.Latency)
			for _, f := range r.Failures {
				a.say("  %s %s %s: %s", f.Category, f.Tool, f.Arguments, f.Reason)
			}
		}), r.Passed == r.Tasks)
	})
	cmd.Flags().IntVar(&test.Tasks, "tasks", 0, "how many tasks, up to 200 (default 30)")
	cmd.Flags().Uint64Var(&test.Seed, "seed", 0, "repeat the tasks of this seed")
	return cmd
}

func (a *app) agentVerifyOwner() *cobra.Command {
	var check registry.OwnerCheck
	cmd := agentAction("verify-owner", "Certify, as the node's operator, who owns an agent of any node", func(ctx context.Context, agent string) error {
		certified, err := client.Post[registry.Certified](ctx, a.node(), "/v1/admin/agents/"+url.PathEscape(agent)+"/owner-verified", check)
		if err != nil {
			return err
		}
		return a.show(certified, func() { a.say("The owner is verified. The node keeps only an HMAC of the identifier.") })
	})
	cmd.Flags().StringVar(&check.Identifier, "identifier", "", "the owner's `NUMBER` in a register that you have checked")
	cmd.Flags().StringVar(&check.Country, "country", "", "the owner's country `CODE`, such as DE")
	cmd.Flags().StringVar(&check.Kind, "kind", "company", "what the owner is, such as person or company")
	cobra.CheckErr(cmd.MarkFlagRequired("identifier"))
	return cmd
}

func (a *app) agentDeprecate() *cobra.Command {
	d := struct {
		lifecycle.Change
		registry.Deprecation
	}{Change: lifecycle.Change{Status: "deprecated"}}
	cmd := agentAction("deprecate", "Tell callers that the agent is to be retired", func(ctx context.Context, agent string) error {
		changed, err := askHome[lifecycle.Changed](ctx, a, agent, "status", d)
		if err != nil {
			return err
		}
		return a.show(changed, func() { a.say("Published; the agent works as before. %s", spread(changed.Holders)) })
	})
	cmd.Flags().StringVar(&d.Sunset, "sunset", "", "the `DATE` of its end, such as 2030-01-31")
	cmd.Flags().StringVar(&d.Successor, "successor", "", "the `AGENT` to use in its place")
	cmd.Flags().BoolVar(&d.Withdraw, "withdraw", false, "withdraw the deprecation")
	return cmd
}

func (a *app) introduceCommand() *cobra.Command {
	var i registry.Introduction
	cmd := &cobra.Command{
		Use: "introduce NODE", Short: "Vouch for another issuer, to those whose policy names this node as an introducer", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			i.Node = args[0]
			certified, err := client.Post[registry.Certified](cmd.Context(), a.node(), "/v1/admin/introductions", i)
			if err != nil {
				return err
			}
			return a.show(certified, func() { a.say("Published.") })
		},
	}
	cmd.Flags().StringSliceVar(&i.Scope, "scope", nil, "the `TYPES` of credential for which you vouch, or '*'")
	cmd.Flags().BoolVar(&i.Withdraw, "withdraw", false, "withdraw the introduction")
	return a.withNode(cmd)
}
