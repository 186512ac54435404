package main

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/trust/scan"
)

const toolsPath = "/v1/admin/tools"

func (a *app) toolsCommand() *cobra.Command {
	var after string
	cmd := &cobra.Command{
		Use: "tools", Short: "Review pinned tools: changes, findings, classes and freezes", Args: cobra.NoArgs,
		Long: "Review pinned tools: changes, findings, classes and freezes.\n\nSERVER is a name that `surety tools` lists, or enough of its start.",
		RunE: func(cmd *cobra.Command, _ []string) error { return a.listPinned(cmd.Context(), after) },
	}
	cmd.Flags().StringVar(&after, "after", "", "list the servers after this `NAME`, 200 at a time")
	view := func(use, short string, text func(pins.View)) {
		cmd.AddCommand(&cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error {
				v, err := client.Get[pins.View](cmd.Context(), a.node(), toolsPath+"/"+url.PathEscape(args[0]))
				if err != nil {
					return err
				}
				return a.show(v, func() { text(v) })
			}})
	}
	view("show SERVER", "Show a server's tools, and the words that the scanner objects to", a.printPinned)
	view("diff SERVER", "Show what has changed since the tools were pinned", a.printDiffs)

	var shown string
	review := func(use, short string, args cobra.PositionalArgs) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Args: args,
			RunE: func(cmd *cobra.Command, args []string) error {
				return a.reviewPinned(cmd.Context(), args[0], pins.Review{Action: cmd.Name(), Tools: args[1:], Shown: shown})
			}}
		cmd.AddCommand(sub)
		return sub
	}
	review("accept SERVER [TOOL...]", "Pin the changed and new tools, or those named", cobra.MinimumNArgs(1)).
		Flags().StringVar(&shown, "shown", "", "accept only if nothing has changed since the diff that printed this `CODE`")
	review("trust SERVER TOOL...", "Overrule the scanner on a hidden tool, until it changes", cobra.MinimumNArgs(2))
	review("distrust SERVER TOOL...", "Let the scanner hide a tool again", cobra.MinimumNArgs(2))
	review("unfreeze SERVER", "Let a frozen server act again", cobra.ExactArgs(1))
	review("forget SERVER", "Drop a server's pins, so that its next listing is a first use", cobra.ExactArgs(1))
	cmd.AddCommand(&cobra.Command{
		Use: "class SERVER TOOL CLASS", Short: "Correct a tool's class: read, write, delete, send, pay or execute", Args: cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			class, err := scan.ParseClass(args[2])
			if err != nil {
				return err
			}
			return a.reviewPinned(cmd.Context(), args[0], pins.Review{Action: "class", Tools: args[1:2], Class: class})
		},
	})
	return a.withNode(cmd)
}

func (a *app) listPinned(ctx context.Context, after string) error {
	list, err := client.Get[api.PinnedServers](ctx, a.node(), toolsPath+"?after="+url.QueryEscape(after))
	if err != nil {
		return err
	}
	return a.show(list, func() {
		var rows [][]string
		for _, s := range list.Servers {
			rows = append(rows, []string{s.Name, strconv.Itoa(s.Pinned), strconv.Itoa(s.Waiting), strconv.Itoa(s.Hidden), cmp.Or(s.Frozen, "no")})
		}
		if rows == nil {
			a.say("No server has listed its tools through `surety gate` yet.")
			return
		}
		a.table([]string{"server", "pinned", "to review", "hidden", "frozen"}, rows)
		a.sayMore("tools --after", list.Next)
		a.say("\nNext: surety tools show SERVER")
	})
}

func (a *app) printPinned(v pins.View) {
	var rows [][]string
	for _, item := range v.Items {
		if item.Corrected {
			item.Class += " (corrected)"
		}
		rows = append(rows, []string{item.Name, string(item.Class), item.State})
	}
	a.say("%s", v.Name)
	a.table([]string{"tool", "class", "state"}, rows)
	for _, item := range v.Items {
		a.printObjections(item)
		if item.State == pins.StateHidden {
			a.say("  To use it all the same: surety tools trust %s %s%s", v.Name, shellWord(item.Name), a.nodeFlags())
		}
	}
	if v.Frozen != "" {
		a.say("\nActions are frozen: %s. To lift that: surety tools unfreeze %s%s", v.Frozen, v.Name, a.nodeFlags())
	}
	if v.Waiting > 0 {
		a.say("\nTo review the changes: surety tools diff %s%s", v.Name, a.nodeFlags())
	}
}

func (a *app) printObjections(item pins.Item) {
	if len(item.Findings) > 0 {
		a.say("\nThe scanner on %s:", item.Name)
	}
	for _, finding := range item.Findings {
		a.say("  %s", finding)
	}
}

func (a *app) printDiffs(v pins.View) {
	if v.Waiting == 0 {
		a.say("No tool of %s waits for review.", v.Name)
		return
	}
	for _, item := range v.Items {
		if item.Diff != "" {
			a.say("%s (%s, %s)\n%s", item.Name, item.Class, item.State, strings.TrimSuffix(item.Diff, "\n"))
			a.printObjections(item)
			a.say("")
		}
	}
	a.say("To accept exactly this: surety tools accept %s --shown %s%s", v.Name, v.Shown, a.nodeFlags())
}

func (a *app) reviewPinned(ctx context.Context, server string, review pins.Review) error {
	done, err := client.Post[api.Reviewed](ctx, a.node(), toolsPath+"/"+url.PathEscape(server), review)
	if err != nil {
		return err
	}
	return a.show(done, func() {
		for _, note := range done.Notes {
			a.say("%s: %s", cmp.Or(note.Tool, server), note.What)
		}
		if len(done.Notes) == 0 {
			a.say("Nothing needed to change.")
		}
	})
}
