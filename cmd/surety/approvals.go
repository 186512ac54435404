package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway"
	"github.com/surety-network/surety/gateway/approvals"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
)

const approvalsPath = "/v1/admin/approvals"

func (a *app) approvalsCommand() *cobra.Command {
	var after, allowancesAfter string
	cmd := &cobra.Command{
		Use: "approvals", Short: "See and answer the calls that wait for you", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.listApprovals(cmd.Context(), after, allowancesAfter)
		},
	}
	list := &cobra.Command{Use: "list", Short: "List the calls that wait, and what you have allowed in advance, 200 at a time", Args: cobra.NoArgs, RunE: cmd.RunE}
	for _, lister := range []*cobra.Command{cmd, list} {
		lister.Flags().StringVar(&after, "after", "", "list the calls after this `PLACE`, which the page before gives")
		lister.Flags().StringVar(&allowancesAfter, "allowances-after", "", "list the allowances after this `PLACE`")
	}
	cmd.AddCommand(list)
	cmd.AddCommand(&cobra.Command{
		Use: "show ID", Short: "Show a call with all its arguments", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.showApproval(cmd.Context(), args[0]) },
	})

	yes, no := &api.Decision{Verdict: gateway.Approve}, &api.Decision{Verdict: gateway.Deny}
	approve := a.decisionCommand("approve ID", "Let a call run, once and with exactly its arguments", yes)
	approve.Flags().IntVar(&yes.More, "more", 0, "also allow the next `N` calls of this tool")
	approve.Flags().BoolVar(&yes.Always, "always", false, "allow this tool until its definition changes")
	approve.MarkFlagsMutuallyExclusive("more", "always")
	deny := a.decisionCommand("deny ID", "Refuse a call, cancel a delayed one, or end an allowance", no)
	deny.Aliases = []string{"cancel"}
	deny.Flags().StringVar(&no.Note, "reason", "", "what the agent is told")
	cmd.AddCommand(approve, deny)
	return a.withNode(cmd)
}

func (a *app) decisionCommand(use, short string, d *api.Decision) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			made, err := client.Post[api.Decision](cmd.Context(), a.node(), approvalsPath+"/"+url.PathEscape(args[0]), d)
			if err != nil {
				return err
			}
			return a.show(made, func() {
				switch {
				case made.Always:
					a.say("%s is approved, and so is its tool until it changes. `surety approvals` lists the allowance.", args[0])
				case made.More > 0:
					a.say("%s is approved, with %d more calls of its tool.", args[0], made.More)
				default:
					a.say("%s is %s.", args[0], made.Verdict)
				}
			})
		},
	}
}

func (a *app) listApprovals(ctx context.Context, after, allowancesAfter string) error {
	query := url.Values{"after": {after}, "allowances_after": {allowancesAfter}}
	queue, err := client.Get[gateway.Queue](ctx, a.node(), approvalsPath+"?"+query.Encode())
	if err != nil {
		return err
	}
	return a.show(queue, func() {
		var requests, allowances [][]string
		for _, r := range queue.Requests {
			arguments := cmp.Or(string(r.Arguments), "(see show)")
			if text := []rune(arguments); len(text) > 50 {
				arguments = string(text[:47]) + "..."
			}
			if r.Delayed() && r.State == approvals.Pending {
				r.State = approvals.State("goes out at " + r.Release.Local().Format(time.TimeOnly))
			}
			requests = append(requests, []string{r.ID, string(r.State), r.Server, r.Tool, arguments, cmp.Or(r.Cause, r.Reason)})
		}
		for _, al := range queue.Allowances {
			left := "always"
			if !al.Always {
				left = fmt.Sprintf("%d calls, until %s", al.Left, al.Expires.Local().Format(time.DateTime))
			}
			allowances = append(allowances, []string{al.ID, al.Server, al.Tool, left})
		}
		if requests == nil {
			a.say("No call waits for you.")
		} else {
			a.table([]string{"id", "state", "server", "tool", "arguments", "because"}, requests)
			a.sayMore("approvals --after", queue.Next)
			a.say("\nNext: surety approvals show|approve|deny ID")
		}
		if allowances != nil {
			a.say("\nAllowed in advance (`surety approvals deny ID` ends one):")
			a.table([]string{"id", "server", "tool", "allows"}, allowances)
			a.sayMore("approvals --allowances-after", queue.NextAllowances)
		}
	})
}

// sayMore names the command that gives a list's next page, if it has one.
func (a *app) sayMore(command, next string) {
	if next != "" {
		a.say("More: surety %s %s%s", command, shellWord(next), a.nodeFlags())
	}
}

func (a *app) showApproval(ctx context.Context, id string) error {
	r, err := client.Get[approvals.Request](ctx, a.node(), approvalsPath+"/"+url.PathEscape(id))
	if err != nil {
		return err
	}
	return a.show(r, func() {
		_ = r.Arguments.Indent(jsontext.WithIndent("  ")) // or they are shown as they came
		a.say("%s until %s\nserver   %s\ntool     %q (%s)", r.State, r.Expires.Local().Format(time.DateTime), r.Server, r.Tool, r.Class)
		if r.Delayed() && r.State == approvals.Pending {
			a.say("goes out at %s, unless you deny it", r.Release.Local().Format(time.DateTime))
		}
		if r.Caller != "" {
			a.say("agent    %s", r.Caller)
		}
		a.say("because  %s\n\n%s\n", cmp.Or(r.Cause, r.Reason), cmp.Or(string(r.Arguments), "(no arguments)"))
		further := " [--more N | --always]"
		if r.Strict {
			further = ""
		}
		a.say("surety approvals approve %s%s%s\nsurety approvals deny %[1]s%[2]s [--reason TEXT]", r.ID, a.nodeFlags(), further)
	})
}
