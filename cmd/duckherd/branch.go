package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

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

type mergeOptions struct {
	consent
	asked control.Merge
}

func mergeCommand() *cobra.Command {
	var o mergeOptions
	cmd := &cobra.Command{
		Use:   "merge NAME",
		Short: "Bring a branch's work into the database",
		Long: `Show what merging a branch would do, ask, and do just that, as one change that can
be undone. Work done on the database meanwhile is kept. If both have changed the
same thing, nothing is changed and the conflicts are shown.`,
		Example: `  duckherd merge remodel --db-path shop.duckdb
  duckherd merge remodel --tables orders,customers --yes
  duckherd merge remodel --prefer branch`,
		Args: cobra.ExactArgs(1),
	}
	o.register(cmd)
	cmd.Flags().StringSliceVar(&o.asked.Tables, "tables", nil,
		"merge only the tables or other objects with these `names`")
	cmd.Flags().StringVar((*string)(&o.asked.Prefer), "prefer", "",
		"the `side` that wins each conflict: main or branch")
	return withSettings(cmd, addressSettings, o.run)
}

func (o *mergeOptions) run(cmd *cobra.Command, s *settings.Settings, args []string) error {
	if !slices.Contains([]op.Side{"", op.MainSide, op.BranchSide}, o.asked.Prefer) {
		return usageError("--prefer must be main or branch")
	}
	o.asked.Branch, o.asked.AllowIrreversible = args[0], s.AllowIrreversible
	return onDatabase(cmd, s, func(ctx context.Context, d control.Client) error {
		if o.showsPlan() {
			plan, err := o.merge(ctx, d, true)
			if err != nil {
				return err
			}
			o.asked.Expect = plan.Digest
			draw := func(screen render.Screen) string { return screen.MergePlan(plan) }
			if len(plan.Changes) > 0 || o.dryRun {
				if proceed, err := o.ask(ctx, plan, draw, "Merge it?"); !proceed {
					return err
				}
			}
		}
		merged, err := o.merge(ctx, d, false)
		return showEither(merged, render.Screen.Merged, err)
	})
}

// merge shows the conflicts, if there are any, and returns them as an error.
func (o *mergeOptions) merge(ctx context.Context, d control.Client, dryRun bool) (control.Merged, error) {
	o.asked.DryRun = dryRun
	merged, err := followWrite(ctx, d, dryRun, d.Merge, o.asked)
	if err == nil && merged.Conflicts != nil {
		err = cmp.Or(showEither(merged, render.Screen.Conflicts, nil), errors.New(merged.Error))
	}
	return merged, err
}
