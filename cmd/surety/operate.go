package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/backup"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/doctor"
)

func (a *app) operateCommands() []*cobra.Command {
	asking := func(use, short string, run func(context.Context) error) *cobra.Command {
		return a.withNode(&cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, PreRunE: a.needFolder,
			RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context()) }})
	}
	return []*cobra.Command{
		asking("status", "Show the node's identity, peers and state", a.status),
		asking("doctor", "Check reachability, clock, disk and keys", a.doctor),
		asking("fsck", "Check everything in the store", a.fsck),
		a.withNode(&cobra.Command{
			Use: "backup FILE", Short: "Save the data folder, keys included, while the node runs", Args: cobra.ExactArgs(1), PreRunE: a.needFolder,
			RunE: func(cmd *cobra.Command, args []string) error { return a.backup(cmd.Context(), args[0]) },
		}),
		{
			Use: "restore FILE", Short: "Make a data folder from a backup", Args: cobra.ExactArgs(1),
			RunE: func(_ *cobra.Command, args []string) error { return a.restore(args[0]) },
		},
	}
}

func (a *app) status(ctx context.Context) error {
	h, err := client.Get[api.Health](ctx, a.node(), "/health")
	if err != nil {
		return err
	}
	err = a.show(h, func() {
		a.say("node   %s", h.DID)
		if h.OnDemand {
			a.say("state  not running: gates and commands start it when they need it, and `surety node` keeps it up")
		} else {
			a.say("api    %s\npeers  %d, reachability %s", h.URL, h.Peers, h.Reachability)
		}
		a.say("feeds  %d held, its own of length %d; strangers' take %d of %d MiB", h.Feeds, h.FeedSize, h.Used>>20, h.Pool>>20)
		for _, addr := range h.Addrs {
			a.say("join   %s", addr)
		}
		if h.Hint != "" && !h.OnDemand {
			a.say("note   %s", h.Hint)
		}
		if h.Hold != "" {
			a.say("HOLD   %s", h.Hold)
		}
	})
	return verdict(err, h.Hold == "")
}

func (a *app) doctor(ctx context.Context) error {
	d, err := client.Get[api.Diagnosis](ctx, a.node(), "/v1/admin/doctor")
	if err != nil {
		return err
	}
	err = a.show(d, func() {
		for _, f := range d.Findings {
			a.say("%-4s %-13s %s", map[bool]string{true: "ok", false: "FIX"}[f.OK], f.Check, f.Detail)
		}
	})
	return verdict(err, !slices.ContainsFunc(d.Findings, func(f doctor.Finding) bool { return !f.OK }))
}

func (a *app) fsck(ctx context.Context) error {
	c, err := client.Get[api.Checked](ctx, a.node(), "/v1/admin/fsck")
	if err != nil {
		return err
	}
	err = a.show(c, func() {
		for _, fault := range c.Faults {
			a.say("%s", fault)
		}
		a.say("Read %d keys, and found %d faults.", c.Keys, len(c.Faults))
		if !c.OK {
			a.say("Restore a backup to a new folder: the node takes its feed, and others', back from its peers.")
		}
	})
	return verdict(err, c.OK)
}

type moved struct {
	File string `json:"file"`
	Dir  string `json:"dir,omitzero"`
}

func (a *app) backup(ctx context.Context, file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s exists, and a backup replaces no file: give another name", file)
	}
	if _, err := os.Stat(filepath.Dir(file)); err != nil {
		return err
	}
	body, err := a.node().Open(ctx, api.BackupPath)
	if err != nil {
		return err
	}
	defer body.Close()
	if err := atomic.WriteFile(file, body); err != nil {
		return err
	}
	return a.show(moved{File: file}, func() { a.say("Wrote %s. It holds the node's keys, so keep it as safe as them.", file) })
}

func (a *app) restore(file string) error {
	if err := backup.Restore(file, a.dir); err != nil {
		return err
	}
	return a.show(moved{file, a.dir}, func() {
		a.say("Restored %s. Make sure that the old node is gone, then start `surety node`.", a.dir)
		a.say("It starts a new journal and counts current budgets as spent. If it had peers, it signs nothing until one has given back its feed.")
	})
}
