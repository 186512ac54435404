package main

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/gateway/pins"
	"github.com/surety-network/surety/gateway/survey"
)

func (a *app) surveyCommand() *cobra.Command {
	var cfg survey.Config
	cmd := &cobra.Command{
		Use:   "survey --registry URL",
		Short: "Count what the remote servers of an MCP registry offer",
		Long: `Connect once to each remote server in a registry and list its tools. No tool is called.
The counts that are printed name no server. The details go to a file that only you can
read, and the next survey compares with it.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cfg.Registry == "" {
				return errors.New("name the registry with --registry URL")
			}
			if cfg.Log = a.log; cfg.Details == "" {
				cfg.Details = filepath.Join(a.dir, "surveys", pins.URLName(cfg.Registry)+".json")
			}
			counts, err := survey.Run(cmd.Context(), cfg)
			if err != nil {
				return err
			}
			a.log.Info("the details name servers, so keep them private", "file", cfg.Details)
			return a.show(counts, func() { a.printSurvey(counts) })
		},
	}
	f := cmd.Flags()
	f.StringVar(&cfg.Registry, "registry", "", "the registry's base `URL`, without /v0.1/servers")
	f.StringVar(&cfg.Details, "details", "", "`FILE` for the details (default: under surveys in the data folder)")
	f.IntVar(&cfg.Sample, "max", 0, "visit an even sample of `N` servers, the same each time (default: all)")
	f.IntVar(&cfg.Concurrency, "concurrency", 4, "servers visited at once")
	f.DurationVar(&cfg.Timeout, "timeout", 20*time.Second, "how long each server may take")
	f.BoolVar(&cfg.AllowPrivate, "allow-private-targets", false, "also visit servers at private addresses or over plain http")
	return cmd
}

func (a *app) printSurvey(c survey.Counts) {
	var rows [][]string
	row := func(what string, n int) { rows = append(rows, []string{what, strconv.Itoa(n)}) }
	row("in the registry", c.Listed)
	row("with a remote address", c.Remote)
	row("surveyed", c.Surveyed)
	row("  reachable", c.Reachable)
	row("  need authorisation", c.Unauthorized)
	row("  unreachable", c.Unreachable)
	row("  skipped", c.Skipped)
	row("have a DID", c.HasDID)
	row("with findings", c.Blocked+c.Warned)
	row("  that block", c.Blocked)
	for _, rule := range slices.Sorted(maps.Keys(c.Rules)) {
		row("  by rule "+rule, c.Rules[rule])
	}
	row("compared with an earlier survey", c.Compared)
	row("  changed without a new version", c.Changed)
	a.table([]string{"servers", "count"}, rows)
	a.say("Tools scanned: %d.", c.Tools)
}
