package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/protocol/control"
)

type tasksOptions struct {
	status string
	asJSON bool
}

func tasksCommand() *cobra.Command {
	var o tasksOptions
	cmd := &cobra.Command{
		Use:   "tasks [ID]",
		Short: "List running and stored tasks, or show one",
		Long: `List running calls and stored tasks, newest first, or show one with its SQL,
history and result. The start of an id is enough.

With --db-path, stored tasks are read even if no daemon is running.`,
		Example: `  duckherd tasks
  duckherd tasks --status failed --db-path shop.duckdb
  duckherd tasks 3f2a --json`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&o.status, "status", "", "list only working, completed, failed or cancelled tasks")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print JSON")
	return withSettings(cmd, addressSettings, o.run)
}

func (o *tasksOptions) run(cmd *cobra.Command, s *settings.Settings, args []string) error {
	if !slices.Contains([]task.Status{"", task.Working, task.Completed, task.Failed, task.StatusCancelled},
		task.Status(o.status)) {
		return usageError("--status must be working, completed, failed or cancelled, not %q", o.status)
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), answerWait)
	defer cancel()
	d, done, err := connectForRecords(ctx, s, locate.Home.Journal)
	if err != nil {
		return err
	}
	defer done()
	if len(args) == 0 {
		return o.list(ctx, d)
	}
	t, err := d.Task(ctx, args[0])
	if err != nil {
		return fmt.Errorf("%s: %w. duckherd tasks lists those there are", args[0], err)
	}
	return showEither(o.asJSON, t, render.Screen.Task, nil)
}

func (o *tasksOptions) list(ctx context.Context, daemon control.Client) error {
	tasks := []control.Task{}
	for listing := (task.Listing{Limit: 1000, Status: task.Status(o.status)}); ; {
		page, err := daemon.Tasks(ctx, listing)
		if err != nil {
			return err
		}
		tasks = append(tasks, page.Tasks...)
		if page.Next == "" {
			break
		}
		listing.Cursor = page.Next
	}
	return showEither(o.asJSON, tasks, render.Screen.Tasks, nil)
}
