package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// explainMistakes makes every command answer a wrong command line with what would be right.
// Left to cobra, a group such as `surety agent` takes any word, prints its help and exits 0.
func explainMistakes(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		explainMistakes(sub)
	}
	cmd.SetFlagErrorFunc(flagMistake)
	if !cmd.Runnable() {
		cmd.Args, cmd.RunE = needCommand, needCommand
	} else if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			switch err := check(cmd, args); {
			case err == nil:
				return nil
			case cmd.HasSubCommands() && len(args) > 0:
				return needCommand(cmd, args)
			case strings.HasPrefix(err.Error(), "unknown command"):
				return fmt.Errorf("%q is not expected here\nUsage: %s", args[0], cmd.UseLine())
			default:
				return fmt.Errorf("%w\nUsage: %s", err, cmd.UseLine())
			}
		}
	}
}

// needCommand shows a group's help or, given a word that is none of its commands, those that may be meant.
func needCommand(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		return pflag.ErrHelp
	}
	meant := commandsNamed(group.Root(), args[0])
	if group.SuggestionsMinimumDistance = 2; len(meant) == 0 {
		for _, name := range group.SuggestionsFor(args[0]) {
			meant = append(meant, group.CommandPath()+" "+name)
		}
	}
	hint := "see `" + group.CommandPath() + " --help`"
	if group.Flags().Lookup(args[0]) != nil {
		hint = "try `" + group.CommandPath() + " --" + args[0] + "`"
	} else if len(meant) > 0 && len(meant) <= 2 {
		hint = "try `" + strings.Join(meant, "` or `") + "`"
	}
	return fmt.Errorf("unknown command %q for `%s`: %s", args[0], group.CommandPath(), hint)
}

// commandsNamed returns the paths of the commands of a name, at any depth.
func commandsNamed(cmd *cobra.Command, name string) (paths []string) {
	if cmd.Name() == name {
		paths = []string{cmd.CommandPath()}
	}
	for _, sub := range cmd.Commands() {
		paths = slices.Concat(paths, commandsNamed(sub, name))
	}
	return paths
}

func flagMistake(cmd *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s: %w", bad.GetFlag().Name, wrongValue(err))
	}
	return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
}
