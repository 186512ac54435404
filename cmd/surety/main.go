// Command surety runs a Surety node and talks to it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
)

// errNo ends a command that has printed a negative verdict.
var errNo = errors.New("negative verdict")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	switch err := rootCommand().ExecuteContext(ctx); {
	case errors.Is(err, errNo):
		os.Exit(1)
	case err != nil:
		fmt.Fprintln(os.Stderr, "surety:", plain(err.Error()))
		os.Exit(2)
	}
}

func rootCommand() *cobra.Command {
	a := &app{out: os.Stdout}
	root := &cobra.Command{
		Use:   "surety",
		Short: "Decide whether an AI agent may act, and enforce it on every call",
		Long: `Surety is a peer-to-peer trust network for AI agents.

Every flag has a variable: --public-url is SURETY_PUBLIC_URL.
Exit status: 0 for yes, 1 for a negative verdict, 2 when surety could not tell.`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.prepare,
	}
	root.PersistentFlags().StringVar(&a.dir, "dir", "", "data folder (default: the system's place for application data)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	root.PersistentFlags().TextVar(&a.level, "log-level", a.level, "least `level` logged to stderr: debug, info, warn or error")
	root.PersistentFlags().BoolVar(&a.logJSON, "log-json", false, "log as JSON lines, in place of key=value")

	group := func(title string, lists ...[]*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range slices.Concat(lists...) {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Guard an MCP server:", a.gateCommands(), a.checkCommands())
	group("Own an agent:", []*cobra.Command{a.agentCommand(), a.keyCommand()}, a.statusCommands())
	group("Earn and limit autonomy:", a.examCommands(), a.mandateCommands(), a.lineageCommands(), a.moneyCommands())
	group("Let others' agents in:", a.exposeCommands(), a.verifyCommands())
	group("Run a node:", []*cobra.Command{a.nodeCommand(), a.consoleCommand()}, a.networkCommands(), a.operateCommands())
	group("Try it:", []*cobra.Command{a.testnetCommand(), a.reproduceCommand()})
	root.InitDefaultCompletionCmd()
	explainMistakes(root)
	return root
}
