package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
)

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
