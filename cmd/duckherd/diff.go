package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/query"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
)

func diffCommand() *cobra.Command {
	var asked control.Diff
	cmd := &cobra.Command{
		Use:   "diff [NAME]",
		Short: "Show the net effect of a branch, or of the changes since a time",
		Long: `Show how definitions and rows differ: between a branch and where it started or was
last merged, or between the database now and at an earlier time. A row that was
changed and changed back is not shown.`,
		Example: `  duckherd diff remodel --db-path shop.duckdb
  duckherd diff remodel --tables orders --rows 100
  duckherd diff --since 1h --client claude-code`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&asked.Since, "since", "", "show the changes after a `time`, such as 2h or 14:30, or a change's id")
	flags.StringVar(&asked.Client, "client", "", "show only the changes of the client with this `name`, user or id")
	flags.StringSliceVar(&asked.Tables, "tables", nil, "show only the tables or other objects with these `names`")
	flags.IntVar(&asked.Rows, "rows", op.SampleRows, "most inserted, updated and deleted rows to show of each table")
	return withJSON(cmd, func(cmd *cobra.Command, s *settings.Settings, args []string) error {
		asked.Branch = cmp.Or(strings.Join(args, ""), s.Branch)
		switch {
		case asked.Rows < 0 || asked.Rows > control.MaxShownRows:
			return usageError("--rows must be from 0 to %d", control.MaxShownRows)
		case asked.Since == "" && asked.Client != "":
			return usageError("--client goes with --since")
		case asked.Since == "" && asked.Branch == "":
			return usageError("name a branch, or give --since. duckherd branch lists the branches")
		}
		return onDatabase(cmd, s, func(ctx context.Context, d control.Client) error {
			difference, err := query.Follow(ctx, d, d.Diff, asked)
			return showEither(difference, render.Screen.Difference, err)
		})
	})
}
