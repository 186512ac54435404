package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node"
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
	if a.nodeURL != "" {
		return client.Remote(a.nodeURL, a.token)
	}
	a.noticed.Do(func() { // or a mistyped --dir looks like a node in which nothing has happened
		if usual, _ := defaultDir(); a.dir != usual && !a.hasNode() {
			a.log.Info("this folder holds no node, so it gets a new one", "dir", a.dir)
		}
	})
	return client.Local(a.dir)
}

// hasNode reports whether --node names a node, or the data folder holds one.
func (a *app) hasNode() bool {
	_, err := os.Stat(node.StorePath(a.dir))
	return a.nodeURL != "" || !errors.Is(err, fs.ErrNotExist)
}

// needFolder is for commands that would only seem to succeed on the new, empty node of a mistyped --dir.
func (a *app) needFolder(*cobra.Command, []string) error {
	if !a.hasNode() {
		return fmt.Errorf("%s holds no node: give --dir, or start one with `surety node`", a.dir)
	}
	return nil
}

func (a *app) owner() client.Owner { return client.Owner{Dir: a.dir, Node: a.node()} }
