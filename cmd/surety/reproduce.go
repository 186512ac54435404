package main

import (
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/scenario"
)

func (a *app) reproduceCommand() *cobra.Command {
	var stage testnet.Stage
	story := scenario.Reproduce()
	cmd := &cobra.Command{
		Use: "reproduce", Short: story.Summary, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.play(cmd, []testnet.Scenario{story}, stage) },
	}
	cmd.Flags().Uint64Var(&stage.Seed, "seed", 1, "seed of the random choices")
	return cmd
}
