package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node/family"
	"github.com/surety-network/surety/trust"
	"github.com/surety-network/surety/trust/mandate"
	"github.com/surety-network/surety/trust/settings"
	"github.com/surety-network/surety/trust/supervision"
)

func (a *app) lineageCommands() []*cobra.Command {
	cmd := &cobra.Command{
		Use: "child", Short: "Hire helpers for an agent, and supervise them",
		Example: `  surety child hire clerk checker --tools get_order --category fraud
  surety gate --as checker -- ./shop-server
  surety child show clerk
  surety child dismiss checker --as clerk`,
	}
	supervise := func(route string) func(context.Context, string) error {
		return func(ctx context.Context, agent string) error {
			return a.showFamily(a.owner().Supervise(ctx, agent, route))
		}
	}
	cmd.AddCommand(a.childHire(), a.childDismiss(),
		agentAction("show", "Show an agent's ancestors, children and supervision; exit 1 if any of them is suspect",
			func(ctx context.Context, agent string) error { return a.showFamily(a.owner().Family(ctx, agent)) }),
		agentAction("check", "Hold a round of supervision now: scan a descendant's tools and put canaries to it", supervise("round")),
		agentAction("release", "Trust a descendant again or, if it is revoked, free its place and budget now", supervise("release")))
	return []*cobra.Command{a.withNode(cmd), a.rulesCommand()}
}

// amountFlag is a sum of money that may be left out.
type amountFlag struct{ *settings.Amount }

func (f *amountFlag) Set(text string) error {
	f.Amount = &settings.Amount{}
	return f.UnmarshalJSON([]byte(text))
}

func (f *amountFlag) String() string {
	if f.Amount == nil {
		return ""
	}
	return f.Amount.String()
}

func (*amountFlag) Type() string { return "amount" }

func (a *app) childHire() *cobra.Command {
	var req family.Request
	var own mandate.Children
	var budget, ownBudget amountFlag
	cmd := &cobra.Command{
		Use: "hire PARENT NAME", Short: "Make a child's keys here, sign its lineage as the parent, and register it", Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if req.Name, req.Budget = args[1], budget.Amount; own.Max != 0 || own.Depth != 0 || ownBudget.Amount != nil {
				own.Tools, own.Budget = req.Tools, *cmp.Or(ownBudget.Amount, &settings.Amount{})
				req.Children = &own
			}
			child, err := a.owner().Hire(cmd.Context(), args[0], req)
			if err != nil {
				return err
			}
			return a.show(child, func() {
				a.say("Hired %s, %s: %s.\nid    %s", child.Name, child.State, describeGrant(child.Grant), child.ID)
				if a.sayFiles(child.Files); child.Challenge != nil {
					a.say("\nServe this line at %s\n  %s\nThe child's first round then proves and scans its server: surety child check %s",
						child.Challenge.URL, child.Challenge.Content, child.ID)
				}
			})
		},
	}
	f := cmd.Flags()
	f.StringSliceVar(&req.Tools, "tools", nil, "the tools that it may call, or * for all that the parent may hand down (default: none)")
	f.StringVar(&req.Scope.Category, "category", "", "the category of work that it is for (default: any)")
	f.IntVar(&req.Rate, "rate", 0, "its calls a minute (default: the most that the parent may give)")
	f.Var(&budget, "budget", "its harm budget (default: an equal part of the children's)")
	f.StringVar(&req.MCPURL, "mcp-url", "", "`URL` of its MCP server, if it has one")
	f.Float64Var(&req.Days, "days", 365, "how long it is hired for")
	f.IntVar(&own.Max, "children", 0, "how many children it may hire in turn")
	f.IntVar(&own.Depth, "depth", 0, "with --children: how many generations (default 1)")
	f.Var(&ownBudget, "children-budget", "with --children: the part of its budget that is theirs")
	return cmd
}

func (a *app) childDismiss() *cobra.Command {
	var as, reason string
	cmd := &cobra.Command{
		Use: "dismiss CHILD --as ANCESTOR", Short: "Revoke a descendant and all beneath it, by an ancestor's key", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			changed, err := a.owner().Dismiss(cmd.Context(), as, args[0], reason)
			if err != nil {
				return err
			}
			return a.show(changed, func() { a.say("%s is %s.\n%s", args[0], changed.Status, spread(changed.Holders)) })
		},
	}
	cmd.Flags().StringVar(&as, "as", "", "the `ANCESTOR` that signs: its name, id or agent's file")
	cmd.Flags().StringVar(&reason, "reason", "", "why; every node will see this")
	_ = cmd.MarkFlagRequired("as") // it fails only for a flag that is not there
	return cmd
}

func describeGrant(g mandate.Grant) string {
	var parts []string
	if g.Budget != nil { // a root has only what it hands down
		parts = []string{cmp.Or(g.Scope.Category, "any") + " work", "tools " + cmp.Or(strings.Join(g.Tools, ","), "none"),
			fmt.Sprintf("%d calls a minute", g.Rate), "budget " + g.Budget.String()}
	}
	if c := g.Children; c != nil {
		parts = append(parts, fmt.Sprintf("up to %d children sharing %s", c.Max, c.Budget))
	}
	return strings.Join(parts, "; ")
}

func (a *app) showFamily(v family.View, err error) error {
	if err != nil {
		return err
	}
	var rows [][]string
	var notes []string
	add := func(depth int, m family.Member) {
		state := string(m.Supervision.State)
		if m.Status == trust.Revoked && m.Supervision.State == supervision.Trusted {
			state = "" // its home has yet to wind it up
		}
		rows = append(rows, []string{strings.Repeat("  ", depth) + m.Name, string(m.Status), state, cmp.Or(m.Lapse, describeGrant(m.Grant))})
		if s := m.Supervision; s.State.Suspect() {
			notes = append(notes, fmt.Sprintf("%s is %s since %s: %s.", m.Name, s.State, s.Since.Format(time.DateTime), s.Reason))
		}
	}
	for depth, m := range append(v.Ancestors, v.Agent) {
		add(depth, m)
	}
	for _, m := range v.Children {
		add(len(v.Ancestors)+1, m)
	}
	return verdict(a.show(v, func() {
		a.table([]string{"agent", "status", "supervision", "grant"}, rows)
		for _, note := range notes {
			a.say("%s", note)
		}
		if f := v.File; f != nil && v.Agent.Status != trust.Revoked {
			a.say("Its last round had %d canaries, %d wrong. The next is due at %s.", f.Last.Canaries, f.Last.Wrong, f.Due.Format(time.DateTime))
			if f.Trouble != "" {
				a.say("It was not held in full: %s", f.Trouble)
			}
		}
	}), notes == nil)
}
