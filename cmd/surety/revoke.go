package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/lifecycle"
	"github.com/surety-network/surety/p2p"
)

func (a *app) statusCommands() []*cobra.Command {
	return []*cobra.Command{
		a.statusCommand("revoke", "revoked", "End an agent everywhere, for good"),
		a.statusCommand("suspend", "suspended", "Stop an agent everywhere, until it is reinstated"),
		a.statusCommand("reinstate", "active", "Lift your suspension of an agent"),
		a.warnCommand(),
	}
}

func (a *app) statusCommand(name, status, short string) *cobra.Command {
	change := lifecycle.Change{Status: status}
	var asIssuer bool
	cmd := &cobra.Command{
		Use: name + " AGENT|CID", Short: short, Args: cobra.ExactArgs(1),
		Long: short + `.

AGENT is a name, an id, a DID, or the path of an owner's file. With the owner's
file, the order is signed here and any node takes it (--node URL), even with the
agent's home node gone. Otherwise the home node acts as the issuer. A CID stands
for one credential.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			changed, err := a.owner().SetStatus(cmd.Context(), args[0], change, asIssuer)
			if err != nil {
				return err
			}
			return a.show(changed, func() {
				if changed.Reason != "" {
					changed.Reason = ": " + changed.Reason
				}
				a.say("%s is %s%s.\n%s", changed.ID, changed.Status, changed.Reason, spread(changed.Holders))
			})
		},
	}
	cmd.Flags().StringVar(&change.Reason, "reason", "", "why; every node will see this")
	cmd.Flags().BoolVar(&asIssuer, "as-issuer", false, "act as the agent's node even if the owner's file is here")
	return a.withNode(cmd)
}

func (a *app) warnCommand() *cobra.Command {
	var warning lifecycle.Warning
	cmd := &cobra.Command{
		Use: "warn AGENT|NODE", Short: "Publish a warning, which counts where a policy names this node", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			warning.Subject = args[0]
			holders, err := client.Post[p2p.Holders](cmd.Context(), a.node(), "/v1/admin/warnings", warning)
			if err != nil {
				return err
			}
			return a.show(holders, func() { a.say("Published. %s", spread(holders)) })
		},
	}
	cmd.Flags().StringVar(&warning.Reason, "reason", "", "why; every node will see this")
	cmd.Flags().BoolVar(&warning.Withdraw, "withdraw", false, "withdraw the warning")
	return a.withNode(cmd)
}

// spread says how far a change is known to have got.
func spread(h p2p.Holders) string {
	if h.Holding == 0 {
		return "No peer holds this yet. It is on the node's disk, and spreads when the node is running and connected."
	}
	return fmt.Sprintf("Held durably by %d of %d peers asked.", h.Holding, h.Asked)
}
