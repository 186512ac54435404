package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/surety-network/surety/node/client"
	"github.com/surety-network/surety/node/keys"
	"github.com/surety-network/surety/node/lifecycle"
)

func (a *app) keyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "key", Short: "Change the key of the node or of an agent"}
	cmd.AddCommand(a.rotateCommand(false), a.rotateCommand(true))
	return a.withNode(cmd)
}

func (a *app) rotateCommand(recovery bool) *cobra.Command {
	var (
		req             = lifecycle.NodeRotation{Recover: recovery}
		agent, seedFile string
		cut             uint64
	)
	cmd := &cobra.Command{
		Use: "rotate [AGENT]", Short: "Replace a signing key; what it has signed still verifies", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flags().Changed("cut") {
				req.Cut = &cut
			}
			if len(args) > 0 {
				agent = args[0]
			}
			var rotated lifecycle.Rotated
			switch {
			case agent == "":
				rotated, err = a.rotateNode(cmd.Context(), req, cmp.Or(seedFile, keys.RecoveryPath(a.dir)))
			case seedFile != "" || req.Cut != nil:
				err = errors.New("--seed and --cut are for the node's key; an agent's seed is in its owner's file")
			default:
				rotated, err = a.owner().Rotate(cmd.Context(), agent, recovery)
			}
			if err != nil {
				return err
			}
			return a.show(rotated, func() {
				a.say("The signing key is now %s\n%s", rotated.KeyID, spread(rotated.Holders))
				if rotated.OwnerToken != "" {
					a.say("The owner's token is now %s", rotated.OwnerToken)
				}
			})
		},
	}
	cmd.Flags().StringVar(&agent, "agent", "", "the `AGENT` whose key to change, in place of the node's")
	cmd.Flags().StringVar(&seedFile, "seed", "", "`FILE` with the node's recovery seed (default: recovery.key in the data folder)")
	if recovery {
		cmd.Use, cmd.Short = "recover [AGENT]", "Take an identity back after a theft, a fork or a lost key"
		cmd.Flags().BoolVar(&req.Stolen, "stolen", false, "also void the revocations that only the thief's branch holds")
		cmd.Flags().Uint64Var(&cut, "cut", 0, "keep only the first `N` entries of the node's feed; see surety feed")
	}
	return cmd
}

func (a *app) rotateNode(ctx context.Context, req lifecycle.NodeRotation, seedFile string) (rotated lifecycle.Rotated, err error) {
	if req.Seed, err = keys.Read(seedFile); errors.Is(err, fs.ErrNotExist) {
		return rotated, fmt.Errorf("this needs the node's recovery seed: give --seed FILE (%w)", err)
	} else if err != nil {
		return rotated, err
	}
	return client.Post[lifecycle.Rotated](ctx, a.node(), "/v1/admin/rotate", req)
}
