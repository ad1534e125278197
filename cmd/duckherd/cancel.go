package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
)

func cancelCommand() *cobra.Command {
	return withSettings(&cobra.Command{
		Use:   "cancel ID",
		Short: "Cancel a running call or task",
		Long: `Cancel any client's running call or task, and print what became of it. The
start of an id, as tree and tasks show it, is enough.`,
		Example: "  duckherd cancel 3f2a",
		Args:    cobra.ExactArgs(1),
	}, addressSettings, func(cmd *cobra.Command, s *settings.Settings, args []string) error {
		if args[0] == "" {
			return usageError("the task id is empty")
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), answerWait)
		defer cancel()
		d, err := pick(ctx, s)
		if err != nil {
			return err
		}
		cancellation, err := d.Client.Cancel(ctx, args[0])
		if err != nil {
			return fmt.Errorf("%s: %w. duckherd tasks lists those there are", args[0], err)
		}
		return show(render.Cancellation(cancellation) + "\n")
	})
}
