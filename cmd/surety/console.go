package main

import (
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/oauth"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/console"
)

func (a *app) consoleCommand() *cobra.Command {
	var noBrowser bool
	cmd := &cobra.Command{
		Use: "console", Short: "Open the web console, signed in", Args: cobra.NoArgs,
		Long: `Open the web console with a link that signs one browser in, within five minutes.

When no ` + "`surety node`" + ` runs, this command serves the console itself until it is interrupted.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			node, browse := a.node(), !noBrowser && !a.json
			link, err := client.Post[console.Link](cmd.Context(), node, console.LinksPath, nil)
			if err != nil {
				return err
			}
			if node.Remote {
				link.URL = link.At(node.URL)
			}
			if link.URL != "" {
				return a.openLink(link, browse, "")
			}
			return console.Serve(cmd.Context(), node, func(own console.Link) error {
				own.RemoteURL = link.RemoteURL
				return a.openLink(own, browse, " The console is served until you press Ctrl-C.")
			})
		},
	}
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return a.withNode(cmd)
}

func (a *app) openLink(link console.Link, browse bool, note string) error {
	if browse {
		if err := oauth.OpenBrowser(link.URL); err != nil {
			a.log.Warn("cannot start a browser: open the link yourself", "cause", err)
		}
	}
	return a.show(link, func() {
		a.say("%s", link.URL)
		if link.RemoteURL != "" && link.RemoteURL != link.URL {
			a.say("or, from another machine: %s", link.RemoteURL)
		}
		a.say("The link signs one browser in, within five minutes.%s", note)
	})
}
