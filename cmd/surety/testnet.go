package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/testnet"
	"github.com/surety-network/surety/testnet/bench"
	"github.com/surety-network/surety/testnet/scenario"
)

func (a *app) testnetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "testnet", Short: "Run a network of real nodes on this machine", Args: cobra.NoArgs}
	cmd.AddCommand(
		a.playCommand("run SCENARIO", "Play a scenario and check its claims", scenario.All(), cobra.ExactArgs(1)),
		a.playCommand("bench [NAME]...", "Measure the network and check its targets", bench.All(), cobra.ArbitraryArgs))
	return cmd
}

// playCommand plays the scenarios that its arguments name, or all.
func (a *app) playCommand(use, short string, all []testnet.Scenario, args cobra.PositionalArgs) *cobra.Command {
	var stage testnet.Stage
	cmd := &cobra.Command{Use: use, Short: short, Long: short + ". Exit status 1 if one fails.\n", Args: args}
	for _, s := range all {
		cmd.ValidArgs = append(cmd.ValidArgs, s.Name)
		cmd.Long += fmt.Sprintf("\n  %-12s %s", s.Name, s.Summary)
	}
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		for _, name := range names {
			if !slices.Contains(cmd.ValidArgs, name) {
				return fmt.Errorf("there is no %q: choose from %s", name, strings.Join(cmd.ValidArgs, ", "))
			}
		}
		chosen := slices.DeleteFunc(all, func(s testnet.Scenario) bool { return len(names) > 0 && !slices.Contains(names, s.Name) })
		return a.play(cmd.Context(), chosen, stage)
	}
	cmd.Flags().Uint64Var(&stage.Seed, "seed", 1, "seed of the random choices")
	cmd.Flags().IntVar(&stage.Seeds, "seeds", 0, "how many seeds or runs to take for statistics (default: as many as the claims need)")
	return cmd
}

// play runs scenarios until one cannot be played to its end, and prints their claims.
func (a *app) play(ctx context.Context, scenarios []testnet.Scenario, stage testnet.Stage) (err error) {
	if stage.Seeds < 0 {
		return errors.New("--seeds cannot be negative")
	}
	if stage, err = a.dress(stage); err != nil {
		return err
	}
	var result struct {
		Claims []testnet.Claim `json:"claims"`
	}
	for i := 0; i < len(scenarios) && err == nil; i++ {
		var claims []testnet.Claim
		claims, err = scenarios[i].Run(ctx, stage)
		result.Claims = append(result.Claims, claims...)
	}
	failed := len(slices.DeleteFunc(slices.Clone(result.Claims), func(c testnet.Claim) bool { return c.Held }))
	if err != nil && failed == 0 {
		return err
	} else if err != nil {
		a.log.Error("the scenario ended early", "cause", err)
	}
	err = a.show(result, func() { a.say("%d of %d claims held.", len(result.Claims)-failed, len(result.Claims)) })
	return verdict(failed == 0, err)
}

// dress gives a stage this program and its output.
func (a *app) dress(stage testnet.Stage) (_ testnet.Stage, err error) {
	if a.level <= slog.LevelDebug {
		stage.Log = a.log
	}
	if !a.json {
		stage.Narrate = func(step string) { a.say("%s", step) }
		stage.Report = func(c testnet.Claim) {
			a.say("  %s  %s: %s", map[bool]string{true: "held  ", false: "FAILED"}[c.Held], c.Name, c.Measured)
		}
	}
	stage.Program, err = os.Executable()
	return stage, err
}
