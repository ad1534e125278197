package main

import (
	"github.com/spf13/cobra"

	"github.com/duckherd/duckherd/cmd/duckherd/internal/daemon"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/host"
	"github.com/duckherd/duckherd/cmd/duckherd/internal/settings"
)

func serveCommand() *cobra.Command {
	return withSettings(&cobra.Command{
		Use:   "serve",
		Short: "Run the daemon in the foreground, on a unix socket",
		Long: `Run the daemon in the foreground, with MCP on a unix socket.

Its mode and the flags given here are a ceiling: clients can only narrow them.
SIGTERM or Ctrl-C shuts it down, and a second signal skips the wait.`,
		Example: `  duckherd serve --db-path shop.duckdb --read-write
  duckherd serve --db-path shop.duckdb --allow-dir ~/data --max-timeout 5m`,
		Args: cobra.NoArgs,
	}, allSettings, func(_ *cobra.Command, s *settings.Settings, _ []string) error {
		signals := host.Signals()
		d, err := daemon.Start(s, daemon.Served)
		if err != nil {
			return err
		}
		d.Obey(signals)
		select {
		case <-d.Opened():
			if d.Broken() != nil {
				d.Shutdown()
			}
		case <-d.Stopped():
		}
		d.Wait()
		return d.Broken()
	})
}
