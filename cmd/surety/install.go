package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/install"
)

const builtInTools = "A client's built-in tools, such as its own shell and file tools, do not pass the gate. " +
	"Neither do the connectors, extensions and plugins that are set up outside these files."

type installFlags struct {
	clients, files []string
	dryRun, yes    bool
}

func (a *app) installCommand() *cobra.Command {
	return a.configCommand(&cobra.Command{
		Use:   "install",
		Short: "Put the gate in front of your clients' MCP servers",
		Long: `Find the configurations of Claude Desktop, Claude Code, Cursor and VS Code, show the
change, and start each server through the gate. Comments stay, and each file gets a backup.

` + builtInTools,
	}, func(g install.Gate) install.Edit { return g.Wrap }, builtInTools)
}

func (a *app) uninstallCommand() *cobra.Command {
	return a.configCommand(&cobra.Command{
		Use:   "uninstall",
		Short: "Take the gate out of your clients' configurations",
	}, func(g install.Gate) install.Edit { return g.Unwrap }, "Pins, budgets and the journal stay in the data folder.")
}

// configCommand makes a command that edits every server's entry.
func (a *app) configCommand(cmd *cobra.Command, edit func(install.Gate) install.Edit, note string) *cobra.Command {
	var flags installFlags
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(*cobra.Command, []string) error {
		gate, err := a.gateProgram()
		if err != nil {
			return err
		}
		configs, err := flags.configs()
		if err != nil {
			return err
		}
		var plans []*install.Plan
		for _, c := range configs {
			plans = append(plans, install.Prepare(c, edit(gate)))
		}
		return a.applyPlans(plans, flags, note)
	}
	f := cmd.Flags()
	f.StringSliceVar(&flags.clients, "client", nil, "only this `CLIENT`: "+strings.Join(install.Clients(), ", "))
	f.StringArrayVar(&flags.files, "config", nil, "only this configuration `FILE`, of any client; repeatable")
	f.BoolVar(&flags.dryRun, "dry-run", false, "show the change and write nothing")
	f.BoolVarP(&flags.yes, "yes", "y", false, "do not ask in a terminal")
	return cmd
}

func (f installFlags) configs() (configs []install.Config, err error) {
	if f.files == nil {
		if configs, err = install.Find(f.clients); err == nil && configs == nil {
			err = errors.New("found no configuration of Claude Desktop, Claude Code, Cursor or VS Code: name one with --config FILE")
		}
	}
	for _, path := range f.files {
		configs = append(configs, install.Config{Path: path})
	}
	return configs, err
}

// gateProgram returns this program by the path that it was called by, which outlasts an upgrade that moves a link.
func (a *app) gateProgram() (g install.Gate, err error) {
	if usual, _ := defaultDir(); usual != a.dir {
		g.Flags = []string{"--dir", a.dir}
	}
	if g.Program, err = exec.LookPath(os.Args[0]); err != nil {
		g.Program, err = os.Executable()
	}
	if err == nil {
		g.Program, err = filepath.Abs(g.Program)
	}
	return g, err
}

func (a *app) applyPlans(plans []*install.Plan, flags installFlags, note string) error {
	if !a.json {
		for _, p := range plans {
			a.printPlan(p)
		}
	}
	changes := slices.ContainsFunc(plans, (*install.Plan).Changes)
	apply := changes && !flags.dryRun && (flags.yes || a.json || confirmed("Make these changes?"))
	var problems error
	for _, p := range plans {
		if apply {
			p.Apply()
		}
		if p.Problem != "" {
			problems = errors.Join(problems, fmt.Errorf("%s is untouched: %s", p.Path, p.Problem))
		}
	}
	result := struct {
		Applied bool            `json:"applied"`
		Files   []*install.Plan `json:"files"`
		Note    string          `json:"note"`
	}{apply, plans, note}
	return errors.Join(problems, a.show(result, func() {
		for _, p := range plans {
			if p.Backup != "" && p.Problem == "" {
				a.say("Changed %s. Its backup is %s.", p.Path, p.Backup)
			}
		}
		if apply {
			a.say("Restart the clients.")
		} else {
			a.say("Nothing was changed.")
		}
		a.say("%s", note)
	}))
}

func (a *app) printPlan(p *install.Plan) {
	if len(p.Servers) == 0 {
		return
	}
	a.say("%s (%s)", p.Path, cmp.Or(p.Client, "as named"))
	for _, s := range p.Servers {
		if s.Skipped != "" {
			a.say("  %s stays: %s", oneLine(s.Name), s.Skipped)
		} else {
			a.say("  %s\n    - %s\n    + %s", oneLine(s.Name), oneLine(s.Before), oneLine(s.After))
		}
	}
	if p.Shared && p.Changes() {
		a.say("  This file belongs to the project. Commit neither its backup nor a path of this machine.")
	}
	a.say("")
}

// confirmed asks in a terminal. Elsewhere nobody could answer, and the command itself is the consent.
func confirmed(question string) bool {
	if !isatty.IsTerminal(os.Stdin.Fd()) {
		return true
	}
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
