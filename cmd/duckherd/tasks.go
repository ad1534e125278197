package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/actors/task"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/layout"
	"github.com/duckherd/duckherd/protocol/control"
)

func tasksCommand() *cobra.Command {
	var status task.Status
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
	cmd.Flags().StringVar((*string)(&status), "status", "",
		"list only working, completed, failed or cancelled tasks")
	return withJSON(cmd, func(cmd *cobra.Command, s *settings.Settings, args []string) error {
		known := []task.Status{"", task.Working, task.Completed, task.Failed, task.StatusCancelled}
		if !slices.Contains(known, status) {
			return usageError("--status must be working, completed, failed or cancelled, not %q", status)
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), answerWait)
		defer cancel()
		d, err := connectForRecords(ctx, s, layout.Journal)
		if err != nil {
			return err
		}
		defer d.Close()
		if len(args) == 0 {
			return listTasks(ctx, d.Client, status)
		}
		t, err := d.Client.Task(ctx, args[0])
		if err != nil {
			return fmt.Errorf("%s: %w. duckherd tasks lists those there are", args[0], err)
		}
		return showEither(t, render.Screen.Task, nil)
	})
}

func listTasks(ctx context.Context, daemon control.Client, status task.Status) error {
	tasks := []control.Task{}
	for listing := (task.Listing{Limit: 1000, Status: status}); ; {
		page, err := daemon.Tasks(ctx, listing)
		tasks = append(tasks, page.Tasks...)
		if err != nil || page.Next == "" {
			return showEither(tasks, render.Screen.Tasks, err)
		}
		listing.Cursor = page.Next
	}
}
