package main

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/exchange/directory"
	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/p2p"
)

func (a *app) networkCommands() []*cobra.Command {
	return []*cobra.Command{a.withNode(a.peersCommand()), a.withNode(a.feedCommand()), a.withNode(a.leaveCommand())}
}

func (a *app) peersCommand() *cobra.Command {
	var filter directory.Filter
	var search bool
	var from int
	cmd := &cobra.Command{
		Use: "peers", Short: "List the nodes of the network", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var list api.Orchestrators
			if search {
				list, err = client.Post[api.Orchestrators](cmd.Context(), a.node(), "/v1/admin/search", filter)
			} else {
				query := url.Values{"category": {filter.Category}, "field_version": {filter.Pack}, "from": {strconv.Itoa(from)}}
				list, err = client.Get[api.Orchestrators](cmd.Context(), a.node(), "/v1/orchestrators?"+query.Encode())
			}
			if err != nil {
				return err
			}
			return a.show(list, func() {
				a.printPeers(list.Orchestrators)
				if next := from + len(list.Orchestrators); next < list.Total {
					a.say("%d more: add --from %d", list.Total-next, next)
				}
			})
		},
	}
	cmd.Flags().StringVar(&filter.Category, "category", "", "only nodes that claim this kind of task")
	cmd.Flags().StringVar(&filter.Pack, "pack-version", "", "only nodes that claim the task pack with this `CID`")
	cmd.Flags().IntVar(&from, "from", 0, "how many nodes to pass over; a page has 1,000")
	cmd.Flags().BoolVar(&search, "search", false, "look them up in Kademlia, in place of the cards already held")
	return cmd
}

func (a *app) printPeers(list []directory.Listing) {
	if len(list) == 0 {
		a.say("No nodes are listed here.")
		return
	}
	var rows [][]string
	for _, l := range list {
		checks := []string{"signature"}
		if l.Verified.Domain {
			checks = append(checks, "domain")
		}
		if l.Self {
			checks = []string{"this node"}
		} else if l.Verified.Reachable {
			checks = append(checks, "reachable")
		}
		rows = append(rows, []string{string(l.ID), string(l.Verified.Status), strings.Join(checks, ", "), l.Claimed.Name, l.Claimed.URL})
	}
	a.table([]string{"id", "feed", "verified", "claimed name", "claimed url"}, rows)
}

func (a *app) feedCommand() *cobra.Command {
	var from uint64
	cmd := &cobra.Command{
		Use: "feed", Short: "Show the node's public feed, 200 entries at a time", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			page, err := client.Get[api.FeedPage](cmd.Context(), a.node(), fmt.Sprint("/v1/admin/feed?from=", from))
			if err != nil {
				return err
			}
			return a.show(page, func() {
				var rows [][]string
				for _, e := range page.Entries {
					at := time.Unix(e.Time, 0).UTC().Format(time.DateTime)
					rows = append(rows, []string{strconv.FormatUint(e.Index, 10), at, string(e.Kind), e.Subject, cmp.Or(e.Name, e.Reason, string(e.CID))})
				}
				a.table([]string{"index", "time (utc)", "kind", "subject", "detail"}, rows)
				if next := from + uint64(len(rows)); next < page.Size {
					a.say("%d more: surety feed --from %d", page.Size-next, next)
				}
			})
		},
	}
	cmd.Flags().Uint64Var(&from, "from", 0, "`INDEX` of the first entry")
	return cmd
}

func (a *app) leaveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "leave", Short: "Withdraw the node's card and leave the network", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			holders, err := client.Post[p2p.Holders](cmd.Context(), a.node(), "/v1/admin/leave", nil)
			if err != nil {
				return err
			}
			return a.show(holders, func() {
				a.say("The node has left, and %d peers have taken the withdrawal of its card. Its agents will turn stale elsewhere.", holders.Holding)
				a.say("To return, start it with --join or --listen.")
			})
		},
	}
}
