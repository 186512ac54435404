package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node/api"
	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/stamps"
)

func (a *app) timestampsCommand() *cobra.Command {
	action := func(use, short string, args int, run func(context.Context, []string) error) *cobra.Command {
		return &cobra.Command{
			Use: use, Short: short, Args: cobra.MaximumNArgs(args),
			RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) },
		}
	}
	after := func(route string) func(context.Context, []string) error {
		return func(ctx context.Context, _ []string) error {
			if _, err := client.Post[struct{}](ctx, a.node(), route, nil); err != nil {
				return err
			}
			return a.listStamps(ctx, nil)
		}
	}
	var dir string
	export := action("export [ID]", "Write a stamped head, by default the newest, with its .ots file", 1, func(ctx context.Context, args []string) error {
		return a.exportStamp(ctx, args, dir)
	})
	export.Flags().StringVarP(&dir, "out", "o", ".", "the `FOLDER` to write to")
	cmd := action("timestamps", "List the OpenTimestamps proofs of the node's head", 0, a.listStamps)
	cmd.AddCommand(export,
		action("stamp", "Stamp the head now", 0, after("/v1/admin/anchor")),
		action("upgrade", "Collect the proofs that calendars have promised", 0, after("/v1/admin/anchor/upgrade")))
	return a.withNode(cmd)
}

func (a *app) stamps(ctx context.Context) (all []stamps.Record, err error) {
	for node, after := a.node(), ""; ; {
		page, err := client.Get[api.StampPage](ctx, node, "/v1/anchors?limit=1000&after="+url.QueryEscape(after))
		if all, after = append(all, page.Anchors...), page.Next; err != nil || after == "" {
			return all, err
		}
	}
}

func (a *app) listStamps(ctx context.Context, _ []string) error {
	all, err := a.stamps(ctx)
	if err != nil {
		return err
	}
	return a.show(api.StampPage{Anchors: all}, func() {
		var rows [][]string
		for _, r := range all {
			state := "promised by a calendar"
			if len(r.Anchors) > 0 {
				state = fmt.Sprint("Bitcoin block ", r.Anchors[0].Height)
			}
			rows = append(rows, []string{r.ID, strconv.FormatUint(r.Size, 10), state})
		}
		a.table([]string{"id", "feed entries", "proof"}, rows)
	})
}

func (a *app) exportStamp(ctx context.Context, ids []string, dir string) error {
	all, err := a.stamps(ctx)
	if err != nil {
		return err
	}
	if all = slices.DeleteFunc(all, func(r stamps.Record) bool { return len(ids) > 0 && r.ID != ids[0] }); len(all) == 0 {
		return errors.New("there is no such stamp: `surety timestamps` lists them, and `surety node --timestamps` makes them")
	}
	r := all[len(all)-1]
	path := filepath.Join(dir, "head-"+url.PathEscape(r.ID)+".txt")
	if err := errors.Join(os.WriteFile(path, []byte(r.Head), 0o644), os.WriteFile(path+".ots", r.Proof, 0o644)); err != nil {
		return err
	}
	return a.show(map[string]string{"head": path, "ots": path + ".ots"}, func() { a.say("Wrote %s and %[1]s.ots. Check them with: ots verify %[1]s.ots", path) })
}
