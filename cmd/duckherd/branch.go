package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/query"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
)

func branchCommand() *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use:   "branch [create|drop NAME]",
		Short: "List, make or drop branches",
		Long: `A branch is a private, writable copy of the database. Work there with --branch NAME,
review that with duckherd diff, and bring it in with duckherd merge.`,
		Example: `  duckherd branch --db-path shop.duckdb
  duckherd branch create remodel
  duckherd branch create yesterday --at 1d
  duckherd branch drop remodel`,
	}
	cmd.Flags().StringVar(&at, "at", "", "start from the past: a `time`, such as 2h or 14:30, or a change's id")
	return withJSON(cmd, func(cmd *cobra.Command, s *settings.Settings, args []string) error {
		lists := len(args) == 0 || slices.Equal(args, []string{"list"})
		switch {
		case !lists && (len(args) != 2 || (args[0] != "create" && args[0] != "drop")):
			return usageError("write duckherd branch, duckherd branch create NAME, or duckherd branch drop NAME")
		case at != "" && (lists || args[0] != "create"):
			return usageError("--at goes only with create")
		}
		return onDatabase(cmd, s, func(ctx context.Context, d control.Client) error {
			if lists {
				list, err := d.Branches(ctx)
				return showEither(list, render.Screen.Branches, err)
			}
			if args[0] == "drop" {
				answer, err := query.Follow(ctx, d, d.DropBranch, op.DropBranch{Name: args[1]})
				return showEither(answer, render.Screen.BranchAnswer, err)
			}
			answer, err := query.Follow(ctx, d, d.CreateBranch, op.CreateBranch{Name: args[1], At: at})
			return showEither(answer, render.Screen.BranchAnswer, err)
		})
	})
}
