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
	"github.com/surety-network/surety/testnet/scenario"
)

func (a *app) testnetCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "testnet", Short: "Run a network of real nodes on this machine", Args: cobra.NoArgs}
	cmd.AddCommand(a.playCommand("run SCENARIO", "Play a scenario and check its claims", scenario.All()))
	return cmd
}

// playCommand plays the scenario that its argument names.
func (a *app) playCommand(use, short string, all []testnet.Scenario) *cobra.Command {
	var stage testnet.Stage
	cmd := &cobra.Command{Use: use, Short: short, Long: short + ". Exit status 1 if one fails.\n", Args: cobra.ExactArgs(1)}
	for _, s := range all {
		cmd.ValidArgs = append(cmd.ValidArgs, s.Name)
		cmd.Long += fmt.Sprintf("\n  %-12s %s", s.Name, s.Summary)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		i := slices.Index(cmd.ValidArgs, args[0])
		if i < 0 {
			return fmt.Errorf("there is no %q: choose from %s", args[0], strings.Join(cmd.ValidArgs, ", "))
		}
		return a.play(cmd.Context(), all[i], stage)
	}
	cmd.Flags().Uint64Var(&stage.Seed, "seed", 1, "seed of the random choices")
	cmd.Flags().IntVar(&stage.Seeds, "seeds", 0, "how many seeds or runs to take for statistics (default: as many as the claims need)")
	return cmd
}

// play runs a scenario in a folder of its own, which it then removes.
func (a *app) play(ctx context.Context, s testnet.Scenario, stage testnet.Stage) (err error) {
	if stage.Seeds < 0 {
		return errors.New("--seeds cannot be negative")
	}
	if stage.Program, err = os.Executable(); err != nil {
		return err
	}
	if stage.Dir, err = os.MkdirTemp("", "surety-testnet-"); err != nil {
		return err
	}
	defer os.RemoveAll(stage.Dir)
	if a.level <= slog.LevelDebug {
		stage.Log = a.log
	}
	if !a.json {
		stage.Narrate = func(step string) { a.say("%s", step) }
		stage.Report = func(c testnet.Claim) {
			a.say("  %s  %s: %s", map[bool]string{true: "held  ", false: "FAILED"}[c.Held], c.Name, c.Measured)
		}
	}
	claims, err := s.Run(ctx, stage)
	failed := slices.DeleteFunc(slices.Clone(claims), func(c testnet.Claim) bool { return c.Held })
	if err != nil && len(failed) == 0 {
		return err
	} else if err != nil {
		a.log.Error("the scenario ended early", "cause", err)
	}
	result := struct {
		Claims []testnet.Claim `json:"claims"`
	}{claims}
	err = a.show(result, func() { a.say("%d of %d claims held.", len(claims)-len(failed), len(claims)) })
	if err == nil && len(failed) > 0 {
		err = errNo
	}
	return err
}
