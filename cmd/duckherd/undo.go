package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/op"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
)

type undoOptions struct {
	consent
	asked control.Undo
}

func undoCommand() *cobra.Command {
	var o undoOptions
	cmd := &cobra.Command{
		Use:   "undo [ID...]",
		Short: "Take changes back",
		Long: `Show what taking a change back would do, ask, and do it in one transaction. If
later work would be lost, nothing is changed and that work is named.

With no id it is the latest change that has not been undone, so that each undo
goes one further back. An undo is a change too: undo it to bring the first back.
Several ids, or all changes --since a time, are taken back together or not at all.`,
		Example: `  duckherd undo --db-path shop.duckdb
  duckherd undo 3f2a --dry-run
  duckherd undo 3f2a 91c0 --yes
  duckherd undo --since 1h --client claude-code`,
	}
	o.register(cmd)
	cmd.Flags().StringVar(&o.asked.Since, "since", "",
		"undo all changes after a `time`, such as 2h or 14:30, or a change's id")
	cmd.Flags().StringVar(&o.asked.Client, "client", "",
		"undo only the changes of the client with this `name`, user or id")
	return showingBranch(withSettings(cmd, addressSettings, o.run), "undo on the branch of this `name`")
}

func (o *undoOptions) run(cmd *cobra.Command, s *settings.Settings, args []string) error {
	for _, arg := range args {
		o.asked.Changes = append(o.asked.Changes, op.ID(strings.TrimPrefix(arg, "task/")))
	}
	switch o.asked.Branch = s.Branch; {
	case slices.Contains(o.asked.Changes, ""):
		return usageError("the change id is empty")
	case len(args) > 0 && (o.asked.Since != "" || o.asked.Client != ""):
		return usageError("give ids, or --since and --client, but not both")
	case o.asked.Since == "" && (o.asked.Client != "" || cmd.Flags().Changed("since")):
		return usageError("say from when to undo, as with --since 2h")
	}
	return onDatabase(cmd, s, func(ctx context.Context, d control.Client) error {
		if o.showsPlan() {
			plan, err := o.undo(ctx, d, true)
			if err != nil {
				return err
			}
			draw := func(screen render.Screen) string { return screen.UndoPlan(plan) }
			if proceed, err := o.ask(ctx, plan, draw, "Undo it?"); !proceed {
				return err
			}
			o.asked.Changes = op.JoinUndone(plan.Undoes, plan.AlsoUndoes) // and none that has been made since
		}
		undone, err := o.undo(ctx, d, false)
		return showEither(undone, render.Screen.Undone, err)
	})
}

func (o *undoOptions) undo(ctx context.Context, d control.Client, dryRun bool) (control.Undone, error) {
	o.asked.DryRun = dryRun
	return followWrite(ctx, d, dryRun, d.Undo, o.asked)
}
