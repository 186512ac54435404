package main

import (
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node/client"
)

// withNode gives a command, and those beneath it, the flags that choose a node.
func (a *app) withNode(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().StringVar(&a.nodeURL, "node", "", "`URL` of the node to use (default: the one of the data folder)")
	cmd.PersistentFlags().StringVar(&a.token, "token", "", "bearer `TOKEN` for --node; SURETY_TOKEN keeps it out of the process list")
	return cmd
}

// node returns the node that the flags chose.
func (a *app) node() *client.Client {
	if a.nodeURL == "" {
		return client.Local(a.dir)
	}
	return client.Remote(a.nodeURL, a.token)
}

func (a *app) owner() client.Owner { return client.Owner{Dir: a.dir, Node: a.node()} }
