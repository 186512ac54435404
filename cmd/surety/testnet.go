package main

import (
	"bufio"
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

const maxTestnet = 200

func (a *app) testnetCommand() *cobra.Command {
	var size int
	var processes bool
	cmd := &cobra.Command{
		Use: "testnet", Short: "Run a network of real nodes on this machine", Args: cobra.NoArgs,
		Long: `Run a network of real nodes on loopback, play the story of one agent on it, and
stay up until interrupted. The nodes' folders are removed at the end.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if size < 1 || size > maxTestnet {
				return fmt.Errorf("--nodes must be from 1 to %d", maxTestnet)
			}
			stage, err := a.dress(cmd, testnet.Stage{Seed: 1})
			if err == nil {
				_, err = scenario.Tour(size, processes, a.host).Run(cmd.Context(), stage)
			}
			return err
		},
	}
	cmd.Flags().IntVar(&size, "nodes", 5, "how many nodes")
	cmd.Flags().BoolVar(&processes, "processes", false, "run each node as a process, which can be stopped and started by itself")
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
		return a.play(cmd, chosen, stage)
	}
	cmd.Flags().Uint64Var(&stage.Seed, "seed", 1, "seed of the random choices")
	cmd.Flags().IntVar(&stage.Seeds, "seeds", 0, "how many seeds or runs to take for statistics (default: as many as the claims need)")
	return cmd
}

// play runs scenarios until one cannot be played to its end, and prints their claims.
func (a *app) play(cmd *cobra.Command, scenarios []testnet.Scenario, stage testnet.Stage) (err error) {
	if stage.Seeds < 0 {
		return errors.New("--seeds cannot be negative")
	}
	if stage, err = a.dress(cmd, stage); err != nil {
		return err
	}
	var result struct {
		Claims []testnet.Claim `json:"claims"`
	}
	for i := 0; i < len(scenarios) && err == nil; i++ {
		var claims []testnet.Claim
		claims, err = scenarios[i].Run(cmd.Context(), stage)
		result.Claims = append(result.Claims, claims...)
	}
	failed := len(slices.DeleteFunc(slices.Clone(result.Claims), func(c testnet.Claim) bool { return c.Held }))
	if err != nil && failed == 0 {
		return err
	} else if err != nil {
		a.log.Error("the scenario ended early", "cause", err)
	}
	err = a.show(result, func() { a.say("%d of %d claims held.", len(result.Claims)-failed, len(result.Claims)) })
	return verdict(err, failed == 0)
}

// dress gives a stage this program and its output.
func (a *app) dress(cmd *cobra.Command, stage testnet.Stage) (_ testnet.Stage, err error) {
	if a.level <= slog.LevelDebug {
		stage.Log = a.log
	}
	if !a.json {
		stage.Narrate = func(step string) { a.say("%s", step) }
		stage.Report = func(c testnet.Claim) {
			a.say("  %s  %s: %s", map[bool]string{true: "held  ", false: "FAILED"}[c.Held], c.Name, c.Measured)
		}
	}
	if cmd.Flags().Changed("dir") {
		if stage.Under, err = a.dir, os.MkdirAll(a.dir, 0o700); err != nil {
			return stage, err
		}
	}
	stage.Program, err = os.Executable()
	return stage, err
}

// host prints the nodes and keeps them up, taking lines such as "stop B" from the terminal.
func (a *app) host(p *testnet.Play, c *testnet.Cluster) {
	testnet.Check(a.showNodes(c))
	p.Say("\nTry: surety peers --dir %s\nType stop, kill or start and a node's name. Ctrl-C ends the network.", c.Nodes[0].Config.Dir)
	lines := make(chan string)
	go func() {
		ignoreBackgroundReads()
		for in := bufio.NewScanner(os.Stdin); in.Scan(); {
			lines <- in.Text()
		}
	}()
	for {
		select {
		case <-p.Ctx.Done():
			return
		case line := <-lines:
			if err := c.Do(p.Ctx, line); err != nil {
				a.log.Error(err.Error())
			}
			testnet.Check(a.showNodes(c))
		}
	}
}

func (a *app) showNodes(c *testnet.Cluster) error {
	type row struct {
		Name string `json:"name"`
		Up   bool   `json:"up"`
		PID  int    `json:"pid,omitzero"`
		DID  string `json:"did"`
		URL  string `json:"url"`
		Addr string `json:"addr"`
		Dir  string `json:"dir"`
	}
	var result struct {
		Nodes []row `json:"nodes"`
	}
	var rows [][]string
	for _, n := range c.Nodes {
		result.Nodes = append(result.Nodes, row{n.Name, n.Up(), n.PID, n.DID, n.URL, n.Addr, n.Config.Dir})
		state := "up"
		if !n.Up() {
			state = "down"
		} else if n.PID != 0 {
			state = fmt.Sprint("pid ", n.PID)
		}
		rows = append(rows, []string{n.Name, state, n.URL, n.Addr})
	}
	return a.show(result, func() {
		a.say("")
		a.table([]string{"node", "state", "url", "join address"}, rows)
	})
}
