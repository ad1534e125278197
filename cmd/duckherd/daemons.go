package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/locate"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/render"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
	"github.com/duckherd/duckherd/persistence/system"
	"github.com/duckherd/duckherd/protocol/control"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "List this user's daemons",
		Example: `  duckherd status
  duckherd status --json`,
		Args: cobra.NoArgs,
	}
	return withJSON(cmd, func(cmd *cobra.Command, s *settings.Settings, _ []string) error {
		daemons, silent := locate.All(cmd.Context(), s.StateDir)
		if s.Socket != "" { // it may belong to another state folder
			if d, err := locate.Pick(cmd.Context(), s); err == nil {
				daemons, silent = []locate.Daemon{d}, nil
			}
		}
		statuses := []control.Status{}
		for _, d := range daemons {
			statuses = append(statuses, d.Status)
		}
		text := stdout().Daemons(statuses)
		if len(statuses) == 0 && silent == nil {
			text = "No daemon is running.\n"
		}
		return errors.Join(showText(statuses, text), silent)
	})
}

func stopCommand() *cobra.Command {
	return withSettings(&cobra.Command{
		Use:   "stop",
		Short: "Shut a daemon down and wait for it",
		Long: `Send a daemon the poison pill, and wait for it to exit. Running queries get
--drain to finish. A connected MCP host starts a new daemon with its next call.`,
		Example: "  duckherd stop --db-path shop.duckdb",
		Args:    cobra.NoArgs,
	}, addressSettings, func(cmd *cobra.Command, s *settings.Settings, _ []string) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), answerWait)
		defer cancel()
		d, err := locate.Pick(ctx, s) // of any version
		if err != nil {
			return err
		}
		if _, err := d.Client.Stop(ctx); err != nil && !errors.Is(err, control.ErrGone) {
			return err
		}
		<-d.Client.Broken() // only its exit closes a control connection

		// The process takes a moment more to disappear, and stays if its parent does not reap it.
		for range 40 {
			if !system.Exists(d.PID) {
				break
			}
			time.Sleep(5 * time.Millisecond)
		}
		return show(fmt.Sprintf("Stopped the daemon of %s (pid %d).\n", render.Clean(d.Database), d.PID))
	})
}
