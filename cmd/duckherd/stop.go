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
